"""A failed allocation never lets a file that git ignores reach a server."""

import subprocess
from pathlib import Path

from api_server import ApiServer
from harness import PATIENCE_SECONDS, TINY_MODEL, VitroTest

SCARCE_VITRO = Path(TINY_MODEL).with_name("scarce_vitro")


class IgnoredFiles(VitroTest):
    def ask(self, server, failing_request):
        """Returns what vitro wrote to standard error."""
        return subprocess.run(
            [SCARCE_VITRO, "--api", server.url, "-m", "served", "-f", "tree", "-p", "hi"],
            cwd=self.folder,
            env=self.env | {"FAIL_AT": str(failing_request), "REQUESTS": "requests"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE_SECONDS,
            text=True,
            check=False,
        ).stderr

    def test_the_excludes_files_are_never_missed(self):
        self.write(".gitconfig", "[core]\nexcludesFile = ~/excludes\n")
        self.write("excludes", "a\n")
        self.write("tree/.git", "gitdir: ../shared\n")
        self.write("shared/info/exclude", "b\n")
        for name, text in ("a", "Private."), ("b", "Private."), ("c", "Public."):
            self.write(f"tree/{name}", text)
        server = ApiServer(self)
        for request in range(1, 200):
            if "tree/c" in self.ask(server, request):
                break  # A file is being read, so the folder has been listed.
        self.assertNotIn("Private.", str(server.bodies))
        self.ask(server, 0)
        self.assertIn("Public.", str(server.bodies[-1]))
