"""vitro replay as an evaluation: /choose, repeats, statistics, exactness and each output."""

import csv
import json
import math
import resource
import signal
import string
from xml.etree import ElementTree

import seeded
from api_server import ApiServer, saying
from harness import UNSANITIZED_VITRO, read_until
from serving import ServeTest

TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant: "


class EvaluationTest(seeded.SeededTest):
    def setUp(self):
        super().setUp()
        self.model = self.tiny_model("--say", "yes")

    def replay(self, *arguments):
        return self.vitro("replay", "-m", self.model, "-t", 1, *arguments)

    def results(self, *arguments):
        result = self.replay(*arguments, "-o", "json")
        self.assertTrue(result.stdout, result.stderr)
        return json.loads(result.stdout)

    def turns(self, *arguments):
        return [turn for run in self.results(*arguments)["scripts"] for turn in run["turns"]]

    def labelled(self, *labels):
        """The flags for a case of each label."""
        self.write("s.replay", "{{q}}\n/expect-equal {{label}}\n")
        self.write("c.csv", "q,label\n" + "".join(f"hi,{label}\n" for label in labels))
        return "s.replay", "--cases", "c.csv"


class Choosing(EvaluationTest, ServeTest):
    def test_the_scores_are_those_of_an_echo(self):
        self.model = self.tiny_model()
        flags = "--chat-template-file", self.write("t.jinja", TEMPLATE)
        options = "no", "no idea", "x", "a much longer option than a pass has logits for"
        script = self.write("s.replay", f"hi\n/choose {' | '.join(options)}\nand?\n")
        server, prompt = self.serve(model=self.model), "user: hi\nassistant: "
        echoed = []
        for option in options:
            reply = server.complete(prompt + option, echo=True, logprobs=0, max_tokens=0)
            echoed.append(sum(reply["choices"][0]["logprobs"]["token_logprobs"][-len(option) :]))
        echoed[0] = math.log(math.exp(echoed[0]) - math.exp(echoed[1]))
        chosen, later = self.turns(script, *flags, "-n", 3)
        for scored, logprob in zip(chosen["options"], echoed, strict=True):
            self.assertAlmostEqual(scored["logprob"], logprob, delta=abs(logprob) * 1e-5)
            share = math.exp(logprob) / sum(map(math.exp, echoed))
            self.assertAlmostEqual(scored["probability"], share, places=4)
        self.assertEqual(chosen["reply"], options[echoed.index(max(echoed))])
        self.assertNotIn("options", later)
        again = self.turns(script, *flags, "-n", 3, "-b", 3, "--seed", 5, "--json")[0]
        self.assertEqual(again["options"], chosen["options"])

    def test_the_model_thinks_first_and_a_value_is_one_option(self):
        self.model = self.tiny_model("--say", "<think>hm</think>so")
        self.write("s.replay", 'hi\n/choose {{a}}|b{{"|"}}c\n/expect ^(x\\|y|b\\|c)$\n')
        self.write("c.csv", "a\nx|y\n")
        [run] = self.results("s.replay", "--cases", "c.csv", "-rea", "on")["scripts"]
        self.assertTrue(run["passed"], run)
        self.assertIn("hm</think>", run["turns"][0]["reply"])
        self.assertEqual([each["text"] for each in run["turns"][0]["options"]], ["x|y", "b|c"])

    def test_an_option_that_does_not_fit_cuts_the_reply(self):
        script = self.write("s.replay", f"hi\n/choose a|{'b' * 200}\n")
        self.assertEqual(self.turns(script, "-c", 128)[0]["reply"], "")

    def test_what_cannot_be_chosen_is_refused(self):
        for text, cause in [
            ("/choose a|b\nhi", "right after"),
            ("hi\n/expect a\n/choose a|b", "right after"),
            ("hi\n/choose a", "usage"),
            ("hi\n/choose a||b", "option 2"),
            ("hi\n/choose a|b| a", "twice"),
            ("hi\n/choose " + "|".join(map(str, range(257))), "256"),
        ]:
            self.assert_fails(self.replay(self.write("s.replay", text)), cause)
        script = self.write("s.replay", "hi\n/choose a|b")
        self.assert_fails(self.replay(script, "--api", ApiServer(self).url), "/choose", "--api")


