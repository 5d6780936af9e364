"""vitro tune, and the settings that it saves. Which setting wins is a matter of timing, so these
tests save only settings that they give; tests/app/bench has the choice of a winner."""

import json
import os
import signal

from harness import VitroTest, read_until

VERSION_1 = {
    "format": "vitro-tuned",
    "version": 1,
    "model": "tiny.gguf",
    "machine": "host: a CPU, 2 cores of CPUs 0-1",
    "settings": {
        "threads": "3",
        "cpu-strict": "0",
        "batch-size": "7",
        "draft": "off",
        "cache-type-k": "q8_0",
        "cache-type-v": "q8_0",
    },
}
FIXED = "-t", 1, "--cpu-strict", 0, "-b", 7, "--draft", "off"


class Tune(VitroTest):
    def setUp(self):
        super().setUp()
        self.model = self.tiny_model("--say", "abc", "--loop", "--context", 64)

    def tune(self, *flags):
        return self.vitro("tune", "-m", self.model, "--time", 1, *flags)

    def saved(self):
        return list(self.folder.glob(".local/share/vitro/tuned/*"))

    def store(self, content):
        self.tune(*FIXED, "-ctk", "f16", "--save")
        (path,) = self.saved()
        return self.write(path, json.dumps(content))

    def answer(self, *flags, **options):
        """The threads, batch and cache type that an answer had, and its standard error."""
        flags = "-m", self.model, "-p", "x", "-n", 1, "--profile", "p.json", *flags
        result = self.vitro(*flags, **options)
        run = json.loads((self.folder / "p.json").read_text())["run"]
        return (run["threads"], run["batch"], run["cache_format"]), result.stderr

    def test_every_factor_is_measured_and_nothing_is_saved_unasked(self):
        self.model = self.tiny_model("--say", "abc", "--loop")
        result = json.loads(self.tune("-o", "json").stdout)
        parts = {part["name"]: part["rows"] for part in result["experiments"]}
        self.assertEqual(list(parts), ["engine", "prose", "editing"])
        rows = [row for part in parts.values() for row in part[1:]]
        varied = {key for row in rows for key in row["settings"]}
        self.assertEqual(varied | {"threads"}, VERSION_1["settings"].keys())
        for row in rows:
            self.assertGreaterEqual(row["rounds"], 3)
            self.assertEqual(row["verdict"] == "faster", row["ratio"] - 1 > row["noise"])
        self.assertEqual((result["complete"], self.saved()), (True, []))

    def test_given_settings_are_held_and_saved_but_no_other_cache_type(self):
        result = self.tune(*FIXED, "--save")
        self.assertRegex(result.stdout, r"\n  baseline +\d.*\n  -ctk q8_0 -ctv q8_0 .*%.*\n\n")
        self.assertIn("saved -t 1 --cpu-strict 0 -b 7 --draft off for", result.stderr)
        used, note = self.answer()
        self.assertEqual(used, (1, 7, "F16"))
        self.assertIn("using -t 1 --cpu-strict 0 -b 7 --draft off from vitro tune", note)
        self.assertIn("  -t 1 --cpu-strict 0 -b 7 --draft off\n", self.output("tune", "--list"))
        self.output("tune", "-m", self.model, "--forget")
        self.assertEqual(json.loads(self.output("tune", "--list", "-o", "json")), [])
        self.assert_fails(self.tune("--forget"), "no settings are saved")

    def test_flags_and_the_config_override_what_is_saved(self):
        self.store(VERSION_1)
        used, note = self.answer()
        self.assertEqual(used, (3, 7, "Q8_0"))
        self.assertIn("which changes the text", note)
        self.write(".config/vitro/config", "batch-size = 9\n")
        used, note = self.answer("-t", 1, "-ctk", "f16", "-ctv", "f16")
        self.assertEqual(used, (1, 9, "F16"))
        self.assertIn("using --cpu-strict 0 --draft off from vitro tune (", note)
        self.assertNotIn("tune", self.answer("--no-tuned")[1])

    def test_they_are_for_one_model_and_one_machine_and_no_replay(self):
        self.store(VERSION_1)
        self.model = self.model.rename(self.folder / "moved.gguf")
        other = self.tiny_model("--say", "other", "--context", 64, name="other.gguf")
        lines = f"/model {other}\n/profile other.json\n"
        chat = self.vitro("-m", self.model, "--plain", piped=lines)
        self.assertEqual((chat.stdout + chat.stderr).count("from vitro tune"), 1)
        run = json.loads((self.folder / "other.json").read_text())["run"]
        self.assertEqual((run["batch"], run["cache_format"]), (64, "F16"))
        replay = self.vitro("replay", "-m", self.model, "-n", 1, self.write("s.replay", "x\n"))
        self.assertEqual((replay.returncode, "vitro tune" in replay.stderr), (0, False))
        cpus = os.sched_getaffinity(0)
        if len(cpus) > 1:
            _, note = self.answer(preexec_fn=lambda: os.sched_setaffinity(0, {min(cpus)}))
            self.assertNotIn("tune", note)

    def test_a_bad_file_is_named_and_the_defaults_are_used(self):
        path = self.store(VERSION_1)
        for change, cause in [
            ({"version": 2}, "version 2 needs a newer vitro"),
            ({"settings": {"batch-size": "7", "threads": "many"}}, "threads: 'many'"),
            ({"settings": {"model": "other.gguf"}}, "model: this is not a setting"),
        ]:
            with self.subTest(cause):
                self.write(path, json.dumps(VERSION_1 | change))
                used, note = self.answer()
                self.assertEqual(used[1:], (64, "F16"))
                self.assertIn(f"not used: {path}: {cause}", note)

    def test_ctrl_c_shows_what_is_known_and_saves_nothing(self):
        self.model = self.tiny_model("--say", "abc", "--loop")  # with room for long trials
        process, terminal = self.on_terminal("tune", "-m", self.model, "-b", 7, "--save")
        read_until(terminal, rb"round 2")
        process.send_signal(signal.SIGINT)
        read_until(terminal, rb"interrupted, so nothing was saved")
        result = self.finish(process)
        self.assertRegex(result.stdout, r"\n  baseline +\d")
        self.assertEqual((result.returncode, self.saved()), (130, []))

    def test_wrong_usage(self):
        self.assert_fails(self.tune("--save", "--forget"), "only one of", status=2)
