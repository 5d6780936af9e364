"""A sample of each format that users keep. Every later vitro must open these as they are."""

import contextlib
import json
import shutil
import sqlite3

from chats import ChatTest
from harness import ROOT

SAMPLES = ROOT / "tests/e2e/samples"


class Samples(ChatTest):
    def test_a_store(self):
        self.store.parent.mkdir(parents=True)
        with contextlib.closing(sqlite3.connect(self.store)) as connection:
            connection.executescript((SAMPLES / "chats.sql").read_text())
        self.assertEqual(self.chat("/set temp\n", "--continue").stdout, "Hé\ntemp 0.25\n")
        self.assertIn("Greeting", self.output("chats", "search", "hi"))

    def test_an_export(self):
        self.output("chats", "import", SAMPLES / "chats.json")
        self.assertEqual([self.saved()], json.loads((SAMPLES / "chats.json").read_text())["chats"])
        self.assertIn("System prompt: Be brief.", self.chat("/system\n", "--continue").stdout)

    def test_a_script_and_its_recording(self):
        for name in "script.replay", "script.recording":
            shutil.copy(SAMPLES / name, self.folder)
        flags = "-m", self.tiny_model("--say", "Hé there."), "-t", 1, "-o", "json"
        [script] = json.loads(self.output("replay", "script.replay", *flags))["scripts"]
        block = '# two  \n"""'
        prompts = [turn["prompt"] for turn in script["turns"]]
        self.assertEqual(prompts, ["hi", block, block, "/etc is what?"])
        kinds = [check["kind"] for check in script["checks"]]
        self.assertEqual(kinds, ["expect", "expect-not", "recording"])

    def test_a_config_file(self):
        self.write(".config/vitro/config", (SAMPLES / "config").read_text())
        shown = self.output("--plain", piped="/show\n")
        self.assertRegex(shown, r"tiny.gguf.*\n.*: Be brief. \ntemp 0.5\ntop-k 3\n.*\nmin-p 0.25\n")