class Exactness(EvaluationTest):
    def test_cases_share_their_prefix_and_equal_separate_runs_on_each_kind_of_state(self):
        system, questions = "/system " + "Be brief. " * 30, [f"{i} why?" for i in range(20)]
        rest = "\n/choose abc|abd|xy\nand?\n"
        self.write("s.replay", f"{system}\n{{{{q}}}}{rest}")
        self.write("c.csv", "\n".join(["q", *questions]))
        self.write("alone.replay", f"{system}\n{questions[-1]}{rest}")
        for name in "llama", "qwen35", "gpt-oss":
            folder = self.checkpoint(name, seeded.CASES[name] | {"max_position_embeddings": 1024})
            unsaid = set(range(seeded.VOCABULARY)) - set(string.ascii_lowercase.encode())
            config = json.dumps({"suppress_tokens": [*unsaid]})
            self.write(folder / "generation_config.json", config)
            self.write(folder / "chat_template.jinja", TEMPLATE)
            self.model = self.convert(folder, "Q8_0")
            turns = self.turns("s.replay", "--cases", "c.csv", "-n", 6, "-b", 64)
            computed = sorted(turn["prompt_tokens"] - turn["reused_tokens"] for turn in turns)
            self.assertLess(computed[-2], 50, name)
            for together, alone in zip(
                turns[-2:], self.turns("alone.replay", "-n", 6), strict=True
            ):
                self.assertEqual(together["reply"], alone["reply"], name)
                self.assertEqual(together.get("options"), alone.get("options"), name)

    def test_the_default_batch_shrinks_to_fit_the_memory(self):
        """Each cache reserves 256 MB."""
        flags = "replay", "-m", self.model, "-t", 1, "-c", 1 << 18, *self.labelled(*["yes"] * 16)
        limited = {
            "executable": UNSANITIZED_VITRO,
            "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)),
        }
        self.assertIn("cannot reserve", self.vitro(*flags, "-np", 16, **limited).stderr)
        self.assertIn("16 of 16", self.output(*flags, **limited))

    def test_a_repeat_takes_the_next_unused_seeds(self):
        self.model = self.tiny_model()
        script = self.write("s.replay", "/set seed 7\nhi\n/retry\n")
        turns = self.turns(script, "--repeat", 3, "-n", 6)
        self.assertEqual([turn["seed"] for turn in turns], [str(seed) for seed in range(7, 13)])
        self.assertEqual(len({turn["reply"] for turn in turns}), 6)
        [alone] = self.turns(self.write("t.replay", "hi\n"), "--seed", 11, "-n", 6)
        self.assertEqual(alone["reply"], turns[4]["reply"])


class Statistics(EvaluationTest):
    def test_the_interval_is_wilsons_and_repeats_do_not_narrow_it(self):
        flags = self.labelled(*["yes"] * 8, "no", "no")
        for repeats in 1, 4:
            [variant] = self.results(*flags, "--repeat", repeats)["evaluation"]["variants"]
            self.assertEqual((variant["passed"], variant["pass_rate"]), (8 * repeats, 0.8))
            self.assertEqual([round(end, 4) for end in variant["interval"]], [0.4902, 0.9433])

    def test_variants_are_compared_case_by_case(self):
        flags = *self.labelled("yes", *["no"] * 9, "maybe"), "-m", "other.gguf"
        self.tiny_model("--say", "no", name="other.gguf")
        evaluation = self.results(*flags)["evaluation"]
        self.assertEqual(evaluation["differing"], list(range(1, 11)))
        test = {"better": 9, "worse": 1, "p_value": round(22 / 1024, 7), "significant": True}
        self.assertEqual([each["against_first"] for each in evaluation["variants"]], [None, test])
        self.assertGreater(min(each["memory_bytes"] for each in evaluation["variants"]), 10**6)
        shown = self.replay(*flags).stdout
        self.assertIn("B against A: wins 9 cases, loses 1; better beyond chance (p = 0.021)", shown)
        self.assertRegex(shown, r"\n +2 hi; no +FAIL yes +pass no\n")
        self.assertRegex(shown, r"B +other.gguf +9 of 11 +81.8% +52.3 to 94.9%")
        shown = self.replay(*flags, self.write("t.replay", "{{q}}\n/expect no").name).stdout
        self.assertIn("C against A: wins 9 cases, loses 1; within chance (p = 0.064)", shown)
        self.assertRegex(shown, r"D +t.replay on other.gguf +11 of 11")

    def test_min_pass_sets_the_status_and_excuses_no_error(self):
        flags = self.labelled(*["yes"] * 7, *["no"] * 3)
        self.assert_fails(self.replay(*flags), "3 runs failed")
        for fraction, status in ("0.7", 0), ("70%", 0), ("0.71", 1), ("70", 2):
            self.assertEqual(self.replay(*flags, "--min-pass", fraction).returncode, status)
        self.write("c.csv", f"q,label\nhi,yes\n{'long' * 100},yes\n")
        result = self.replay(*flags, "-c", 128, "--min-pass", 0.1)
        self.assert_fails(result, "1 run ended in an error")
        self.assertRegex(result.stdout, r"(?s)case 2 at c.csv:3\ns.replay:1: the prompt.*1 of 2 ")
        self.write("s.replay", "{{q}}")
        self.assert_fails(self.replay(*flags, "--min-pass", 0.1), "no checks")


