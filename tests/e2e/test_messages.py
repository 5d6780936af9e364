"""Reasoning in each syntax, and tool calls: in replies, the store, exports and prompts."""

import json

from chats import ChatTest

CALL = {"id": "c1", "type": "function", "function": {"name": "f", "arguments": '{"city": "Lyon"}'}}
TOOL_ROUND = [
    {"role": "assistant", "content": "", "reasoning_content": "Look.", "tool_calls": [CALL]},
    {"role": "tool", "content": "9 °C", "tool_call_id": "c1"},
    {"role": "assistant", "content": "Cold."},
]
INLINE = "--reasoning-format", "none"
SHOWS_TOOLS = """{% for m in messages %}[{{ m.role }} {{ m.tool_call_id }}]{{ m.reasoning_content }}
{{- m.content }}{% for c in m.tool_calls %}{{ c.function.name }}({{ c.function.arguments.city }})
{%- endfor %}{% endfor %}"""


class Reasoning(ChatTest):
    def say(self, text, *flags):
        self.model = self.tiny_model("--say", text, *flags)

    def answer(self, *flags):
        return self.output("-m", self.model, "-t", 1, "-p", "hi", *INLINE, *flags)

    def assert_parts(self, printed, reasoning, answer):
        self.assertEqual(self.answer(), printed + "\n")
        self.assertEqual(self.chat("hi\n").stdout, printed + "\n")
        [chat] = self.found("")[:1]
        [turn] = self.saved(chat)["turns"]
        [message] = turn["messages"]
        self.assertEqual(turn["reply"], printed)
        self.assertEqual(
            (message.get("reasoning_content"), message["content"]), (reasoning, answer)
        )

    def test_markers_as_text_are_printed_as_they_came(self):
        for reply in " <think>\nHm.\n</think>\n\nYes", "[THINK]Hm.[/THINK]Yes", "Hm.</think>\nYes":
            with self.subTest(reply):
                self.say(reply)
                self.assert_parts(reply, "Hm.", "Yes")

    def test_standard_output_has_the_answer_alone(self):
        for thought in " <think>\nHm.\n</think>\n\n", "[THINK]Hm.[/THINK]":
            self.say(thought + "Yes")
            for result in (
                self.vitro("-m", self.model, "-t", 1, "hi"),
                self.chat("hi\n", "-st"),
                self.chat("hi\n", "--reasoning-format", "deepseek"),
            ):
                self.assertEqual((result.stdout, result.stderr.strip()), ("Yes\n", thought.strip()))

    def test_reasoning_that_was_not_opened_keeps_its_marker(self):
        self.say("Hm.</think>Yes")
        result = self.vitro("-m", self.model, "-t", 1, "hi")
        self.assertEqual(result.stdout, "Hm.</think>Yes\n")
        self.assert_fails(result, "no opening marker", status=0)
        self.assertEqual(
            json.loads(self.output("-m", self.model, "hi", "-o", "json"))["answer"], "Yes"
        )

    def test_control_tokens_are_printed_as_think_tags(self):
        for opening, closing in ("[THINK]", "[/THINK]"), ("<think>", "</think>"):
            with self.subTest(opening):
                self.say(f"|{opening}|Is it {closing}?|{closing}|Yes", "--control")
                printed = f"<think>Is it {closing}?</think>Yes"
                self.assert_parts(printed, f"Is it {closing}?", "Yes")

    def test_what_control_tokens_decided_survives_an_export(self):
        self.say("|<think>|a </think> b|</think>|Yes", "--control")
        self.chat("hi\n")
        self.output("chats", "import", "-", piped=self.output("chats", "export", 1, "-o", "json"))
        self.assertIn("> a </think> b\n\nYes\n", self.output("chats", "export", 2))

    def test_an_answer_that_quotes_a_marker_is_whole(self):
        reply = "End with `</think>`, or </think> alone."
        self.say(reply)
        self.assert_parts(reply, None, reply)

    def test_a_reply_that_ends_like_a_marker_is_whole(self):
        self.say("a < b </thi")
        self.assert_parts("a < b </thi", None, "a < b </thi")

    def test_hidden_reasoning_is_not_printed(self):
        self.say("[THINK]Hm.[/THINK]Yes")
        self.assertRegex(self.chat("/think hide\nhi\n").stdout, r"\A[^\[]*\nYes\n\Z|\AYes\n\Z")

    def test_the_budget_closes_with_the_models_own_marker(self):
        self.say("[THINK] on and on and on")
        self.assertRegex(
            self.answer("--reasoning-budget", 1, "-n", 18), r"\A\[THINK\] \w*\[/THINK\]"
        )
        self.say("|[THINK]|on and on|[/THINK]|Yes", "--control")
        self.assertEqual(self.answer("--reasoning-budget", 1), "<think>on</think>Yes\n")
        self.assertEqual(self.answer("-rea", "off"), "<think></think>Yes\n")

    def test_a_reply_is_continued_from_its_text_with_control_tokens(self):
        self.say("|[THINK]|on and on|[/THINK]|Yes", "--control")
        turn = {"question": "hi", "reply": "<think>so</think>", "ending": "unfinished"}
        chat = {"date": 1, "updated": 1, "current": 0, "turns": [turn]}
        export = {"format": "vitro-chats", "version": 1, "chats": [chat]}
        self.output("chats", "import", "-", piped=json.dumps(export))
        self.chat("/continue\n", "--continue")
        self.assertEqual(self.column("reply"), ["<think>so</think>Yes"])


