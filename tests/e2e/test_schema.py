"""-j, -jf, --json, --regex and /schema, with a model of random weights and with a server."""

import json
import re

from api_server import DONE, Answer, ApiServer, delta, refusal, saying
from harness import VitroTest

PERSON = {
    "type": "object",
    "properties": {
        "why": {"type": "string", "maxLength": 6},
        "age": {"type": "integer", "minimum": 18, "maximum": 99},
        "kind": {"enum": ["cat", "dog"]},
    },
    "required": ["why", "age", "kind"],
    "additionalProperties": False,
}
SCHEMA = json.dumps(PERSON)


class SchemaTest(VitroTest):
    def assert_person(self, text):
        person = json.loads(text)
        self.assertEqual(list(person), ["why", "age", "kind"])
        self.assertLessEqual(len(person["why"]), 6)
        self.assertIn(person["age"], range(18, 100))
        self.assertIn(person["kind"], ("cat", "dog"))


class Local(SchemaTest):
    def ask(self, *flags, model=None):
        return self.vitro("-m", model or self.tiny_model(), "-p", "hi", "-s", 1, *flags)

    def test_random_weights_give_a_valid_answer_whatever_is_drafted(self):
        model = self.tiny_model()
        for seed in range(3):
            flags = ("-m", model, "-p", "hi", "-s", seed, "-j", SCHEMA)
            answer = self.output(*flags)
            self.assert_person(answer)
            self.assertEqual(self.output(*flags, "--draft", "off"), answer)

    def test_the_layout_of_a_file_changes_nothing(self):
        self.write("s.json", "\ufeff" + json.dumps(PERSON, indent=4).replace("\n", "\r\n"))
        self.assertEqual(self.ask("-jf", "s.json").stdout, self.ask("-j", SCHEMA).stdout)

    def test_a_pattern_is_matched_whole_also_without_a_template(self):
        for flags in ((), ("-no-cnv",)):
            answer = self.ask("--regex", r" é\d{3}-[a-c]+x", *flags).stdout
            self.assertRegex(answer, r"\A é\d{3}-[a-c]+x\n\Z")

    def test_only_an_answer_that_is_cut_short_fails(self):
        self.assertEqual(self.ask("--regex", "abc", "-n", 3).stdout, "abc\n")
        self.assertEqual(self.ask("--regex", "abc", "-n", 3).returncode, 0)
        self.assert_fails(self.ask("--regex", "abc", "-n", 2), "cut short at -n 2")
        self.assert_fails(self.ask("--regex", "abc", "--stop", "b"), "ended before", "pattern")

    def test_reasoning_is_free_and_stays_off_standard_output(self):
        opens = self.write("opens.jinja", "{{ messages[-1].content }}<think>\n")
        for say, flags in (
            ("|<think>|no {json}|</think>|\n\nprose", ("--control",)),
            ("no {json}</think>\n\nprose", ()),
            ("no {json}", ()),
        ):
            template = () if flags else ("--chat-template-file", opens)
            model = self.tiny_model("--say", say, *flags)
            result = self.ask("-j", SCHEMA, *template, model=model)
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertIn("no {json}", result.stderr)
            self.assert_person(result.stdout)

    def test_a_marker_in_a_string_is_part_of_the_answer(self):
        answer = self.ask("-j", '{"const": "a</think> b"}').stdout
        self.assertEqual(json.loads(answer), "a</think> b")

    def test_what_cannot_be_enforced_is_refused_before_the_model_is_sought(self):
        self.write("s.json", '{"properties": {"a": {"contains": {"type": "null"}}}}')
        for flags, causes in (
            (("-jf", "s.json"), ("s.json", "#/properties/a/contains")),
            (("-j", "s.json"), ("-jf",)),
            (("-j", "{"), ("-j",)),
            (("--regex", r"(a)\1"), ("--regex", "backreference")),
        ):
            self.assert_fails(self.ask(*flags, model="absent.gguf"), *causes)
        self.assert_fails(self.ask("--json", "--regex", "a"), "only one", status=2)

    def test_a_chat_keeps_its_schema_and_exports_it(self):
        model = self.tiny_model()
        self.write("s.json", SCHEMA)
        lines = "/schema s.json\none\n/schema regex [xy]{4}\\ \\d\ntwo\n"
        self.output("-m", model, "--plain", "-s", 1, piped=lines)
        self.output("--continue", "--plain", piped="three\n/export chat.replay\n")
        turns = json.loads(self.output("replay", "-m", model, "-o", "json", "chat.replay"))
        replies = [turn["reply"] for turn in turns["scripts"][0]["turns"]]
        self.assert_person(replies[0])
        self.assertTrue(all(re.fullmatch(r"[xy]{4} \d", reply) for reply in replies[1:]), replies)
        self.assertIn(replies[2], self.output("chats", "export", 1))

    def test_a_reply_that_is_continued_is_the_one_that_was_not_cut(self):
        flags = ("-m", self.tiny_model(), "--plain", "-s", 1, "-j", SCHEMA)
        self.output(*flags, piped="hi\n/export whole.md\n")
        self.vitro(*flags, "-n", 9, piped="hi\n/set n-predict -1\n/continue\n/export cut.md\n")
        self.assertEqual(*((self.folder / name).read_text() for name in ("whole.md", "cut.md")))


class Served(SchemaTest):
    GOOD = '{"kind": "cat", "why": "\\u0041",\n\n\n  "age": 20}'

    def setUp(self):
        super().setUp()
        self.server = ApiServer(self)
        self.server.answer = saying(self.GOOD)

    def ask(self, *flags):
        return self.vitro("--api", self.server.url, "-p", "hi", *flags)

    def test_the_server_and_the_model_are_both_told(self):
        schema = PERSON | {"default": {"a": 1234567.125, "b": 0.1}}
        result = self.ask("-j", json.dumps(schema), "-sys", "Be brief.", "--temp", 0.8)
        self.assertEqual((result.returncode, result.stdout), (0, self.GOOD + "\n"))
        body = self.server.bodies[0]
        self.assertEqual(body["response_format"]["json_schema"]["schema"], schema)
        self.assertEqual(body["temperature"], 0.8)
        system, question = (message["content"] for message in body["messages"])
        self.assertEqual((system, question[:4]), ("Be brief.", "hi\n\n"))
        self.assertEqual(json.loads(question.splitlines()[-1]), schema)

    def test_an_answer_that_ignores_the_schema_fails(self):
        self.server.answer = saying('{"age": 7}')
        self.assert_fails(self.ask("-j", SCHEMA), "departs from the schema")
        self.server.answer = saying("yes!")
        self.assert_fails(self.ask("--regex", "yes|no"), "departs from the pattern at byte 4")
        self.server.answer = Answer([delta(reasoning_content="hm"), delta("no", "stop"), DONE])
        self.assertEqual(self.ask("--regex", "yes|no").stdout, "no\n")

    def test_a_server_that_refuses_the_format_is_asked_for_less(self):
        self.server.answer = lambda body: (
            refusal(400, "Invalid schema for response_format 'answer'")
            if "response_format" in body
            else saying(self.GOOD)
        )
        self.assertEqual(self.ask("-j", SCHEMA).returncode, 0)
        sent = [body.get("response_format", {}).get("json_schema") for body in self.server.bodies]
        self.assertEqual(
            [each and list(each) for each in sent],
            [["name", "schema", "strict"], ["name", "schema"], None],
        )
