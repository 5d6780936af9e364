"""--profile and --perf: the fields that other programs read, and the sums that define them."""

import json
import re

from harness import VitroTest, limit_file_size


class Profile(VitroTest):
    def run_model(self, *flags, **options):
        model = self.tiny_model("--say", "abc", "--loop")
        flags = "-m", model, "-no-cnv", "-p", "0123456789", "-t", 2, "-s", 7, *flags
        result = self.vitro(*flags, **options)
        # This model never stops by itself, so every run has the note on -n.
        result.stderr = re.sub(r"vitro: the reply was cut short at -n \d+\n", "", result.stderr)
        return result

    def profile(self, *flags):
        result = self.run_model("--profile", "p.json", *flags)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads((self.folder / "p.json").read_text())

    def test_it_describes_the_run(self):
        profile = self.profile("-n", 20, "--isa", "portable")
        self.assertEqual((profile["format"], profile["version"]), ("vitro-profile", 1))
        expected = {"isa": "portable", "threads": 2, "quant": "Q8_0", "seed": "7", "exact": True}
        self.assertEqual({name: profile["run"][name] for name in expected}, expected)
        tokens = {name: phase["tokens"] for name, phase in profile["phases"].items()}
        # The first token of a reply comes from the prefill.
        self.assertEqual(tokens, {"prefill": 10, "decode": 19})

    def test_the_rows_add_up(self):
        for phase in self.profile("-n", 20)["phases"].values():
            seconds, metrics = phase["seconds"], phase["metrics"]
            kernels = {row["name"]: row["seconds"] for row in phase["kernels"]}
            self.assertLessEqual({"wait", "other", "attention"}, kernels.keys())
            self.assertGreater(kernels["attention"], 0)
            self.assertAlmostEqual(sum(kernels.values()) / seconds, 1, places=6)
            self.assertEqual(len(phase["threads"]), 2)
            active = sum(thread["work_seconds"] for thread in phase["threads"]) / seconds
            self.assertAlmostEqual(metrics["average_active_threads"], active, places=6)
            self.assertAlmostEqual(metrics["activity_ratio"], active / 2, places=6)
            self.assertTrue(all(thread["wait_seconds"] >= 0 for thread in phase["threads"]))
            self.assertTrue(0 <= metrics["affinity_stability"] <= 1)
            self.assertGreaterEqual(metrics["speedup_perfect_threading"], 1)
            self.assertGreaterEqual(metrics["speedup_perfect_balance"], 1)

    def test_a_phase_that_did_not_run_is_there_and_empty(self):
        decode = self.profile("-n", 0)["phases"]["decode"]
        self.assertEqual((decode["tokens"], decode["seconds"], decode["kernels"]), (0, 0, []))

    def test_a_bad_path_is_refused_before_the_run(self):
        for path, cause in ("absent/p.json", "No such file"), (".", "Is a directory"):
            result = self.run_model("--profile", path)
            self.assert_fails(result, path, cause)
            self.assertEqual(result.stdout, "")

    def test_the_trace_never_replaces_the_profile(self):
        self.assert_fails(self.run_model("--profile", "p.json", "--trace", "./p.json"), "same file")

    def test_a_full_disk_costs_neither_the_answer_nor_an_earlier_file(self):
        for flag in "--profile", "--trace":
            earlier = self.write("p.json", "earlier")
            full = limit_file_size(1000)
            result = self.run_model(flag, "p.json", "-n", 2, "--temp", 0, preexec_fn=full)
            self.assert_fails(result, "p.json", "cannot be written")
            self.assertEqual((result.stdout, earlier.read_text()), ("abcabc\n", "earlier"))
            self.assert_fails(self.run_model(flag, "/dev/full", "-n", 2), "No space")

    def test_it_can_go_to_a_pipe_and_needs_no_home(self):
        self.env["HOME"] = "/dev/null/absent"
        result = self.run_model("-n", 2, "--profile", "/dev/stderr")
        self.assertEqual(json.loads(result.stderr)["tokens"]["reply_tokens"], 2)

    def test_another_model_is_said_to_start_it_afresh(self):
        first, second = (self.tiny_model("--say", "abc", name=f"{name}.gguf") for name in "ab")
        lines = f"hi\nhi\n/model {second}\nhi\n"
        result = self.vitro("-m", first, "--plain", "--profile", "p.json", piped=lines)
        self.assertIn("the profile starts afresh", result.stdout + result.stderr)
        self.assertEqual(json.loads((self.folder / "p.json").read_text())["tokens"]["replies"], 1)

    def test_perf_prints_plain_tables_beside_the_answer(self):
        result = self.run_model("--perf", "-n", 6, "--temp", 0)
        self.assertEqual(result.stdout, "abc" * 6 + "\n")
        self.assertRegex(result.stderr, r"(?s)2 threads, seed 7\n.*prefill: 10 tokens.*decode: 5 ")
        self.assertRegex(result.stderr, r"\n  attention +\d+\.\d{3} +\d+\.\d%")
        self.assertNotRegex(result.stderr, "[\x1b\r]")

    def test_it_has_the_tokens_the_layers_and_the_advice(self):
        profile = self.profile("-n", 20, "--isa", "portable")
        tokens, run = profile["tokens"], profile["run"]
        self.assertEqual((tokens["prompt_tokens"], tokens["reply_tokens"]), (10, 20))
        parts = sum(tokens["first_token_parts"].values())
        self.assertAlmostEqual(parts / tokens["first_token_seconds"], 1, places=6)
        self.assertEqual((tokens["latency"]["least_depth"], tokens["latency"]["tokens"]), (11, 19))
        self.assertEqual(len(profile["phases"]["decode"]["layers"]), run["layers"])
        self.assertTrue(run["weight_bytes"] and run["scratch_bytes"] and run["compiler"])
        advice = {item["id"] for item in profile["advice"]}
        self.assertEqual("narrow-isa" in advice, run["best_isa"] != "portable")

    def test_the_trace_has_a_track_for_each_thread_and_the_same_time(self):
        profile = self.profile("-n", 5, "--trace", "t.json")
        events = json.loads((self.folder / "t.json").read_text())["traceEvents"]
        self.assertEqual([e["tid"] for e in events if e["name"] == "thread_name"], [1, 2])
        traced = sum(e["dur"] for e in events if e.get("cat") == "decode") * 1e-6
        work = sum(thread["work_seconds"] for thread in profile["phases"]["decode"]["threads"])
        self.assertAlmostEqual(traced / work, 1, places=4)
        self.assert_fails(self.run_model("--trace", "absent/t.json"), "absent/t.json")