class Servers(EvaluationTest):
    def test_a_server_gets_each_case_and_has_no_memory_figure(self):
        server = ApiServer(self)
        server.answer = saying("yes")
        shown = self.vitro("replay", "--api", server.url, *self.labelled("yes", "no"), "-o", "json")
        [variant] = json.loads(shown.stdout)["evaluation"]["variants"]
        self.assertEqual((variant["passed"], variant["failed"]), (1, 1))
        self.assertIsNone(variant["memory_bytes"])


class Outputs(EvaluationTest):
    FILES = "--csv", "r.csv", "--junit", "r.xml", "--html", "r.html"

    def rows(self):
        with (self.folder / "r.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    def test_values_and_replies_stay_text_in_each_form(self):
        self.model = self.tiny_model("--say", "=<b>\x1b[2J")
        self.write("s.replay", "{{q}}\n/expect-equal no\n")
        self.write("c.csv", 'id,q,=<i>\n<u>,"@<script>""\nx",-1\n')
        result = self.replay("s.replay", "--cases", "c.csv", *self.FILES)
        self.assertNotIn("\x1b", result.stdout)
        [row] = self.rows()
        cells = row["prompt"], row["reply"], row["case.=<i>"], row["outcome"]
        self.assertEqual(cells, ("'@<script>\"\nx", "'=<b>␛[2J", "'-1", "failed"))
        case = ElementTree.parse(self.folder / "r.xml").find(".//testcase")
        self.assertEqual(case.get("name"), "case 1 (<u>)")
        self.assertIn("=<b>", case.findtext("failure"))
        page = (self.folder / "r.html").read_text()
        self.assertIn("@&#60;script&#62;&#34;\nx", page)
        self.assertNotRegex(page, "<script|<u>|=<b>|\x1b")

    def test_no_output_replaces_an_input(self):
        flags = self.labelled("yes")
        for flag in self.FILES[::2]:
            self.assert_fails(self.replay(*flags, flag, "./c.csv"), "would overwrite")
        self.assert_fails(self.replay(*flags, "--csv", "r", "--html", "r"), "same file")
        for _ in range(2):
            self.assertEqual(self.replay(*flags, *self.FILES).returncode, 0)

    def test_progress_shows_and_ctrl_c_keeps_the_results_so_far(self):
        self.model = self.tiny_model("--say", "on ", "--loop", "--context", 1 << 18)
        self.write("s.replay", "/set n-predict {{n}}\nhi\n/expect on\n")
        self.write("c.csv", "n\n2\n-1\n2\n")
        flags = "s.replay", "--cases", "c.csv", "--min-pass", 0.1, *self.FILES, "-np", 1
        process, terminal = self.on_terminal("replay", "-m", self.model, "-t", 1, *flags)
        read_until(terminal, rb"1 of 3 runs, 0 failed")
        process.send_signal(signal.SIGINT)
        result = self.finish(process)
        self.assertEqual(result.returncode, 130)
        for text in result.stdout, (self.folder / "r.html").read_text():
            self.assertIn("2 of 3 runs unfinished", text)
        self.assertEqual([row["outcome"] for row in self.rows()], ["passed", *["unfinished"] * 2])
        suite = ElementTree.parse(self.folder / "r.xml").find("testsuite")
        self.assertEqual((suite.get("tests"), suite.get("skipped")), ("3", "2"))
