"""Gemma 4's and gpt-oss's channels, from a local model and from a server."""

from api_server import ApiServer, saying
from chats import ChatTest

NEXT = "<|end|><|start|>assistant"
ANALYSIS, FINAL = "<|channel|>analysis<|message|>", "<|channel|>final<|message|>"
HARMONY_TEMPLATE = "{% for m in messages %}{{ m.content }}<|end|>{% endfor %}<|start|>assistant"


class Channels(ChatTest):
    def say(self, *parts):
        """Parts in angle brackets are control tokens. The tool reserves bars to delimit those."""
        hidden = [part.replace("|", "^") for part in parts]
        text = "".join(f"|{part}|" if part[0] == "<" else part for part in hidden)
        self.model = self.tiny_model("--say", text, "--control")
        content = self.model.read_bytes()
        for part, spelling in zip(parts, hidden, strict=True):
            content = content.replace(spelling.encode(), part.encode())
        self.model.write_bytes(content)

    def assert_stored(self, reasoning, answer):
        [message] = self.saved(self.found("")[0])["turns"][0]["messages"]
        self.assertEqual((message["reasoning_content"], message["content"]), (reasoning, answer))

    def test_gemmas_thought(self):
        self.say("<|channel>", "thought\nHm.", "<channel|>", "Yes", "<turn|>", "never")
        self.assertEqual(self.chat("hi\n").stdout, "<think>\nHm.</think>Yes\n")
        self.assert_stored("Hm.", "Yes")
        self.assertRegex(
            self.chat("hi\n", "-rea", "off").stdout, r"\A<think>\s*\w?\s*</think>Yes\n"
        )

    def test_harmony_ends_on_return_alone(self):
        """This model can say each token only once, so its answer has no header."""
        header = "<|start|>", "assistant", "<|channel|>", "analysis", "<|message|>"
        self.say(*header, "Hm.", "<|end|>", "Yes", "<|return|>", "never")
        self.assertEqual(self.chat("hi\n").stdout, "<think>\nHm.</think>\n\nYes\n")
        self.assert_stored("Hm.", "Yes")

    def test_a_budget_leaves_harmony_one_header_in_which_to_call_a_tool(self):
        self.say(
            "<|channel|>",
            "analysis",
            "<|message|>",
            "Hm, so.",
            "<|end|>",
            "<|start|>",
            "<|return|>",
        )
        called = "messages | selectattr('tool_calls') | list"
        calls = "{{ tools }}{{ 'to=functions.f<|channel|>' if " + called + " }}"
        template = self.write("t.jinja", calls + HARMONY_TEMPLATE)
        flags = "--chat-template-file", template, "--reasoning-budget", 1, "-n", 60
        for tools, header in (("none", FINAL), ("files", ANALYSIS)):
            self.chat(f"{tools}\n", *flags, "--tools", tools)
            tokens = self.saved(self.found(tools)[0])["turns"][0]["tokens"]
            spelled = "".join(token[2][1] for token in tokens)
            self.assertTrue(spelled.partition(NEXT)[2].startswith(header), spelled)
            self.assertIn(NEXT + FINAL, spelled)

    def stopped_at(self, *stops):
        return self.chat("hi\n", *(f"--stop={stop}" for stop in stops)).stdout

    def test_stop_strings_do_not_see_headers(self):
        hidden = "assistant", "final", "thought"
        self.say(
            "<|start|>", "assistant", "<|channel|>", "final", "<|message|>", "Yes, so", "<|end|>"
        )
        self.assertEqual(self.stopped_at(*hidden), "Yes, so\n")
        self.assertEqual(self.stopped_at(*hidden, ", s"), "Yes\n")
        self.say("<|channel>", "thought\nHm.", "<channel|>", "I thought so")
        self.assertEqual(self.stopped_at(*hidden), "<think>\nHm.</think>I \n")

    def test_stop_strings_do_not_see_spelled_headers(self):
        self.model = self.tiny_model("--say", f"{ANALYSIS}Hm.{NEXT}{FINAL}The end.")
        shown = self.stopped_at("assistant", "final", "analysis", "end")
        self.assertEqual(shown, "<think>\nHm.</think>\n\nThe \n")

    def test_without_reasoning_harmonys_prompt_begins_the_answer(self):
        flags = ["--chat-template-file", self.write("t.jinja", HARMONY_TEMPLATE), "-rea", "off"]
        prompt = self.output("template", *flags, "-", piped='[{"role": "user", "content": "hi"}]')
        self.assertEqual(prompt, "hi" + NEXT + ANALYSIS + NEXT + FINAL)

    def test_a_servers_markers_stay_out_of_the_history(self):
        server = ApiServer(self)
        for reply in (
            f"{ANALYSIS}Hm.{NEXT}{FINAL}Yes<|return|>",
            "<|channel>thought\nHm.<channel|>Yes",
        ):
            server.answer = saying(*reply)
            self.output("--api", server.url, "--plain", piped="one\ntwo\n")
            history = [message["content"] for message in server.bodies[-1]["messages"]]
            self.assertEqual(history, ["one", "Yes", "two"])

    def test_a_template_gets_reasoning_in_its_own_field(self):
        template = self.write(
            "t.jinja", "{% for m in messages %}{{ m.content }}{{ m.thinking }}{% endfor %}"
        )
        chat = '[{"role": "assistant", "content": "a", "reasoning_content": "b"}]'
        self.assertEqual(
            self.output("template", "--chat-template-file", template, "-", piped=chat), "ab"
        )
