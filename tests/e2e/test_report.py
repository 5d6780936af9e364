"""vitro report: one profile, several side by side, the ranks of a job, and files that are bad."""

import csv
import io
import json
from html.parser import HTMLParser

from harness import ROOT, VitroTest, limit_file_size

RELEASED = ROOT / "tests/app/profile/samples/profile-0.1.0.json"
PRESENT = ROOT / "tests/app/profile/samples/profile-detailed.json"


def phase(tokens, qkv, threads):
    """Half of its time is qkv's, a quarter attention's, and the rest waiting."""
    kernels = [
        {"name": "qkv", "seconds": qkv, "bytes": 4e9, "operations": 8e9},
        {"name": "attention", "seconds": qkv / 2},
        {"name": "wait", "seconds": qkv / 2},
        {"name": "other", "seconds": 0},
    ]
    names = "affinity_stability", "speedup_perfect_threading", "speedup_perfect_balance"
    metrics = {"activity_ratio": 0.75, "average_active_threads": 0.75 * threads}
    return {
        "tokens": tokens,
        "seconds": 2 * qkv,
        "kernels": kernels,
        "threads": [{"work_seconds": 1.5 * qkv, "wait_seconds": qkv / 2}] * threads,
        "metrics": metrics | dict.fromkeys(names, 1),
    }


def profile(qkv=2.0, **run):
    run = {"model": "made up", "quant": "Q8_0", "isa": "avx2", "threads": 2} | run
    phases = {
        "prefill": phase(1000, qkv, run["threads"]),
        "decode": phase(100, qkv, run["threads"]),
    }
    return {"format": "vitro-profile", "version": 1, "run": run, "phases": phases}


def timed(qkv, second, error=0.005):
    noise = {"decode_error": error, "decode_blocks": 8, "unix_time_ms": 1000 * second}
    return profile(qkv) | {"noise": noise}


def bench_row(speed, **fields):
    """As the first release wrote it, unless the fields add to it."""
    row = {"model_filename": "m.gguf", "n_threads": 2, "n_batch": 512, "n_depth": 0}
    return row | {"n_prompt": 0, "n_gen": 128, "avg_ts": speed, "stddev_ts": 1} | fields


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.texts.append(data)


