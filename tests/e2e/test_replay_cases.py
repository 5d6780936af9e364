"""vitro replay --cases: reading tables, filling in values, and the checks of a value."""

import csv
import io
import json

from harness import VitroTest

CLEAN = 'question,the answer\n"Café, or\n""tea""?",1234.5\n5" nails,-0.25\n'
PROMPTS = ['Café, or\n"tea"?', '5" nails']


class CasesTest(VitroTest):
    def setUp(self):
        super().setUp()
        self.model = self.tiny_model("--say", "It is 1,234.5")

    def play(self, script, table, *flags, name="c.csv"):
        self.write("s.replay", script)
        self.write(name, table)
        return self.vitro("replay", "-m", self.model, "-t", 1, "s.replay", "--cases", name, *flags)

    def runs(self, script, table, *flags, **options):
        result = self.play(script, table, "-o", "json", *flags, **options)
        self.assertTrue(result.stdout, result.stderr)
        return json.loads(result.stdout)["scripts"]

    def table(self, *rows):
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
        return text.getvalue()


class Tables(CasesTest):
    SCRIPT = "{{question}}\n/expect-number {{ the_answer }}\n"

    def test_how_a_table_was_saved_changes_nothing(self):
        german = 'Question;The Answer;;\n;;;\n"Café, or\n""tea""?";1.234,5;;\n5" nails;-0,25;;\n'
        tabs = 'question\tthe answer\n"Café, or\n""tea""?"\t1234.5\n5" nails\t-0.25'
        objects = [
            {"question": q, "the answer": a} for q, a in zip(PROMPTS, (1234.5, -0.25), strict=True)
        ]
        for table in [
            CLEAN,
            "\ufeff" + CLEAN.replace("\n", "\r\n"),
            "Question\nmade today, by us\n\n" + CLEAN,
            CLEAN.replace('5" n', 'question,the answer\n5" n'),
            "sep=;\nTitle;;;\n" + german,
            german,
            tabs.replace("\n", "\r\n").encode("utf-16"),
            "\n\n".join(map(json.dumps, objects)),
            json.dumps(objects, indent=1),
        ]:
            with self.subTest(table):
                runs = self.runs(self.SCRIPT, table, name="table")
                played = [(run["turns"][0]["prompt"], run["passed"]) for run in runs]
                self.assertEqual(played, list(zip(PROMPTS, (True, False), strict=True)))

    def test_a_fault_is_named_before_the_model_loads(self):
        self.model = "absent.gguf"
        header = "question,the answer\n"
        for table, *causes in [
            (CLEAN.encode("cp1252"), "line 2", "Windows-1252"),
            (b"PK\3\4\0", ".xlsx"),
            (CLEAN + "a,b,c\n", "c.csv:5:", "3 fields, but the header has 2"),
            (CLEAN + "a\n", "c.csv:5:", "1 field,"),
            (CLEAN + '"a,1\nb,2\n', "c.csv:5:", "never closed"),
            (CLEAN + '"a" b,1\n"c",2\n', "c.csv:5:", "closing quote"),
            ("question,the answer,Question\na,1,b\n", "c.csv:1:", "two columns"),
            ("Title\nquery;reply\na, b, c;1\n", "s.replay:1:", "'question'", "are: query, reply"),
            (header, "only a header"),
            (header + "a,1\n,2\n", "s.replay:1: with c.csv:3:", "empty"),
            (header + "a,many\n", "s.replay:2: with c.csv:2:", "'many' is not a number"),
            (header + 'a,"1,234"\n', "1234 or 1.234"),
            (header + "a,1\n" * 100_001, "c.csv:100002:", "100000 cases"),
            ('{"question": "a", "the answer": 1}\n{"question": "b"}', "c.csv:2:", "no such field"),
            ('{"question": "a"}\n{"question": "b"\n{}', "c.csv:2:", "not valid JSON"),
        ]:
            with self.subTest(table[:60]):
                self.assert_fails(self.play(self.SCRIPT, table), *causes)
        self.assert_fails(self.play("hi\n", CLEAN), "no {{column}}")
        self.assert_fails(self.play(self.SCRIPT, CLEAN, "--repeat", 100_000, "s.replay"), "limit")
        for flag in "--record", "--watch":
            self.assert_fails(self.play(self.SCRIPT, CLEAN, flag), flag, "--cases", status=2)

    def test_a_lone_column_has_no_separator(self):
        runs = self.runs("{{q}}", 'Q\na, b; c\n"d, e"\n')
        self.assertEqual([run["turns"][0]["prompt"] for run in runs], ["a, b; c", "d, e"])

    def test_a_column_settles_what_a_comma_means(self):
        self.model = self.tiny_model("--say", "1234")
        for other, passed in ("2.5", True), ("2,5", False):
            table = self.table(["n"], ["1,234"], [other])
            self.assertEqual(self.runs("hi\n/expect-number {{n}}", table)[0]["passed"], passed)

    def test_json_values_keep_their_spelling(self):
        row = '{"a": 1.50, "b": 123456789012345678901, "c": [1E3, true], "d": null, "e": "\\u00e9"}'
        [run] = self.runs("{{a}} {{b}} {{c}} {{d}} {{e}}", row, name="c.jsonl")
        self.assertEqual(run["turns"][0]["prompt"], "1.50 123456789012345678901 [1E3, true]  é")


