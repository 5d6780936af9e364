"""Which turns a chat leaves out when its context is full."""

import json

from api_server import DONE, Answer, ApiServer, delta, event, refusal, saying
from chats import ChatTest

CONTEXT = 400
NOTES = [f"note {i} " + "x" * (10 + 7 * i) for i in range(12)]


class Local(ChatTest):
    def setUp(self):
        super().setUp()
        self.model = self.tiny_model("--say", "on ", "--loop", "--context", 4096)

    def turns(self, lines, context):
        self.write("a.replay", "".join(f"{line}\n" for line in lines))
        flags = "-m", self.model, "-c", context, "--temp", 0, "-n", 2, "-o", "json"
        return json.loads(self.output("replay", "a.replay", *flags))["scripts"][0]["turns"]

    def test_no_more_turns_go_than_must(self):
        turns = self.turns(NOTES, CONTEXT)
        self.assertGreater(turns[-1]["forgotten_turns"], 2)
        for end, turn in enumerate(turns, 1):
            if turn["forgotten_turns"] > 0:
                one_more = self.turns(NOTES[turn["forgotten_turns"] - 1 : end], 4096)[-1]
                self.assertGreater(one_more["prompt_tokens"] + 2, CONTEXT)

    def test_a_large_latest_turn_stays(self):
        turns = self.turns([*NOTES[:3], "y" * 250, "why?"], CONTEXT)
        self.assertIn(turns[-1]["forgotten_turns"], (1, 2, 3))

    def test_retry_and_edit_work_it_out_afresh(self):
        for again in "/retry", "/edit Shorter.":
            lines = [*NOTES[:3], "/set n-predict -1", "Go on.", "/set n-predict 2", again]
            *_, filled, retried = self.turns(lines, CONTEXT)
            self.assertEqual((filled["forgotten_turns"], retried["forgotten_turns"]), (3, 0))

    def test_turns_come_back_when_there_is_room(self):
        lines = ["/system " + "s" * 250, *NOTES[:4], "/system off", "so?"]
        *_, crowded, roomy = self.turns(lines, CONTEXT)
        self.assertGreater(crowded["forgotten_turns"], 0)
        self.assertEqual(roomy["forgotten_turns"], 0)


class Server(ChatTest):
    def setUp(self):
        super().setUp()
        self.server = ApiServer(self)

    def talk(self, lines):
        return self.vitro("--api", self.server.url, "--plain", piped="\n".join(lines))

    def test_a_refusal_costs_one_turn(self):
        full = refusal(400, "This model's maximum context length is 8 tokens.")
        self.server.answer = lambda body: full if len(body["messages"]) > 9 else saying("Ok")
        self.talk(NOTES[:8])
        self.assertEqual(self.column("forgotten"), [0, 0, 0, 0, 0, 1, 2, 3])

    def test_a_cap_on_the_reply_costs_none(self):
        self.server.answer = Answer([delta("Half"), delta(finish="length"), DONE])
        self.assertIn("cut short", self.talk(NOTES[:3]).stderr)
        self.assertEqual([len(body["messages"]) for body in self.server.bodies], [1, 3, 5])

    def test_a_prompt_that_the_server_shortened_is_noticed(self):
        usage = event({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 1}})
        self.server.answer = Answer([delta("Ok", finish="stop"), usage, DONE])
        self.assertEqual(self.talk(["a word " * 45]).stderr, "")
        self.assertIn(
            "read 100 tokens of a prompt of 399 words", self.talk(["a word " * 200]).stderr
        )
