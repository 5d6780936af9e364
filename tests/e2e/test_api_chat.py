"""Chats and replays in front of a server."""

import json
import threading

from api_server import DONE, HANG, Answer, ApiServer, delta, event, listing, refusal, saying
from harness import PATIENCE_SECONDS, VitroTest
from tmux import TerminalTest

KEY = "sk-Secret123"


def contents(body):
    return [message["content"] for message in body["messages"]]


class LinesTest(VitroTest):
    def setUp(self):
        super().setUp()
        self.server = ApiServer(self)

    def chat(self, lines, *flags, **options):
        return self.vitro("--api", self.server.url, "--plain", *flags, piped=lines, **options)

    def test_the_history_is_sent_without_its_thinking(self):
        self.server.answer = Answer([delta(reasoning="Hmm"), delta("Yes"), DONE])
        self.assertEqual(self.chat("one\ntwo\n").returncode, 0)
        self.assertEqual(contents(self.server.bodies[1]), ["one", "Yes", "two"])

    def test_thinking_with_no_opening_tag_stays_out_of_the_history(self):
        self.server.answer = saying("hm</th", "ink>", "Paris")
        self.assertEqual(self.chat("one\ntwo\n").returncode, 0)
        self.assertEqual(contents(self.server.bodies[1]), ["one", "Paris", "two"])

    def test_an_overflow_drops_the_oldest_turns(self):
        full = refusal(400, "This model's maximum context length is 8 tokens.")
        self.server.answer = lambda body: full if len(body["messages"]) > 3 else saying("Yes")
        result = self.chat("one\ntwo\nthree\n")
        self.assertEqual((result.returncode, result.stdout), (0, "Yes\n" * 3), result.stderr)
        self.assertEqual(contents(self.server.bodies[-1])[-1], "three")
        self.assertNotIn("one", contents(self.server.bodies[-1]))

    def test_a_servers_cap_on_a_reply_costs_no_turn(self):
        usage = event({"usage": {"prompt_tokens": 60, "completion_tokens": 256}})
        self.server.answer = Answer([delta("Long", "length"), usage, DONE])
        for self.server.models in (listing("m", max_model_len=4096), listing("m")):
            self.server.requests.clear()
            self.chat("one\ntwo\nthree\n")
            self.assertEqual(len(self.server.bodies), 3)
            self.assertEqual(
                contents(self.server.bodies[-1]), ["one", "Long", "two", "Long", "three"]
            )

    def test_a_rejected_field_is_tried_once(self):
        no = refusal(400, "logprobs are not supported")
        self.server.answer = lambda body: no if "logprobs" in body else saying("Yes")
        self.assertEqual(self.chat("one\ntwo\n").stdout, "Yes\n" * 2)
        self.assertEqual(["logprobs" in body for body in self.server.bodies], [True, False, False])

    def test_a_rejected_setting_is_named_once(self):
        no = refusal(400, "Unknown parameter: 'top_k'")
        self.server.answer = lambda body: no if "top_k" in body else saying("Yes")
        self.assertEqual(self.chat("one\ntwo\n", "--top-k", 5).stderr.count("rejected --top-k"), 1)

    def test_an_unrelated_refusal_costs_no_field(self):
        no = refusal(400, "not that")
        self.server.answer = lambda body: no if contents(body)[-1] == "one" else saying("Yes")
        self.assertIn("not that", self.chat("one\ntwo\n").stderr)
        self.assertLessEqual({"logprobs", "return_progress"}, set(self.server.bodies[-1]))

    def test_no_file_holds_the_key(self):
        self.server.url += f"/{KEY}"
        self.chat("one\n", "--profile", "profile.json", env={"VITRO_API_KEY": KEY})
        stored = b"".join(path.read_bytes() for path in self.folder.rglob("*") if path.is_file())
        self.assertIn(b"served", stored)
        self.assertNotIn(KEY.encode(), stored)

    def test_replays_run_at_once_and_keep_their_own_replies(self):
        names = ("a", "b", "c")
        together = threading.Barrier(len(names), timeout=PATIENCE_SECONDS)

        def echo(body):
            word = delta(contents(body)[-1])
            return Answer([word, together.wait, word, DONE])

        self.server.answer = echo
        scripts = [self.write(f"{name}.replay", f"{name}\n") for name in names]
        flags = ("--api", self.server.url, "--parallel", len(names), "-o", "json")
        results = json.loads(self.output("replay", *scripts, *flags))["scripts"]
        self.assertEqual([script["turns"][0]["reply"] for script in results], ["aa", "bb", "cc"])


class ScreenTest(TerminalTest):
    def test_ctrl_c_closes_the_request_and_the_chat_goes_on(self):
        server = ApiServer(self)
        server.models = listing("served", max_model_len=4321)
        server.answer = Answer([delta("So far"), HANG])
        self.launch("--api", server.url, ready=server.host)
        self.send("one")
        self.see("So far", "served", "4321")
        self.press("C-c")
        self.assertTrue(server.hung_up.wait(PATIENCE_SECONDS))
        server.answer = Answer([delta("Half of it")])
        self.send("two")
        self.see("So far", "Half of it", "cut short")
        self.assertEqual(contents(server.bodies[-1]), ["one", "So far", "two"])
