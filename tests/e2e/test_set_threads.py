"""/set threads: other threads for the same model and KV cache."""

import json
import re

from harness import VitroTest
from tmux import TerminalTest


class InLineMode(VitroTest):
    def setUp(self):
        super().setUp()
        self.model = self.tiny_model()

    def chat(self, lines, *flags):
        flags = ["-m", self.model, "--plain", "-t", 1, "-n", 24, "-s", 5, *flags]
        return self.vitro(*flags, piped=lines)

    def test_the_text_and_the_cache_stay(self):
        draft = self.tiny_model("--type", "Q4_0", name="draft.gguf")
        for flags in ([], ["-md", draft]):
            with self.subTest(flags):
                steady = self.chat("one\ntwo\nthree\n/stats\n", *flags).stdout
                lines = "one\n/set threads 3\ntwo\n/set parameter num_thread 2\nthree\n/stats\n"
                changed = self.chat(lines, *flags).stdout
                replies = re.sub(r"(?m)^threads [23]\n+", "", changed).partition("Q8_0,")[0]
                self.assertEqual(replies, steady.partition("Q8_0,")[0])
                reused = r"Last prompt: \d+ tokens, [1-9]\d* reused"
                self.assertIn(re.search(reused, steady)[0], changed)
                self.assertIn("2 threads", changed)

    def test_the_profile_and_the_trace_are_those_of_the_new_threads(self):
        result = self.chat("one\n/set threads 3\ntwo\n", "--profile", "p.json", "--trace", "t.json")
        self.assertIn("the profile starts afresh", result.stderr)
        profile = json.loads((self.folder / "p.json").read_text())
        self.assertEqual(len(profile["phases"]["decode"]["threads"]), 3)
        self.assertIn("plan", [row["name"] for row in profile["phases"]["decode"]["kernels"]])
        self.assertIn("worker 2", (self.folder / "t.json").read_text())

    def test_it_outlasts_a_change_of_model_but_is_not_saved(self):
        lines = f"/set threads 3\none\n/model {self.model}\n/set\n/export chat.replay\n"
        self.assertRegex(self.chat(lines).stdout, r"(?s)Model:.*\nthreads 3\n")
        self.assertNotIn("threads", (self.folder / "chat.replay").read_text())
        self.assertIn("threads 1", self.chat("/set threads\n", "--continue").stdout)

    def test_a_wrong_number_changes_nothing(self):
        for value in ("0", "1025", "two", "2 3"):
            result = self.chat(f"/set threads {value}\n/set threads\n")
            self.assertIn(f"'{value}' is not a whole number from 1 to 1024", result.stderr)
            self.assertNotIn("threads 2", result.stdout)

    def test_a_script_cannot_set_them(self):
        script = self.write("a.replay", "/set threads 2\nhi\n")
        result = self.vitro("replay", "-m", self.model, script)
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("give -t", result.stderr)


class OnTheScreen(TerminalTest):
    def test_it_waits_for_the_reply_and_the_header_and_monitor_follow(self):
        self.endless_chat(size=(120, 30))
        self.send("hi")
        self.see("DECODE")
        self.send("/set threads 3")
        self.see("1 queued", "· 1 thread")
        self.press("C-c")
        self.see("· 3 threads", "IDLE")
        self.send("hi")
        self.see("DECODE", re.compile(r"│ +2 +[\d-]+ +[\d.]+% +[\d.]+%"))