class Report(VitroTest):
    def save(self, name, content):
        self.write(name, json.dumps(content))
        return name

    def figures(self, *paths):
        rows = csv.DictReader(io.StringIO(self.output("report", "-o", "csv", *paths)))
        return {(r["run"], r["section"], r["item"], r["figure"]): r for r in rows}

    def ranks(self, stem, times, **run):
        run |= {"launched": True, "size": len(times)}
        return [
            self.save(f"{stem}.{rank}.json", profile(qkv, rank=rank, host="node", **run))
            for rank, qkv in enumerate(times)
        ]

    def test_a_real_run_is_shown_in_detail(self):
        model = self.tiny_model("--say", "abc", "--loop")
        flags = "-n", 20, "-t", 2, "--isa", "portable", "--profile", "p.json"
        self.output("-m", model, "-no-cnv", "-p", "0123", *flags)
        text = self.output("report", "p.json", "--html", "p.html")
        self.assertRegex(text, r"qkv +Q8_0 +multiply_portable +\d")
        for part in "self-attention", "preemptions", "time to first token", "compiler", "Advice":
            self.assertIn(part, text)
        titles = {"Time by kernel, for each token", "Thread activity", "Roofline"}
        self.assertLessEqual(titles, set(Page(self.folder / "p.html").texts))

    def test_a_file_of_the_first_release_opens(self):
        decode = json.loads(RELEASED.read_text())["phases"]["decode"]
        speed = self.figures(RELEASED)[RELEASED.stem, "decode", "", "tokens_per_second"]["value"]
        self.assertAlmostEqual(float(speed) * decode["seconds"], decode["tokens"], places=5)
        self.assertRegex(self.output("report", RELEASED), r"\n  attention +\d")

    def test_an_absent_figure_is_unknown_and_a_zero_is_shown(self):
        stored = json.loads(PRESENT.read_text())
        thread = stored["phases"]["decode"]["threads"][0]
        del thread["migrations"], thread["queued_seconds"]
        thread["preemptions"] = 0
        figures = self.figures(self.write("p.json", json.dumps(stored)))
        shown = {key[3]: row for key, row in figures.items() if key[1:3] == ("decode", "thread 0")}
        self.assertEqual(shown["preemptions"]["value"], "0")
        self.assertFalse(shown.keys() & {"migrations", "queued_share"})

    def test_a_detailed_file_opens_with_the_figures_that_it_was_written_with(self):
        stored, figures = json.loads(PRESENT.read_text()), self.figures(PRESENT)

        def shown(*key):
            return float(figures[PRESENT.stem, *key]["value"])

        for name, each in stored["phases"].items():
            gain = each["metrics"]["speedup_at_roof"]
            self.assertAlmostEqual(shown(name, "", "speedup_at_roof") / gain, 1)
            row = next(row for row in each["kernels"] if row["name"] == "qkv")
            for figure in "share", "of_roof", "bytes_per_second", "most_seconds":
                self.assertAlmostEqual(shown(name, "qkv", figure) / row[figure], 1)
        bandwidth = stored["ceilings"]["memory_bytes_per_second"]
        self.assertAlmostEqual(shown("run", "", "memory_ceiling") / bandwidth, 1)
        self.assertAlmostEqual(shown("run", "", "p99_latency"), stored["tokens"]["latency"]["p99"])

    def test_runs_are_held_against_the_first(self):
        paths = [
            self.save("out/a.json", profile(2.0)),
            self.save("out/b.json", profile(1.5, threads=4)),
            self.save("out/c.json", profile(0.2, isa="avx512")),
        ]
        text = self.output("report", *paths, "--html", "r.html")
        self.assertRegex(text, r"What differed\n  run +isa +threads\n  a +avx2 +2\n  b +avx2 +4\n")
        self.assertRegex(text, r"qkv +20\.000 +15\.000 \(-25%\?\) +2\.000 \(10\.0. less\?\)\n")
        self.assertRegex(text, r"decode +b +1 +33\.33 +\+33\.3% +unknown +none\n")
        self.assertEqual(self.figures(*paths)["b", "decode", "qkv", "seconds"]["ratio"], "0.75")
        self.assertIn("Scaling", Page(self.folder / "r.html").texts)
        self.output("report", paths[0], paths[2], "--html", "r.html")
        self.assertNotIn("Scaling", Page(self.folder / "r.html").texts)

    def verdict(self, first, second, phase="decode"):
        run = second.removesuffix(".json")
        return self.figures(first, second)[run, phase, "", "verdict"]["value"]

    def test_one_profile_knows_the_noise_of_its_decode(self):
        first = self.save("a.json", timed(2.0, 1))
        self.assertEqual(self.verdict(first, self.save("b.json", timed(2.1, 2))), "within noise")
        self.assertRegex(self.output("report", first, "b.json"), r"qkv +20\.000 +21\.000 \(≈\)\n")
        self.assertEqual(self.verdict(first, self.save("b.json", timed(2.3, 2))), "slower")
        self.assertEqual(self.verdict(first, "b.json", "prefill"), "unknown")
        unsteady, queued = timed(2.3, 2, error=0.05), timed(2.3, 2)
        queued["phases"]["decode"]["threads"][0]["queued_seconds"] = 0.5
        for disturbed in unsteady, queued:
            self.assertEqual(self.verdict(first, self.save("b.json", disturbed)), "within noise")

    def test_real_profiles_record_their_noise(self):
        flags = "-m", self.tiny_model("--say", "abc", "--loop"), "-no-cnv", "-p", "0", "-n", 40
        self.output(*flags, "--profile", "p.json")
        self.assertEqual(self.verdict("p.json", "p.json"), "within noise")

    def test_folders_that_took_turns_show_a_smaller_change(self):
        for i, qkv in enumerate([2.0, 2.02, 1.98, 2.01, 1.99]):
            self.save(f"old/{i}.json", timed(qkv, 10 + 2 * i))
            self.save(f"new/{i}.json", timed(qkv * 1.06, 11 + 2 * i))
            self.save(f"later/{i}.json", timed(qkv * 1.06, 100 + i))
        self.write("old/notes.txt", "not read")
        self.assertEqual(self.verdict("old/", "new", "prefill"), "slower")
        self.assertEqual(self.verdict("old/", "later", "prefill"), "within noise")
        self.assertIn("means over 5 files", self.output("report", "old", "new", "--html", "r.html"))
        (self.folder / "empty").mkdir()
        self.assert_fails(self.vitro("report", "old", "empty"), "empty", "no .json file")
        self.ranks("job/a", [1.0, 1.0])
        self.assert_fails(self.vitro("report", "job"), "job/a.0.json", "one rank of a job")

    def test_results_of_bench_are_compared_row_by_row(self):
        def verdicts(*paths):
            rows = csv.DictReader(io.StringIO(self.output("report", "-o", "csv", *paths)))
            return [row["verdict"] for row in rows if row["run"] == "new"]

        def rows(*pairs):
            return [bench_row(speed, n_threads=count, n_repetitions=5) for count, speed in pairs]

        old = self.save("old.json", rows((1, 50), (2, 100)))
        new = self.save("new.json", rows((2, 87), (1, 52), (4, 200)))
        self.assertEqual(verdicts(old, new), ["slower", "within noise", ""])
        self.assertRegex(self.output("report", old, new), r"tg128 +4 .* no baseline\n")
        single = self.save("one.json", rows((2, 100)))
        self.assertEqual(verdicts(single, new), ["slower", "slower", "faster"])
        self.assertEqual(verdicts(self.save("first.json", [bench_row(100)]), new), ["unknown"] * 3)

    def test_bad_results_of_bench_are_named(self):
        good = self.save("good.json", [bench_row(1)])
        for content, cause in [
            ([], "no results"),
            ([bench_row(0)], "avg_ts should be above 0"),
            ([bench_row(1), {"kernel": "product"}], "row 2: not a model's result"),
            ([{"format_version": 2}], "version 2 needs a newer vitro"),
            (profile(), "profiles cannot be compared"),
        ]:
            with self.subTest(cause):
                result = self.vitro("report", good, self.save("bad.json", content))
                self.assert_fails(result, "bad.json", cause)
        result = self.vitro("report", self.save("p.json", profile()), good)
        self.assert_fails(result, "good.json", "profiles cannot be compared")

    def test_ranks_are_merged_with_their_spread(self):
        first, second = self.ranks("a", [1.0, 2.0, 6.0]), self.ranks("b", [1.0, 1.0, 1.0])
        text = self.output("report", *reversed(first))
        self.assertRegex(
            text, r"(?s)a: 3 ranks.*\n  0 .*\n  1 .*\n  2 .*\n  sum +833\.33 +83\.33\n"
        )
        self.assertRegex(text, r"qkv +30\.000 \[10\.000, 60\.000\]\n")
        self.assertIn("Only 2 of the job's 3 ranks", self.output("report", *first[1:]))
        figures = self.figures(*first[1:], *second)
        self.assertEqual([figures[run, "setup", "", "ranks"]["value"] for run in "ab"], ["2", "3"])

    def test_any_ranks_advice_is_given(self):
        paths = self.ranks("a", [1.0, 0.1])
        self.assertIn("Too short a run to judge (1 of 2 ranks)", self.output("report", *paths))
        self.assertIn("0.40 s", self.figures(*paths)["a", "advice", "", "too-short"]["value"])

    def test_a_name_stays_text(self):
        name = '=1+1,"</title><script>alert(1)</script>\x1b[2J\n&amp;'
        paths = self.save("<img src=x>.json", profile(model=name)), self.save("b.json", profile())
        for shown in paths[:1], paths:
            self.assertNotIn("\x1b", self.output("report", *shown, "--html", "r.html"))
            page = Page(self.folder / "r.html")
            self.assertFalse(page.tags & {"script", "img", "src", "href"})
            self.assertIn(name.replace("\x1b", "␛").replace("\n", " "), page.texts)
        value = self.figures(*paths)["<img src=x>", "setup", "", "model"]["value"]
        self.assertEqual(value, "'" + name.replace("\x1b", "␛"))

    def test_a_server_has_only_token_figures(self):
        remote = profile(threads=0, isa="", server="example.test")
        for each in remote["phases"].values():
            each["kernels"] = []
        text = self.output("report", self.save("r.json", remote), "--html", "r.html")
        self.assertRegex(text, r"tok/s +25\.00\n")
        self.assertNotIn("by kernel", text)

    def test_a_file_as_windows_saves_it_reads_the_same(self):
        clean = self.output("report", self.save("p.json", profile()))
        self.write("p.json", "\ufeff" + json.dumps(profile(), indent=1).replace("\n", "\r\n"))
        self.assertEqual(self.output("report", "p.json"), clean)

    def test_damage_is_named(self):
        decode = "phases", "decode"
        for keys, value, cause in [
            (["version"], 2, "version 2 needs a newer vitro"),
            (["format"], "vitro-replay", "not a profile"),
            (["run", "threads"], 1e9, "at most 1024 threads"),
            (["run", "model"], 5, "run: model should be text"),
            (["phases"], [], "prefill: tokens is missing"),
            ([*decode, "seconds"], -1, "decode: seconds should be a number"),
            ([*decode, "seconds"], 9, "add up to 4 s"),
            ([*decode, "threads"], [], "threads should be a list of 2"),
            ([*decode, "kernels", 1, "name"], "qkv", "is there twice"),
            ([*decode, "kernels", 1, "name"], "q\x1bkv", "knows no kernel named"),
        ]:
            with self.subTest(cause):
                place = damaged = profile()
                for key in keys[:-1]:
                    place = place[key]
                place[keys[-1]] = value
                self.assert_fails(
                    self.vitro("report", self.save("p.json", damaged)), "p.json", cause
                )
        self.write("p.json", json.dumps(profile())[:200])
        self.assert_fails(self.vitro("report", "p.json"), "p.json", "not valid JSON")

    def test_a_page_never_replaces_a_profile(self):
        paths = self.save("a.json", profile()), self.save("b.json", profile())
        self.assert_fails(self.vitro("report", "--html", *paths), "would overwrite a profile")
        self.assertEqual(json.loads((self.folder / "a.json").read_text()), profile())
        self.assert_fails(self.vitro("report", paths[0], "--html", "/dev/full"), "No space")
        newer = self.save("c.json", profile() | {"version": 2})
        self.assert_fails(self.vitro("report", "--html", newer, *paths), "would overwrite")

    def test_a_full_disk_leaves_the_earlier_page(self):
        path, page = self.save("p.json", profile()), self.write("r.html", "earlier")
        result = self.vitro("report", path, "--html", page, preexec_fn=limit_file_size(1000))
        self.assert_fails(result, "r.html", "cannot be written")
        self.assertEqual(page.read_text(), "earlier")
