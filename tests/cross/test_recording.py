"""A recording passes on another build. OTHER_VITRO is the command that runs that one."""

import os
import shlex
import subprocess

from harness import PATIENCE_SECONDS, VitroTest


class OtherBuild(VitroTest):
    def replay_there(self, *arguments):
        command = [*shlex.split(os.environ["OTHER_VITRO"]), "replay", *map(str, arguments)]
        options = {"cwd": self.folder, "env": self.env, "timeout": PATIENCE_SECONDS}
        return subprocess.run(command, capture_output=True, text=True, **options)

    def test_a_recording_passes_there_and_another_seed_fails(self):
        self.write("a.replay", "one\ntwo\n/retry\n")
        flags = "a.replay", "-m", self.tiny_model("--type", "Q8_0"), "-n", 24
        self.output("replay", *flags, "--record", "-t", 1, "--isa", "portable")
        same = self.replay_there(*flags, "-t", 2)
        self.assertEqual(same.returncode, 0, same.stdout + same.stderr)
        self.assertIn("1 of 1 check", same.stdout)
        self.assertIn("seed was 0, is 1", self.replay_there(*flags, "--seed", 1).stdout)