class Values(CasesTest):
    def test_a_value_is_never_a_command_or_a_placeholder(self):
        values = "/quit", "!touch x", "@c.csv", "a\n/expect z\n#b", "{{v}}", '"""', "\\n"
        runs = self.runs("{{v}}\n", self.table(["v"], *([value] for value in values)))
        self.assertEqual(
            [[t["prompt"] for t in run["turns"]] for run in runs], [[v] for v in values]
        )
        self.assertEqual([run["checks"] for run in runs], [[]] * len(values))

    def test_braces_that_name_no_column_stay(self):
        [run] = self.runs('{{"{{"}}v}} {"a":{{{v}}}} {{"b":1}}', "v\nx\n")
        self.assertEqual(run["turns"][0]["prompt"], '{{v}} {"a":{x}} {{"b":1}}')
        shown = self.output("replay", "-m", self.model, self.write("plain.replay", "{{v}}\n"))
        self.assertIn("> {{v}}\n", shown)

    def test_a_value_is_never_a_pattern(self):
        self.model = self.tiny_model("--say", "a.c \\E( x")
        table = self.table(["v"], ["a.c"], ["\\E("], ["a.*x"], ["z|a"], ["\\E.\\Q"], ["\\"])
        for pattern in "{{v}}", "\\Q{{v}}\\E", "(?x) {{v}}{1}":
            passed = [run["passed"] for run in self.runs(f"hi\n/expect {pattern}", table)]
            self.assertEqual(passed, [True, True, False, False, False, True], pattern)
        self.assert_fails(self.play("hi\n/expect \\{{v}}", table), "backslash")
        self.assert_fails(self.play("{{q}}\n/expect (?i){{v}}", "q,v\na,\n"), "c.csv:2", "empty")

    def test_a_system_prompt_is_text_even_if_it_says_off(self):
        self.write("t.jinja", "{{ raise_exception(messages[0].role ~ '=' ~ messages[0].content) }}")
        [run] = self.runs("/system {{v}}\nhi", "v\noff\n", "--chat-template-file", "t.jinja")
        self.assertIn("system=off", run["error"])

    def test_read_takes_one_file_of_its_folder_and_set_only_numbers(self):
        self.write("docs/a b.txt", "x" * 100)
        self.write("docs/c.txt", "x")
        script = "/set n-predict {{n}}\n/read docs/{{f}}\nhi"
        long, short = (run["turns"][0] for run in self.runs(script, "f,n\na b.txt,1\nc.txt,2\n"))
        self.assertEqual(long["prompt_tokens"] - short["prompt_tokens"], 101)
        self.assertEqual((long["reply_tokens"], short["reply_tokens"]), (1, 2))
        for line, value, cause in [
            ("/read docs/{{v}}", "../s.replay", "out of its folder"),
            ("/read {{v}}", self.folder / "s.replay", "out of its folder"),
            ("/read {{v}}", "~/s.replay", "out of its folder"),
            ("/read docs/{{v}}", "..", "out of its folder"),
            ("/read docs/{{v}}", "./..", "out of its folder"),
            ("/read docs/{{v}}", "./", "not the name of a file"),
            ("/read {{v}}", ".", "not the name of a file"),
            ("/read docs/{{v}}", "*.txt", "not the name of a file"),
            ("/read {{v}}", "s.replay c.csv", "not the name of a file"),
            ("/set {{v}}", "system x", "not a number"),
            ("/export {{v}}", "x.md", "values go in"),
            ("/role {{v}}", "concise", "values go in"),
            ("/model {{v}}", self.model, "values go in"),
            ("/set threads {{v}}", "2", "give -t"),
        ]:
            self.assert_fails(self.play(f"{line}\nhi", f"v\n{value}\n"), "s.replay:1", cause)
        self.assert_fails(self.play("/read docs/{{v}}\nhi", "v,w\n,1\n"), "not the name of a file")

    def test_each_case_searches_its_own_folder(self):
        self.write("t.jinja", "{{ raise_exception(messages[-1].content[:600]) }}")
        filler = "".join(f"Line {number} says little.\n\n" for number in range(400))
        for folder in "ab":
            self.write(f"{folder}/filler.txt", filler)
            self.write(f"{folder}/otters.txt", f"Otters live in {folder}.")
        flags = "--parallel", 1, "-c", 2048, "--chat-template-file", "t.jinja"
        runs = self.runs("/read {{v}}\notters", "v\na\na\nb\na\n", *flags)
        for run, folder in zip(runs, "aaba", strict=True):
            self.assertIn(f"Otters live in {folder}.", run["error"])

    def test_a_model_may_have_a_long_path(self):
        path = "d" * 200 + "/m.gguf"
        self.write(path, self.model.read_bytes())
        [run] = self.runs(f"/model {path}\n{{{{v}}}}", "v\nhi\n")
        self.assertTrue(run["passed"])


