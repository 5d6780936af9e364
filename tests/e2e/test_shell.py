"""A single answer as a shell uses it: a bare question, files, saving, code and JSON."""

import json
import os
import signal

from api_server import DONE, Answer, ApiServer, delta, saying
from chats import RANDOM, ChatTest
from harness import wait_until
from tmux import TerminalTest
from tool_user import ToolUserTest, calling

THOUGHTFUL = "<think>\nHm.\n</think>\n\nYes"


class ServedTest(ToolUserTest):
    def ask(self, *arguments, reply=None, **options):
        if reply is not None:
            self.server.answer = lambda body: saying(reply)
        return self.vitro(*self.api, *arguments, **options)

    def sent(self, *arguments, **options):
        result = self.ask(*arguments, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return [message["content"] for message in self.server.bodies[-1]["messages"]]


class Question(ServedTest):
    def test_operands_are_the_question(self):
        self.assertEqual(self.sent("why is it blue"), ["why is it blue"])
        self.assertEqual(self.sent("why", "blue?", "-n", 9, piped="sky\n"), ["why blue?\n\nsky"])
        self.assertEqual(self.sent("-fa", "why blue?"), ["why blue?"])
        self.assertEqual(self.sent("--", "modles"), ["modles"])

    def test_a_file_among_the_words_is_refused(self):
        self.write("a.c", "int a;")
        self.assert_fails(self.ask("explain", "a.c"), "'a.c' is a file", "-f", status=2)
        self.assertEqual(self.sent("--", "explain", "a.c"), ["explain a.c"])
        model = self.tiny_model(name="weights")
        self.assert_fails(self.vitro(model, "why blue?"), "looks like a model", status=2)

    def test_with_a_question_files_are_attached(self):
        self.write("a.c", "int a;\n")
        self.write("b.c", "\ufeffint b;\r\n")
        files = "a.c:\n```\nint a;\n```\n\nb.c:\n```\nint b;\n```\n\n"
        self.assertEqual(self.sent("-p", "Why?", "-f", "a.c", "-f", "b.c"), [files + "Why?"])
        flags = "Why?", "-f", "*.c", "-f", "-"
        self.assertEqual(self.sent(*flags, piped="log"), [files + "Why?\n\nlog"])
        self.assertEqual(self.sent("-f", "a.c"), ["int a;"])

    def test_the_output_of_a_command_is_attached(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        os.write(writer, b"output\n")
        os.close(writer)
        [sent] = self.sent("Why?", "-f", f"/dev/fd/{reader}", pass_fds=[reader])
        self.assertIn("```\noutput\n```\n\nWhy?", sent)

    def test_a_missing_file_is_found_before_the_model(self):
        self.assert_fails(self.vitro("-m", "no.gguf", "Why?", "-f", "a.c"), "a.c: No such file")

    def test_a_follow_up_has_the_files_and_the_system_prompt(self):
        self.write("a.c", "int a;")
        first = self.sent("--save", "-sys", "Be brief.", "Why?", "-f", "a.c")
        self.assertEqual(self.sent("--continue", piped="And?"), [*first, "Plain.", "And?"])


class Saving(ChatTest):
    def answer(self, *arguments):
        return self.vitro("-m", self.model, "-t", 1, *arguments)

    def test_nothing_is_stored_unless_asked(self):
        self.answer(*RANDOM, "hi")
        self.write(".config/vitro/config", "save = true\n")
        self.answer(*RANDOM, "hi", "--no-save")
        self.assertFalse(self.store.parent.exists())
        self.answer(*RANDOM, "hi")
        self.assertEqual(self.column("question"), ["hi"])

    def test_a_follow_up_is_what_a_chat_would_say(self):
        first = self.answer(*RANDOM, "--save", "one").stdout
        self.assertEqual(first, self.answer(*RANDOM, "one").stdout)
        second = json.loads(self.output("--continue", "-p", "two", "-o", "json"))
        self.assertEqual((second["chat"], second["seed"]), (1, "8"))
        self.assertGreater(second["usage"]["reused_tokens"], 0)
        third = self.output("--resume", 1, "three")
        self.assertTrue(self.chat("one\ntwo\nthree\n", *RANDOM).stdout.endswith(third))
        self.assertEqual(self.column("reply", 1), self.column("reply", 2))

    def test_no_save_leaves_the_chat_as_it_was(self):
        self.answer(*RANDOM, "--save", "one")
        result = json.loads(self.output("--continue", "--no-save", "two", "-o", "json"))
        self.assertEqual((result["chat"], self.column("question")), (None, ["one"]))

    def test_an_answer_that_cannot_be_stored_is_printed_and_rescued(self):
        self.write(self.store, "not a database, but long enough to be read as one" * 9)
        result = self.answer(*RANDOM, "--save", "one")
        self.assertEqual(
            (result.returncode, result.stdout), (1, self.answer(*RANDOM, "one").stdout)
        )
        self.assertIn("vitro chats import", result.stderr)

    def test_a_folder_that_does_not_fit_is_searched_for_each_question(self):
        self.model = self.tiny_model("--say", "Yes.", "--context", 4096)
        for number in range(40):
            self.write(f"docs/{number}.md", "Nothing of note is here.\n" * 20)
        self.write("docs/key.md", "Maria keeps the key.\n")
        self.write("docs/cat.md", "The cat sleeps.\n")
        first = self.answer("--temp", 0, "--save", "Who keeps the key?", "-f", "docs")
        self.assertEqual(first.stdout, "Yes.\n")
        self.assertIn("docs/key.md:1", first.stderr)
        second = json.loads(self.output("--continue", "Does the cat sleep?", "-o", "json"))
        self.assertIn("docs/cat.md", [passage["file"] for passage in second["passages"]])

    def test_flags_that_do_not_go_together(self):
        for flags, cause in (
            (("-no-cnv", "--save", "hi"), "-no-cnv makes no chat"),
            (("--prompt-cache", "c", "--continue", "hi"), "keeps its own cache"),
            (("hi", "--resume"), "needs the chat's id"),
            (("-i", "--code", "hi"), "for a single answer"),
        ):
            self.assert_fails(self.answer(*flags), cause, status=2)
        alone = self.vitro("-m", self.model, "-i", "hi", start_new_session=True)
        self.assert_fails(alone, "-i needs a terminal", status=2)


class Streams(ServedTest):
    def test_a_remark_before_a_call_is_no_part_of_the_answer(self):
        replies = {1: calling("list_files {}", remark="Let me look."), 3: saying("None.")}
        self.server.answer = lambda body: replies[len(body["messages"])]
        flags = "--tools", "files", "--allow-tool", "list_files", "Any files?"
        result = self.ask(*flags)
        self.assertEqual(result.stdout, "None.\n")
        self.assertRegex(result.stderr, r"\ALet me look.\nvitro: call: list_files")
        inline = self.ask(*flags, "--reasoning-format", "none")
        self.assertEqual(inline.stdout, "Let me look.\nNone.\n")
        report = json.loads(self.ask(*flags, "-o", "json").stdout)
        self.assertEqual(
            (report["answer"], report["tool_calls"][0]["name"]), ("None.", "list_files")
        )

    def test_code_comes_alone(self):
        reply = "<think>```\nno\n```</think>Run:\n```sh\nls\n```\nor\n```sh\npwd\n```"
        result = self.ask("--code", "how", reply=reply)
        self.assertEqual((result.returncode, result.stdout), (0, "ls\n"))
        self.assertIn("first of 2 blocks", result.stderr)
        self.assertEqual(self.ask("--all-code", "how").stdout, "ls\n\npwd\n")
        self.assertEqual(json.loads(self.ask("--code", "-o", "json", "how").stdout)["code"], "ls\n")

    def test_only_a_file_gets_the_control_characters_of_code(self):
        result = self.ask("--code", "how", reply="```\r\n\ta\r\n\x1b[2J\rb\n```\r\n")
        self.assertEqual(result.stdout, "\ta\r\n␛[2Jb\n")
        self.assert_fails(result, "control characters", status=0)
        with open(self.folder / "out", "wb") as out:
            self.ask("--code", "how", stdout=out)
        self.assertEqual((self.folder / "out").read_bytes(), b"\ta\r\n\x1b[2J\rb\n")

    def test_json_after_a_fault_has_the_text_so_far(self):
        self.server.answer = lambda body: Answer([delta("Half")])
        result = self.ask("-o", "json", "hi")
        report = json.loads(result.stdout)
        self.assertEqual((report["answer"], report["finish_reason"]), ("Half", "failed"))
        self.assert_fails(result, report["error"])
        self.assertIsNone(report["seed"])

    def test_json_has_a_servers_reasoning(self):
        pieces = [delta(reasoning_content="Hm."), delta("Yes"), delta(finish="stop"), DONE]
        self.server.answer = lambda body: Answer(pieces)
        report = json.loads(self.ask("-o", "json", "hi").stdout)
        self.assertEqual((report["reasoning"], report["answer"]), ("Hm.", "Yes"))


class Local(ChatTest):
    def answer(self, said, *flags):
        return self.vitro("-m", self.tiny_model("--say", said), "--temp", 0, "hi", *flags)

    def test_json_has_every_field(self):
        result = self.answer(THOUGHTFUL, "-o", "json", "-s", 5)
        report = json.loads(result.stdout)
        usage, timings, model = report.pop("usage"), report.pop("timings"), report.pop("model")
        expected = {"format": "vitro-answer", "version": 1, "answer": "Yes", "reasoning": "Hm."}
        expected |= {"finish_reason": "complete", "seed": "5", "tool_calls": []}
        self.assertEqual(report, expected | dict.fromkeys(("code", "error", "chat", "passages")))
        self.assertEqual((result.stderr, usage["reused_tokens"]), ("", 0))
        self.assertTrue(model and usage["prompt_tokens"] > 0 and usage["reply_tokens"] > 0)
        self.assertEqual(set(timings), {"seconds", "first_token_seconds", "tokens_per_second"})

    def test_json_follows_the_reasoning_format(self):
        for name, reasoning in ("none", None), ("deepseek-legacy", "Hm."):
            result = self.answer(THOUGHTFUL, "-o", "json", "--reasoning-format", name)
            report = json.loads(result.stdout)
            self.assertEqual((report["answer"], report["reasoning"]), (THOUGHTFUL, reasoning))

    def test_json_is_whole_when_the_answer_is_not(self):
        for flags, status, reason in (
            (("-n", 2), 0, "length"),
            (("-n", 2, "--regex", "[a-z]{99}"), 1, "length"),
            (("-c", 8), 1, "failed"),
        ):
            result = self.answer("abcdefgh", "-o", "json", *flags)
            report = json.loads(result.stdout)
            self.assertEqual((result.returncode, report["finish_reason"]), (status, reason))

    def test_ctrl_c_leaves_whole_json_and_a_saved_reply(self):
        model = self.tiny_model("--say", "on ", "--loop", "--context", 1_000_000)
        process = self.start("-m", model, "--temp", 0, "hi", "--save", "-o", "json")
        wait_until(lambda: self.found("on"))
        process.send_signal(signal.SIGINT)
        result = self.finish(process)
        report = json.loads(result.stdout)
        self.assertEqual((result.returncode, report["finish_reason"]), (130, "stopped"))
        self.assertEqual(self.column("reply"), [report["answer"]])

    def test_code_that_is_cut_short_fails(self):
        said = "```\nabcdefgh\n```\n\nThat is all, 0123456789."
        self.assert_fails(self.answer(said, "--code", "-n", 4), "before its code was whole")
        result = self.answer(said, "--code", "-n", 14)
        self.assertEqual(result.stdout, "abcdefgh\n")
        self.assert_fails(result, "cut short", status=0)


class Staying(TerminalTest):
    def test_piped_text_is_answered_and_the_chat_goes_on(self):
        server = ApiServer(self)
        server.answer = lambda body: saying(f"Reply {len(body['messages'])}.")
        self.write("a.c", "int a;")
        self.write("log", "/quit\n!line\n")
        self.launch("--api", server.url, "-i", "Why?", "-f", "a.c", after="<log")
        self.see_finished_reply("Reply 1.")
        self.send("And?")
        self.see_finished_reply("Reply 3.")
        sent = [message["content"] for message in server.bodies[-1]["messages"]]
        self.assertEqual(
            sent, ["a.c:\n```\nint a;\n```\n\nWhy?\n\n/quit\n!line", "Reply 1.", "And?"]
        )
        self.press("C-d")
        self.assert_exits(0)
