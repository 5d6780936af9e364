"""Tools in single answers, piped chats and replays: sources, permission, rounds and recordings."""

import json
import signal

from api_server import DONE, Answer, delta, listing, refusal, saying
from harness import wait_until
from tool_user import ToolUserTest, calling, obey, results

FOLDER_CONFIG = ".config/vitro/mcp.json"
BROKEN = {"broken": {"command": "no-such-program"}}


class Answers(ToolUserTest):
    def ask(self, prompt, *flags):
        return self.vitro(*self.api, "-p", prompt, *flags)

    def test_only_allowed_tools_run_and_every_call_has_a_result(self):
        prompt = f'{self.ADD}; echo {{"text": "x"}}; absent {{}}'
        result = self.ask(prompt, *self.config(), "--allow-tool", "add,ad", "-s", 5)
        self.assertEqual(self.calls_run(), ["add"])
        total, refused, unknown = self.last_results
        self.assertEqual(total, "5")
        self.assertIn("not allowed", refused)
        self.assertIn("no tool named", unknown)
        self.assertRegex(result.stdout, r"\AGot Error: .*\n\Z")
        for note in 'call: add {"a": 2, "b": 3}', "--allow-tool echo allows", "ad: no tool has":
            self.assertIn(note, result.stderr)
        self.assertEqual([body["seed"] for body in self.server.bodies], [5, 1000008])

    def test_the_folders_servers_start_only_if_one_of_their_tools_could_run(self):
        self.config(FOLDER_CONFIG)
        self.write(".mcp.json", "a project's file is never read")
        self.ask("hi")
        self.ask("hi", "--tools", "none", "--allow-tool", "add")
        self.ask("hi", "--tools", "files", "--allow-tool", "read_file")
        self.assertFalse(self.log.exists())
        self.assertEqual([len(body.get("tools", [])) for body in self.server.bodies], [0, 0, 3])
        self.assertEqual(self.ask(self.ADD, "--allow-tool", "add").stdout, "Got 5\n")

    def test_a_failed_server_is_an_error_if_named_and_else_suspends_bare_permissions(self):
        flag = self.config(FOLDER_CONFIG, BROKEN)
        self.assert_fails(self.ask("hi", *flag), "broken", "no-such-program")
        result = self.ask(self.ADD, "--allow-tool", "add")
        self.assertIn("MCP server broken failed", result.stderr)
        self.assertIn("--allow-tool add is ignored", result.stderr)
        self.assertEqual((result.returncode, self.calls_run()), (0, []))

    def test_a_model_with_no_syntax_for_tools(self):
        model = ("-m", self.tiny_model("--say", "Hi."), "-t", 1, "-p", "x")
        self.assert_fails(self.vitro(*model, "--tools", "files"), "cannot call tools")
        self.assert_fails(self.vitro(*model, "--tools", "files", "-no-cnv"), "-no-cnv")
        self.config(FOLDER_CONFIG)
        result = self.vitro(*model, "--allow-tool", "add")
        self.assertEqual(result.stdout, "Hi.\n")
        self.assertIn("gets no tools", result.stderr)

    def test_rounds_and_results_are_bounded(self):
        self.write("big.txt", "word " * 20000)
        self.server.models = listing("m", max_model_len=4000)
        self.server.answer = calling('read_file {"path": "big.txt"}')
        result = self.ask("go", "--tools", "files", "--allow-tool", "read_file")
        self.assertEqual((result.returncode, len(self.server.bodies)), (1, 21))
        self.assertIn("after 20 rounds", result.stderr)
        sizes = [len(text) for text in self.last_results]
        self.assertTrue(2000 < sizes[0] <= 3000 and sizes[-1] <= 256, sizes)

    def test_a_formatted_answer_is_alone_on_standard_output(self):
        first = calling("list_files {}", remark="Let me look.")
        self.server.answer = lambda body: saying("{}") if results(body) else first
        flags = ("--tools", "files", "--allow-tool", "list_files")
        self.assertEqual(self.ask("go", *flags, "--json").stdout, "{}\n")
        self.assertEqual(self.ask("go", *flags).stdout, "{}\n")


