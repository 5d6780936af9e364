"""Where the program looks for a drafter. The engine's own tests cover which one it takes."""

import json
import os

from harness import VitroTest
from model_bytes import Gguf, gguf, tensor, text

SNAPSHOT = ".cache/huggingface/hub/models--acme--tiny/snapshots/" + "a" * 40


class Pairing(VitroTest):
    def write_wide(self, name, ffn_width):
        """The tiny model with a wider FFN and zeros for weights, which take no disk space."""
        model = Gguf(self.tiny_model(name="source").read_bytes())
        model.set({"llama.feed_forward_length": ffn_width})
        listed, size = [], 0
        for tensor_name, (dims, kind, data) in model.tensors.items():
            wide = [ffn_width if dim == 512 else dim for dim in dims]
            listed.append(tensor(tensor_name, wide, kind, size))
            size += len(data) * (ffn_width // 512 if wide != dims else 1)
        head = gguf([text(key) + value for key, value in model.keys.items()], listed)
        path = self.write(name, head)
        os.truncate(path, len(head) + size)
        return path

    def setup_of(self, model, *flags):
        command = "-m", model, "-no-cnv", "-p", "a", "-n", 0, "-c", 16, "--profile", "p.json"
        result = self.vitro(*command, *flags)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertNotIn("gguf", result.stderr)
        setup = json.loads((self.folder / "p.json").read_text())["run"]
        return setup["drafter"], setup["lacks_drafter"]

    def test_the_models_folder_and_the_catalog_are_searched(self):
        large = self.write_wide("models/large.gguf", 512 * 500)
        self.write("models/damaged.gguf", b"GGUF")
        os.mkfifo(self.folder / "models/pipe.gguf")
        self.tiny_model("--checkpoint", name="models/checkpoint")
        self.assertEqual(self.setup_of(large), ("", True))

        self.write(f"{SNAPSHOT}/tiny-Q4_0.gguf", self.tiny_model("--type", "Q4_0").read_bytes())
        self.assertEqual(self.setup_of(large), ("tiny Q4_0", False))
        self.tiny_model(name="models/small.gguf")
        self.assertEqual(self.setup_of(large), ("tiny Q8_0", False))
        self.assertEqual(self.setup_of(self.write_wide("models/quick.gguf", 512 * 20))[0], "")