class Checks(CasesTest):
    def assert_verdicts(self, reply, passing, failing):
        self.model = self.tiny_model("--say", reply)
        script = "\n".join(["{{q}}", *passing, *failing])
        [run] = self.runs(script, self.table(["q", "yes", "none"], ['a"b', "TRUE", ""]))
        passed = [
            f"/{check['kind']} {check['pattern']}" for check in run["checks"] if check["passed"]
        ]
        verdicts = [check["passed"] for check in run["checks"]]
        self.assertEqual(verdicts, [True] * len(passing) + [False] * len(failing), passed)
        return [check.get("message") for check in run["checks"]]

    def test_equal_ignores_only_the_blanks_around_and_the_thinking(self):
        self.assert_verdicts(
            "<think>no</think> Paris\n",
            ["/expect-equal Paris"],
            ["/expect-equal paris", "/expect-equal Par", "/expect-equal P.*"],
        )

    def test_number_takes_the_last_one_within_a_tolerance(self):
        for reply, passing, failing in [
            ("2 + 3 gives $1,000.40.", ["1000.4", "1000,3 0.1", "990 ± 2%"], ["3", "990 +- 1%"]),
            ("\u22123,5 kg of CO2", ["-3.5"], ["3.5", "2"]),
            ("pages 10-12", ["12", "1.2e1"], ["-12"]),
            ("9007199254740993", ["9007199254740993"], ["9007199254740992"]),
            ("none", [], ["0 100"]),
        ]:
            checks = ([f"/expect-number {each}" for each in part] for part in (passing, failing))
            self.assert_verdicts(reply, *checks)

    def test_json_follows_a_path_and_compares_by_type(self):
        fields = {"a": [{"b c": 2.0}], "s": 'a"b', "n": "7", "t": True, "z": None, "l": ['a"b']}
        reply = f"So:\n```json\n{json.dumps(fields)}\n```"
        passing = 'a[0]."b c" 2', "s {{q}}", '.s == "{{q}}"', "$.n 7", "t {{yes}}", "z {{none}}"
        passing += "a", 'a [{"b c": 2}]', 'l ["{{q}}"]'
        failing = "a[1]", 't "true"', "n 7.0", "s a", 'a[0]."b c" 3'
        checks = ([f"/expect-json {each}" for each in part] for part in (passing, failing))
        messages = self.assert_verdicts(reply, *checks)
        self.assertEqual(messages[-1], 'the field a[0]."b c" is 2.0')
        self.assertIn("not valid JSON", self.assert_verdicts('{"a": 1', [], ["/expect-json a"])[0])

    def test_a_failure_that_quotes_half_a_character_is_still_reported(self):
        [message] = self.assert_verdicts('"\\é"', [], ["/expect-json a"])
        self.assertIn("not valid JSON", message)
        [message] = self.assert_verdicts("{}", [], ["/expect-json a" + "é" * 100])
        self.assertIn("has no field", message)

    def test_a_malformed_check_is_refused(self):
        for line, cause in [
            ("/expect-number", "needs an argument"),
            ("/expect-number 1 -2", "negative"),
            ("/expect-json a[x] 1", "path"),
            ("/expect-json a [1", "expected value"),
            ("/expect-json {{v}} 1", "path"),
            ("/expect-equals a", "looks like a check"),
        ]:
            self.assert_fails(self.play("{{v}}\n" + line, "v\nx\n"), "s.replay:2", cause)