class PipedChats(ToolUserTest):
    def chat(self, *lines, flags=("--allow-tool", "add")):
        return self.vitro(*self.api, "--plain", *self.config(), *flags, piped="\n".join(lines))

    def test_steps_are_kept_exported_and_resumed(self):
        lines = ("/retry", "/tools", "/context", "/export out.md", "/export out.replay")
        result = self.chat(self.ADD, *lines)
        self.assertEqual((result.returncode, self.calls_run()), (0, ["add"] * 2), result.stderr)
        for shown in "mock: ready", "add (mock, allowed)", "echo (mock, needs", "in sight: 1,":
            self.assertIn(shown, result.stdout)
        self.assertIn("## Tool result: add\n\n> 5", (self.folder / "out.md").read_text())
        self.assertIn("/expect-tool add", (self.folder / "out.replay").read_text())
        result = self.vitro(*self.api, "--plain", "--continue", piped="more")
        self.assertIn("result: 5\n", result.stderr)
        self.assertIn("This chat used tools", result.stderr)
        roles = [message["role"] for message in self.server.bodies[-1]["messages"]]
        self.assertEqual(roles, ["user", "assistant", "tool", "assistant", "user"])

    def test_a_line_never_gives_consent(self):
        result = self.chat(self.ADD, "y", flags=())
        self.assertEqual(self.calls_run(), [])
        self.assertIn("--allow-tool add", result.stderr)

    def test_a_crash_during_a_call_leaves_a_turn_that_continues_without_it(self):
        flags = (*self.api, "--plain", *self.config(tools=["hang"]), "--allow-tool", "hang")
        process = self.start(*flags, "-cnv", "-p", "use hang {}")
        wait_until(self.calls_run)
        process.send_signal(signal.SIGKILL)
        process.wait()
        result = self.vitro(*flags, "--continue", piped="/continue")
        self.assertIn("Got Error: vitro ended before", result.stdout)
        self.assertEqual(self.calls_run(), ["hang"])

    def test_a_context_that_fills_between_rounds_drops_old_turns(self):
        full = refusal(400, "This model's maximum context length is 8 tokens.")
        self.server.answer = lambda body: full if len(body["messages"]) > 4 else obey(body)
        result = self.chat("one", self.ADD)
        self.assertEqual((result.stdout, self.calls_run()), ("Plain.\nGot 5\n", ["add"]))
        self.assertIn("no longer sees the 1 turn", result.stderr)

    def test_a_fork_keeps_the_steps_and_runs_no_tool(self):
        top = [{"token": word, "logprob": -1} for word in ("Five", "Six")]
        choice = {
            "delta": {"content": "Five"},
            "logprobs": {"content": [top[0] | {"top_logprobs": top}]},
        }
        five = Answer([b"data: %b\n\n" % json.dumps({"choices": [choice]}).encode(), DONE])
        self.server.answer = lambda body: five if results(body) else obey(body)
        result = self.chat(self.ADD, "/tokens 1 2")
        self.assertEqual((result.returncode, self.calls_run()), (0, ["add"]), result.stderr)
        contents = [message["content"] for message in self.server.bodies[-1]["messages"]]
        self.assertEqual(contents[-2:], ["5", "Six"])

    def test_a_formatted_reply_that_is_cut_short_fails_a_pipe_and_a_replay(self):
        self.server.answer = Answer([delta("{", "length"), DONE])
        script = self.write("cut.replay", "/schema json\n/set n-predict 1\nhi\n")
        self.assertEqual(self.vitro(*self.api, "--plain", piped=script.read_text()).returncode, 1)
        self.assertEqual(self.vitro("replay", *self.api, script).returncode, 1)


class Replays(ToolUserTest):
    def replay(self, *arguments):
        return self.vitro("replay", *self.api, *arguments)

    def test_expect_tool_in_scripts_that_play_at_once(self):
        checks = '/expect-tool add\n/expect-tool add "a": 2, "b"\n'
        good = self.write("good.replay", f'use add {{"a":2,"b":3}}\n{checks}/expect 5')
        bad = self.write("bad.replay", f'{self.ADD}\n/expect-tool echo\n/expect-tool add "a": 7')
        result = self.replay(good, bad, "-np", 2, *self.config(), "--allow-tool", "add")
        self.assertIn("good.replay: 3 of 3 checks", result.stdout)
        self.assertIn("bad.replay: 0 of 2 checks", result.stdout)
        self.assertRegex(result.stdout, r'made no such call\n.*\n  call +add {"a": 2')
        self.assert_fails(self.replay(self.write("x.replay", "hi\n/expect-tool")), "x.replay:2")

    def test_a_recording_stands_in_for_the_server(self):
        script = self.write("sum.replay", f"{self.ADD}\n/expect-tool add\n")
        flags = (*self.config(), "--allow-tool", "add")
        self.assertEqual(self.replay(script, "--record", *flags).returncode, 0)
        self.assertEqual(json.loads((self.folder / "sum.recording").read_text())["version"], 2)
        self.log.unlink()
        for given in (), flags:
            self.assertEqual(self.replay(script, *given).returncode, 0)
            self.assertEqual(self.server.bodies[-1], self.server.bodies[1])
        other = calling('add {"a": 1, "b": 1}')
        self.server.answer = lambda body: saying("Got 5") if results(body) else other
        result = self.replay(script, *flags)
        self.assertEqual(result.returncode, 1)
        self.assertIn('it was add {"a": 2, "b": 3}, and is add {"a": 1, "b": 1}', result.stdout)
        self.assertFalse(self.log.exists())
