import csv
import io
import json
import re
import struct

from harness import VitroTest


class Bench(VitroTest):
    def bench(self, model, *flags):
        return self.output("bench", "-m", model, "-r", 2, *flags)

    def test_every_combination_of_the_lists_gets_a_row(self):
        flags = ("-p", "3,9", "-n", 2, "-d", "0,5", "-t", "1,3", "-o", "json")
        rows = json.loads(self.bench(self.tiny_model(), *flags))
        self.assertEqual(
            [(row["n_threads"], row["n_depth"], row["n_prompt"], row["n_gen"]) for row in rows],
            [(t, d, p, n) for t in (1, 3) for d in (0, 5) for p, n in ((3, 0), (9, 0), (0, 2))],
        )
        for row in rows:
            self.assertGreater(row["avg_ts"], 0)
            self.assertGreaterEqual(row["stddev_ts"], 0)
            self.assertEqual(row["model_type"], "Q8_0")

    def test_decode_is_held_against_the_bandwidth_on_request(self):
        flags = (self.tiny_model(), "-p", 2, "-n", 2, "-r", 1, "-o", "json")
        self.assertNotIn("of_bandwidth", json.loads(self.bench(*flags))[1])
        prefill, decode = json.loads(self.bench(*flags, "--bandwidth"))
        self.assertEqual(prefill["bandwidth_gb_per_second"], 0)
        if decode["isa"] == "portable":
            self.skipTest("this CPU has no probe of the bandwidth")
        self.assertGreater(decode["bandwidth_gb_per_second"], 0)

    def test_a_file_name_stays_text_in_every_format(self):
        name = self.tiny_model(name='=a|"b"\x1b[2J.gguf').name
        shown = name.replace("\x1b", "\u241b")
        table, sheet, rows = (
            self.bench(name, "-p", 2, "-n", 0, "-o", kind) for kind in ("md", "csv", "json")
        )
        self.assertIn('=a\\|"b"\u241b\\[2J.gguf', table)
        self.assertRegex(table, r"\| +pp2 \|")
        self.assertEqual(next(csv.DictReader(io.StringIO(sheet)))["model_filename"], "'" + shown)
        self.assertEqual(json.loads(rows)[0]["model_filename"], shown)

    def test_rows_before_a_failure_stay_well_formed(self):
        models = f"{self.tiny_model()},./missing.gguf"
        result = self.vitro("bench", "-m", models, "-p", 2, "-n", 0, "-o", "json")
        self.assert_fails(result, "missing.gguf")
        self.assertEqual(len(json.loads(result.stdout)), 1)

    def test_rows_are_held_against_the_first_of_their_test(self):
        flags = (self.tiny_model(), "-p", 2, "-n", 2, "-b", "1,2")
        rows = json.loads(self.bench(*flags, "-o", "json"))
        self.assertEqual([row["verdict"] for row in rows[:2]], ["", ""])
        for first, row in zip(rows[:2], rows[2:], strict=True):
            beyond = abs(row["ratio"] - 1) > row["noise"] > 0
            side = "faster" if row["ratio"] > 1 else "slower"
            self.assertEqual(row["verdict"], side if beyond else "within noise")
            self.assertEqual((row["n_repetitions"], row["n_gen"]), (2, first["n_gen"]))
        self.assertRegex(self.bench(*flags, "-r", 1), r"pp2 \|.*\n.*pp2 \|.*noise unknown")

    def test_a_run_is_held_against_a_saved_one(self):
        flags = (self.tiny_model(), "-p", 2, "-o", "json")
        (saved,) = json.loads(self.bench(*flags, "-n", 0))
        self.assertNotIn("verdict", saved)
        self.write("old.json", json.dumps([saved | {"avg_ts": 2, "stddev_ts": 0}]))
        prefill, decode = json.loads(self.bench(*flags, "-n", 2, "--baseline", "old.json"))
        self.assertAlmostEqual(prefill["ratio"] * 2 / prefill["avg_ts"], 1, places=4)
        self.assertEqual((decode["ratio"], decode["verdict"]), (0, ""))
        self.assert_fails(self.vitro("bench", "--baseline", "none.json"), "--baseline: none.json")

    def test_nothing_to_measure_is_wrong_usage(self):
        self.assert_fails(self.vitro("bench", "-p", 0, "-n", 0), "nothing to measure", status=2)


class Perplexity(VitroTest):
    TEXT = "Two lines of text,\nto be scored in chunks.\n" * 2

    def score(self, model, text, *flags):
        return self.vitro("perplexity", "-m", model, "-f", self.write("text", text), *flags)

    def test_a_text_scores_the_same_however_it_was_saved_or_run(self):
        model = self.tiny_model()
        clean = self.score(model, self.TEXT, "-c", 16).stdout
        self.assertRegex(clean, r"\[5/5\] (\d+\.\d{4})\nPPL = \1\n\Z")
        saved = "\ufeff" + self.TEXT.replace("\n", "\r\n")
        self.assertEqual(self.score(model, saved, "-c", 16, "-b", 3, "-t", 5).stdout, clean)

    def test_a_model_does_not_diverge_from_itself(self):
        model = self.tiny_model()
        alone = self.score(model, self.TEXT, "-c", 16).stdout.splitlines()[-1]
        text = self.score(model, self.TEXT, "-c", 16, "--kl-base", model).stdout
        self.assertIn("over 35 tokens\nKLD = 0.000000 ± 0.000000\n", text)
        self.assertIn("KLD max = 0.000000\nSame top token = 100.000% ± 0.000%\n", text)
        self.assertTrue(text.endswith(f"\nBase {alone}\n{alone}\n"), text)

    def test_a_coarser_format_diverges_more_however_it_is_run(self):
        flags = "-c", 16, "--kl-base", self.tiny_model("--checkpoint", name="base")
        models = [self.tiny_model("--type", kind, name=f"{kind}.gguf") for kind in ("Q8_0", "Q4_0")]
        texts = [self.score(model, self.TEXT, *flags).stdout for model in models]
        fine, coarse = (float(re.search(r"KLD = (\S+)", text)[1]) for text in texts)
        self.assertTrue(0 < 10 * fine < coarse, texts)
        self.assertIn("Q4_0 against BF16", texts[1])
        flags = models[1], self.TEXT, "-c", 16, "--kl-base", models[0]
        self.assertEqual(self.score(*flags, "-b", 3, "-t", 5).stdout, self.score(*flags).stdout)

    def test_another_vocabulary_is_refused(self):
        model = self.tiny_model()
        swapped = bytearray(model.read_bytes())
        a, b = (swapped.index(struct.pack("<Q", 1) + letter) + 8 for letter in (b"a", b"b"))
        swapped[a], swapped[b] = swapped[b], swapped[a]
        result = self.score(model, self.TEXT, "-c", 16, "--kl-base", self.write("o.gguf", swapped))
        self.assert_fails(result, "--kl-base", "o.gguf", "different vocabularies")

    def test_too_little_text_is_named(self):
        result = self.score(self.tiny_model(), self.TEXT)
        self.assert_fails(result, "85 tokens", "at least 1024")

    def test_a_missing_text_is_wrong_usage(self):
        self.assert_fails(self.vitro("perplexity", "-m", self.tiny_model()), "-f FILE", status=2)
