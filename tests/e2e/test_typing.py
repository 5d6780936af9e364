"""Prefill while the user types, in a real terminal. A token is a byte."""

import json
import re
import time
from pathlib import Path

from api_server import ApiServer
from tmux import TerminalTest

LONG = "Tell me about the tides of the northern sea."
WIDE = 200, 40  # so that no line of /stats wraps
FLAGS = "-s", 1, "-n", 12, "--temp", 2, "-sys", "Be brief. " * 9


class Typing(TerminalTest):
    def setUp(self):
        super().setUp()
        self.flags = "-m", self.tiny_model(), *FLAGS

    def activity(self):
        """The state and the context switches of the main thread and of the engine's."""
        texts = (path.read_text() for path in Path(f"/proc/{self.pid}/task").glob("*/status"))
        kept = (text for text in texts if re.match(r"Name:\s+vitro(-engine)?\n", text))
        return [re.findall(r"(?:State|switches):\s+(\w+)", text) for text in kept]

    def pause(self):
        """Until vitro sleeps with no timer left."""

        def stays_asleep():
            before = self.activity()
            time.sleep(0.35)  # longer than the pause that it waits for
            return self.activity() == before and {thread[0] for thread in before} == {"S"}

        self.wait_until(stays_asleep, "vitro to sleep")

    def type_and_pause(self, text):
        self.type(text)
        self.see(text.splitlines()[-1])
        self.pause()

    def computed(self, keys, seed):
        """Sends what is typed, and returns how many tokens of its prompt were not reused."""
        self.send(keys)
        self.wait_until(lambda: str(seed) in self.saved("seed"), "the reply's end")
        self.send("/stats")
        stats = re.compile(rf"prompt: (\d+) tokens, (\d+) reused.*\n.*seed {seed}\b")
        prompt, reused = stats.search(self.see(stats)).groups()
        return int(prompt) - int(reused)

    def saved(self, field, chat=1):
        """Of each turn that has ended."""
        exported = self.vitro("chats", "export", chat, "-o", "json").stdout
        turns = json.loads(exported)["chats"][0]["turns"] if exported else []
        return [(t | t["settings"])[field] for t in turns if t["ending"] != "unfinished"]

    def test_after_a_pause_enter_leaves_one_token_and_the_same_replies(self):
        self.write("notes", "The moon pulls. " * 20)
        self.launch(*self.flags, size=WIDE)
        self.type_and_pause(LONG)
        self.assertEqual(self.computed("", seed=1), 1)
        self.send("/read notes")
        self.type_and_pause("and the moon?")
        self.press("Home")
        self.type_and_pause("Oh, ")
        self.assertEqual(self.computed("", seed=2), 1)
        lines = f"{LONG}\n/read notes\nOh, and the moon?\n"
        self.output(*self.flags, "--plain", piped=lines)
        self.assertEqual(self.saved("reply"), self.saved("reply", chat=2))

    def test_line_mode_prefills_the_system_prompt_and_an_open_block(self):
        self.launch(*self.flags, "--plain", size=WIDE, ready="/help lists")
        self.pause()
        self.assertLess(self.computed("hi", seed=1), 20)
        self.type_and_pause(f'"""\r{LONG}')
        self.assertEqual(self.computed('\r"""', seed=2), 1)

    def test_commands_and_a_message_that_does_not_fit_leave_the_cache_alone(self):
        self.launch(*self.flags, "-c", 256, size=WIDE)
        self.computed(LONG, seed=1)
        self.send("/undo")
        self.type_and_pause("/branches 1")
        self.send("")
        self.type("long " * 60)
        self.type_and_pause("enough")
        self.assertNotIn("context holds", self.screen())
        self.assertEqual(self.computed("\x15/retry", seed=2), 1)

    def test_in_a_full_context_it_leaves_out_the_turns_that_enter_will(self):
        self.launch(*self.flags, "-c", 300, size=WIDE)
        self.send("a\r" * 5 + "b")
        self.wait_until(lambda: len(self.saved("seed")) == 6, "six replies")
        self.type_and_pause("So:")
        self.type_and_pause(LONG)
        self.assertEqual(self.computed("", seed=7), 1)
        *_, before, last = self.saved("forgotten")
        self.assertGreater(last, before + 1)

    def test_a_server_gets_nothing_that_was_not_sent(self):
        server = ApiServer(self)
        self.launch("--api", server.url)
        self.type_and_pause(LONG)
        self.assertEqual(server.bodies, [])

    def test_it_can_be_turned_off(self):
        self.launch(*self.flags, "--no-idle-prefill", size=WIDE)
        self.type_and_pause(LONG)
        self.assertGreater(self.computed("", seed=1), 100)
