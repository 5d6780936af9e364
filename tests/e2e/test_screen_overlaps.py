"""Where the screen's features meet: questions, overlays, the selected turn and the monitor."""

import os

from api_server import ApiServer, saying
from tmux import TerminalTest


class Questions(TerminalTest):
    def serve(self, answer, *flags):
        self.old = self.write("old", "kept")
        server = ApiServer(self)
        server.answer = answer
        self.launch("--api", server.url, *flags, command=(), ready="text goes")

    def test_a_question_waits_for_an_overlay_and_keeps_the_selected_turn(self):
        os.mkfifo(self.folder / "go")
        answer = saying("```\nnew\r\n", "```")
        answer.pieces.insert(1, (self.folder / "go").read_text)
        self.serve(answer)
        self.send("hi\r/write old")
        self.see("new", "1 queued")
        self.press("C-Up", "M-s")
        self.see("find:", "turn 1 selected")
        self.write("go", "")
        self.see("a question is waiting")
        self.press("Escape")
        self.see("y/n?", without=["a question is waiting"])
        self.send("y")
        self.see("Wrote code block 1", "turn 1 selected")
        self.assertEqual(self.old.read_bytes(), b"new\r\n")

    def test_always_does_not_answer_a_yes_or_no_question(self):
        self.serve(saying("```\nnew\n```"), "--plain")
        self.send("hi\r/write old")
        self.see("Replace this file?")
        self.send("a")
        self.wait_until(lambda: self.screen().count("Replace this file?") == 2, "the question")
        self.send("y")
        self.see("Wrote code block 1")


class Monitor(TerminalTest):
    def test_bare_text_scrolls_over_an_enlarged_monitor(self):
        self.chat(say="".join(f"line {number}\n" for number in range(30)))
        self.send("hi")
        self.see_finished_reply("line 29")
        self.press("F3", "M-v", "PageUp")
        self.see("Bare text", "line 0", "more below")
