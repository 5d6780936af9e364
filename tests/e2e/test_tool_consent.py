"""Tools on a terminal: the question of consent, folding, and servers that are slow or die."""

import re

from api_server import saying
from tmux import TerminalTest
from tool_user import ToolUserTest, calling, obey

QUESTION = "Run this tool?"


class Consent(ToolUserTest, TerminalTest):
    def open(self, *flags, **options):
        self.launch(*flags, command=self.api, **options)

    def test_once_no_and_always_and_nothing_typed_ahead_or_pasted(self):
        self.open(*self.config())
        self.send(f"{self.ADD}\ry")
        self.see(QUESTION, "1 queued: y")
        self.paste("y\n")
        self.send("n")
        self.see("Got Error: the user refused", "Plain.")
        self.assertEqual(self.calls_run(), [])
        self.send(f'{self.ADD}; add {{"a": 4, "b": 4}}; add {{"a": 5, "b": 5}}')
        self.see(QUESTION)
        self.send("y")
        self.see(QUESTION, "result: 5")
        self.send("a")
        self.see("Got 10")

    def test_all_of_a_call_can_be_seen_and_results_unfold(self):
        arguments = f'{{"text": "a\u202eb\\n{"long " * 600}\\nthe end"}}'
        self.server.answer = lambda body: (
            obey(body) if len(body["messages"]) > 1 else calling(f"echo {arguments}")
        )
        self.open(*self.config())
        self.send("go")
        self.see(QUESTION, "a\\u202eb", "more below", without=["the end"])
        self.press("PageDown", "PageDown")
        self.see('the end"}')
        self.send("y")
        self.see(re.compile("result: .*Alt-H unfolds"), "Got a", without=["the end"])
        self.press("M-h")
        self.see("the end")

    def test_waiting_for_a_server_and_for_a_call_can_be_stopped(self):
        gate = self.folder / "gate"
        self.open(*self.config(gate=gate, tools=["hang", "die"]), "--allow-tool", "hang,die")
        self.send("hello")
        self.see("waiting for the MCP servers")
        self.press("C-c")
        self.see("Stopped before the reply began")
        self.send("use hang {}; hang {}")
        gate.touch()
        self.see("running hang")
        self.wait_until(self.calls_run, "the call")
        self.press("C-c")
        self.see("the call was cancelled", "not run", "Stopped.")
        self.send("/continue")
        self.see("Got Error: not run")
        self.send("use die {}")
        self.see("MCP server mock failed", "^D quit")
        self.assertEqual(self.calls_run(), ["hang", "die"])

    def test_quitting_during_a_call_saves_its_result(self):
        self.open(*self.config(tools=["hang"]), "--allow-tool", "hang")
        self.send("use hang {}")
        self.see("running hang")
        self.send("/quit")
        self.assert_exits(0)
        resumed = self.vitro(*self.api, "--plain", "--continue", piped="")
        self.assertIn("result: Error: the call was cancelled", resumed.stderr)

    def test_line_mode_asks_and_keeps_what_was_typed_ahead(self):
        self.open("--plain", *self.config(), ready="Ctrl-D quits")
        self.send(f"{self.ADD}\rn")
        self.see(f'{QUESTION} add {{"a": 2, "b": 3}}', "then Enter")
        self.send("y")
        self.see("result: 5", "Got 5", "Plain.")

    def test_a_watched_replay_asks_and_plays_on(self):
        script = self.write("sum.replay", f"{self.ADD}\n/expect-tool add\n")
        self.launch(
            "--watch", script, *self.config(), command=("replay", *self.api), ready=QUESTION
        )
        self.send("y")
        self.see("Passed: expect-tool add", "The script has ended")

    def test_a_formatted_answer_is_not_markdown(self):
        self.server.answer = saying('{"a": "**b**"}')
        self.open("--json")
        self.send("go")
        self.see('{"a": "**b**"}', "^D quit")
