import csv
import io
import json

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

    def test_too_little_text_is_named(self):
        result = self.score(self.tiny_model(), self.TEXT)
        self.assert_fails(result, "85 tokens", "at least 1024")

    def test_a_missing_text_is_wrong_usage(self):
        self.assert_fails(self.vitro("perplexity", "-m", self.tiny_model()), "-f FILE", status=2)
