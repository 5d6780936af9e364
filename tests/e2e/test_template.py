"""vitro template."""

import json
import os
import pty

from harness import VitroTest
from template_cases import CASES, MESSAGES

HELLO = '[{"role": "user", "content": "Hello"}]'


class TemplateTest(VitroTest):
    def render(self, source, messages=HELLO, *flags, **options):
        self.write("t.jinja", source)
        self.write("m.json", messages)
        return self.vitro(
            "template", "--chat-template-file", "t.jinja", *flags, "m.json", **options
        )

    def test_the_language(self):
        for source, printed in CASES:
            with self.subTest(source):
                result = self.render(source, json.dumps(MESSAGES), "--bos", "<s>", "--eos", "</s>")
                self.assertEqual(result.stdout, printed)
                self.assertRegex(result.stderr, r"\A\Z|leaves message \d \(\w+\) out")

    def test_a_models_own_template(self):
        self.assertEqual(
            self.output("template", "-m", self.tiny_model(), "-", piped=HELLO),
            "<|im_start|>user\nHello<|im_end|>\n<|im_start|>assistant\n",
        )

    def test_flags_replace_the_models_template_and_markers(self):
        source, model = "{{ bos_token }} {{ eos_token }}", self.tiny_model()
        self.assertEqual(
            self.render(source, HELLO, "-m", model, "--bos", "B").stdout, "B <|im_end|>"
        )

    def test_reasoning_sets_enable_thinking(self):
        flags = ["--chat-template-file", self.write("t.jinja", "[{{ enable_thinking }}]"), "-"]
        for word, printed in ("auto", "[]"), ("on", "[True]"), ("off", "[False]"):
            self.assertEqual(self.output("template", "-rea", word, *flags, piped="[]"), printed)

    def test_it_shows_the_prompt_as_a_chat_adapts_it(self):
        source = "{% for m in messages if m.role != 'system' %}{{ m.content[0].text }}"
        source += "{% endfor %}<think>"
        result = self.render(source, json.dumps(MESSAGES[:2]), "-rea", "off")
        self.assertEqual(result.stdout, " Be brief. \n\nhéllo 世界<think>\n</think>\n\n")
        self.assertEqual(result.returncode, 0)

    def test_a_lost_message_is_an_error_here_and_in_a_chat(self):
        result = self.render("no question")
        self.assert_fails(result, "t.jinja leaves message 1 (user) out")
        self.assertEqual(result.stdout, "no question")
        flags = "-m", self.tiny_model(), "--chat-template-file", "t.jinja", "-p", "hi"
        self.assert_fails(self.vitro(*flags), "t.jinja leaves message 1 (user) out")

    def test_a_budget_of_zero_stops_a_model_that_thinks_anyway(self):
        flags = "-m", self.tiny_model("--say", "<think> on and on"), "-p", "hi", "-n", 30
        flags += "--reasoning-format", "none"
        self.assertIn("on and on", self.output(*flags))
        self.assertIn("</think>", self.output(*flags, "--reasoning-budget", 0))

    def test_a_model_without_a_template(self):
        result = self.vitro("template", "-m", self.tiny_model("--no-template"), "-", piped=HELLO)
        self.assert_fails(result, "no chat template", "--chat-template-file")

    def test_files_saved_on_windows(self):
        source = "\ufeff{% for m in messages %}\r\n{{ m.content }}\r\n{% endfor %}\r\n"
        self.assertEqual(self.render(source, "\ufeff" + HELLO + "\r\n").stdout, "Hello\n")

    def test_a_message_is_never_run_as_a_template(self):
        messages = '[{"role": "user", "content": "{{ 1 + 1 }}"}]'
        self.assertEqual(self.render("{{ messages[0].content }}", messages).stdout, "{{ 1 + 1 }}")

    def test_only_a_terminal_has_escapes_made_visible(self):
        source = r"{{ '\x1b[2J' }}"
        self.assertEqual(self.render(source).stdout, "\x1b[2J")
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.assertEqual(self.render(source, "[]", stdout=terminal).returncode, 0)
        self.assertEqual(os.read(screen, 100).decode(), "␛[2J")

    def test_a_key_that_is_left_out_is_named(self):
        result = self.render("{{ messages }}", '[{"role": "user", "content": "", "name": "x"}]')
        self.assertEqual(result.stdout, "[{'role': 'user', 'content': ''}]")
        self.assertIn('"name" of message 1', result.stderr)

    def test_bad_messages(self):
        for messages, cause in [
            ("", "not valid JSON"),
            ('[\n{"role": }]', "line 2"),
            ('{"messages": []}', "expected an array"),
            ('["Hello"]', "message 1 is not an object"),
            ('[{"role": "user"}]', 'message 1 has no "content"'),
            ('[{"role": "user", "content": ["a"]}]', "not a string"),
            (r'[{"role": "user", "content": "a\u0000b"}]', "NUL"),
        ]:
            with self.subTest(messages):
                self.assert_fails(self.render("x", messages), "m.json", cause)

    def test_a_failing_template_prints_nothing(self):
        result = self.render("text\n{{ raise_exception('No\\nsystem role') }}")
        self.assert_fails(result, "t.jinja: line 2", "system role")
        self.assertEqual(result.stdout, "")

    def test_missing_files(self):
        self.write("m.json", HELLO)
        for messages, missing in [("m.json", "absent.jinja"), ("absent.json", "absent.json")]:
            result = self.vitro("template", "--chat-template-file", "absent.jinja", messages)
            self.assert_fails(result, missing)