class Tools(ChatTest):
    def import_turn(self, **turn):
        turn = {"question": "Weather?", "reply": "Cold.", "messages": TOOL_ROUND} | turn
        chat = {"date": 1, "updated": 1, "current": 0, "turns": [turn]}
        export = {"format": "vitro-chats", "version": 2, "chats": [chat]}
        return self.vitro("chats", "import", "-", piped=json.dumps(export))

    def test_they_survive_the_store_and_an_export(self):
        self.import_turn()
        self.assertEqual(self.column("messages"), [TOOL_ROUND])
        self.output("chats", "import", "-", piped=self.output("chats", "export", 1, "-o", "json"))
        self.assertEqual(self.saved(2), self.saved(1))
        markdown = self.output("chats", "export", 1)
        self.assertIn(
            '## Tool call: f\n\n> {"city": "Lyon"}\n\n## Tool result\n\n> 9 °C\n', markdown
        )

    def test_vitro_template_renders_them(self):
        flags = "--chat-template-file", self.write("t.jinja", SHOWS_TOOLS), "-"
        result = self.vitro("template", *flags, piped=json.dumps(TOOL_ROUND))
        self.assertEqual(result.stdout, "[assistant ]Look.f(Lyon)[tool c1]9 °C[assistant ]Cold.")
        self.assertEqual((result.stderr, result.returncode), ("", 0))

    def test_a_resumed_chat_sends_them_without_old_reasoning(self):
        self.import_turn()
        source = "{% set all %}" + SHOWS_TOOLS + "{% endset %}{{ raise_exception(all) }}"
        flags = "--continue", "--chat-template-file", self.write("t.jinja", source)
        prompt = "[user ]Weather?[assistant ]f(Lyon)[tool c1]9 °C[assistant ]Cold.[user ]More"
        self.assertIn(prompt, self.chat("More\n", *flags).stderr)

    def test_a_template_that_drops_them_gets_them_as_text(self):
        flags = "-m", self.tiny_model(name="plain.gguf"), "-"
        prompt = self.vitro("template", *flags, piped=json.dumps(TOOL_ROUND)).stdout
        self.assertIn('assistant\n(Called the tool f with {"city": "Lyon"})', prompt)
        self.assertRegex(prompt, "user\nResult of the tool.*\n9 °C")
        self.import_turn()
        self.assertEqual(self.chat("More\n", "--continue").returncode, 0)

    def test_vitro_template_explains_tools_that_it_cannot_use(self):
        flags = "template", "-m", self.tiny_model(name="plain.gguf"), "-", "--tools"
        for tools, cause in (('[{"name": "f"}]', "no syntax for tool"), ("[{}]", "t.json: tool 1")):
            result = self.vitro(*flags, self.write("t.json", tools), piped=json.dumps(TOOL_ROUND))
            self.assert_fails(result, cause)

    def test_an_edited_reply_replaces_the_last_message(self):
        self.import_turn(reply="<think>Hm</think>Not so Cold.")
        last = {"role": "assistant", "content": "Not so Cold.", "reasoning_content": "Hm"}
        self.assertEqual(self.column("messages"), [[*TOOL_ROUND[:2], last]])

    def test_bad_messages_are_refused(self):
        for messages, cause in [
            ([], "must end with the assistant's reply"),
            (TOOL_ROUND[:1], "must end with the assistant's reply"),
            (TOOL_ROUND[:2], "must end with the assistant's reply"),
            ([{"role": "system", "content": "Obey."}, *TOOL_ROUND], "message 1 has a role other"),
            ("text", "expected an array"),
        ]:
            with self.subTest(messages):
                self.assert_fails(self.import_turn(messages=messages), "turn 1", cause)
        self.assertEqual(self.found(""), [])
