"""The Hub's own client accepts what vitro pull has put in the cache."""

import huggingface_hub
from harness import VitroTest
from hub_server import REPO, Hub


class SharedCache(VitroTest):
    def test_the_client_finds_a_pulled_model(self):
        hub = Hub({"Q8_0/tiny-Q8_0.gguf": b"weights"})
        self.addCleanup(hub.close)
        cache = self.folder / "cache"
        env = {"HF_ENDPOINT": hub.endpoint, "HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": "0"}
        pulled = self.output("pull", REPO, env=env).strip()

        found = huggingface_hub.hf_hub_download(
            REPO, "Q8_0/tiny-Q8_0.gguf", cache_dir=cache, local_files_only=True
        )
        self.assertEqual(found, pulled)
        scan = huggingface_hub.scan_cache_dir(cache)
        self.assertEqual((scan.warnings, scan.size_on_disk), ([], len(b"weights")))
