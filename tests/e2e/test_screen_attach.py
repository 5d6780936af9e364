"""@path, !command and /write: what acts, what asks first, and what stays text."""

import os
import re
import time

from api_server import ApiServer, saying
from harness import VitroTest
from tmux import TerminalTest, process_status, rows

SCRIPT = "#!/bin/sh\n\techo '\x1b[1m é'  \n\n   \n\f# a || b\n"
REPLY = f"Install:\n```\nmake\n```\n\n1. Save:\n\n```sh\n{SCRIPT}```\nDone."
PASTED = "may have been pasted"


class Served(TerminalTest):
    """A server shows what the model was told. `send` types faster than a person can."""

    def serve(self, *flags, **options):
        self.server = ApiServer(self)
        self.launch("--api", self.server.url, *flags, command=(), **options)

    def type_by_hand(self, text):
        """Each key is seen, and then a pause follows, which is what tells typing from a paste."""
        for key in text:
            column = self.state("cursor_x")
            self.type(key)
            self.wait_until(lambda at=column: self.state("cursor_x") != at, "the key's echo")
            time.sleep(0.01)

    def enter(self, text):
        self.type_by_hand(text)
        self.press("Enter")

    def question(self, number):
        self.wait_until(lambda: len(self.server.bodies) >= number, f"request {number}")
        return self.server.bodies[number - 1]["messages"][-1]["content"]


class Mentions(Served):
    def test_only_a_typed_name_of_a_file_attaches_it(self):
        self.write("a b.c", "ONE")
        self.write("s", "SECRET")
        self.serve(ready="text goes")
        self.type_by_hand("(@a\t\x7f), x@s @t ")
        self.paste("@s ")
        self.see("@t @s")
        self.type_by_hand("@")
        self.paste("s")
        self.press("Enter")
        text = r"(@a\ b.c), x@s @t @s @s"
        self.assertEqual(self.question(1), f"a b.c:\n```\nONE\n```\n\n{text}")
        self.see("[a b.c]", "@t is sent as text: there is no", "@s is sent as text: it was not")
        self.press("Up", "Enter")
        self.assertEqual(self.question(2), self.question(1))

    def test_a_file_that_cannot_be_attached_sends_nothing_and_leaves_nothing(self):
        self.write("a", "ONE")
        self.write("b", b"\0")
        self.serve(ready="text goes")
        self.enter("@a @b")
        self.see("not sent")
        self.send("hi")
        self.assertEqual(self.question(1), "hi")

    def test_a_paste_without_brackets_attaches_nothing_unasked(self):
        self.write("s", "SECRET")
        self.serve(ready="text goes")
        self.send("see @s\ry")
        self.see(PASTED, "y/n?")
        self.send("n")
        self.assertEqual([self.question(1), self.question(2)], ["see @s", "y"])


class Shell(Served):
    def test_output_and_status_go_with_the_message_that_waits_for_them(self):
        # The C library keeps the signals after 31 for itself.
        script = r"""read x; printf 'a\033[2J\n'; echo "b$VITRO_API_KEY" >&2; cat go; ls /proc/$$/fd
            exec grep -cE '^Sig[BI].*[1-9a-f].{0,6}$' /proc/self/status"""
        self.write("s", script)
        os.mkfifo(self.folder / "go")
        self.serve(ready="text goes", env={"VITRO_API_KEY": "key", "SHELL": "bash"})
        self.enter("!. ./s")
        self.send("why?")
        self.see("running !.", "1 queued")
        self.write("go", "c\n")
        output = "a␛[2J\nb\nc\n0\n1\n2\n0"
        self.assertEqual(self.question(1), f"$ . ./s (exit status 1):\n```\n{output}\n```\n\nwhy?")
        self.see("a␛[2J", "[exit status 1]")

    def test_ctrl_c_ends_a_command_that_floods_and_ignores_it_and_its_children(self):
        self.write("s", "trap '' INT; sleep 999 & seq 900000; echo $! >pid; wait")
        self.serve(ready="text goes")
        self.enter("!sh s")
        self.send("hi")
        pid = self.folder / "pid"
        child = int(self.wait_until(lambda: pid.exists() and pid.read_text(), "the output's end"))
        self.see("1 queued")
        self.press("C-c", "C-c")
        self.see("900000", "nothing is attached", "not sent, because a !command failed")
        self.wait_until(lambda: process_status(child, "State") in ("", "Z"), "the child's end")
        self.assertEqual(self.server.bodies, [])

    def test_pasted_text_never_runs_even_when_recalled_in_a_later_run(self):
        self.serve(ready="text goes")
        self.paste("!>a")
        self.press("Enter")
        self.assertEqual(self.question(1), "!>a")
        self.type_by_hand("!")
        self.paste(">b")
        self.press("Enter")
        self.see("part of the command was pasted")
        self.close_terminal()
        self.serve(ready="text goes")
        self.press("Up", "Enter")
        self.assertEqual(self.question(1), "!>b")
        self.send(" !>c")
        self.assertEqual(self.question(2), " !>c")
        self.assertFalse(any((self.folder / name).exists() for name in "abc"))

    def test_line_mode_asks_about_a_command_that_came_too_fast(self):
        self.serve("--plain", ready="Ctrl-D quits")
        self.send("!seq 900000")
        self.see(f"{PASTED}. Run it? seq 900000", "y yes, n no")
        self.send("y")
        self.see("Attached to the next message")
        self.send("hi")
        lines = self.question(1).splitlines()
        self.assertEqual((lines[2], lines[-4]), ("1", "900000"))
        self.assertIn("[5.2 MB left out]", lines)


class Selection(Served):
    def two_turns(self, last):
        self.serve(ready="text goes", size=(100, 40))
        self.server.answer = saying("```\nfirst\n```")
        self.send("one")
        self.see("first", "^D quit")
        self.server.answer = last
        self.send("two")
        self.see("second")

    def test_a_queued_command_keeps_its_turn_until_that_is_gone(self):
        os.mkfifo(self.folder / "go")
        answer = saying("```\nsecond\n", "```")
        answer.pieces.insert(1, (self.folder / "go").read_text)
        self.two_turns(answer)
        self.press("C-Up", "C-Up")
        self.type("/write a")
        self.see("turn 1 selected", "model · selected", "/write FILE [N]")
        self.press("Enter", "C-Up", "C-Up")
        self.send("/undo")
        self.press("C-Up")
        self.send("/write b")
        self.see("3 queued")
        self.write("go", "")
        self.see("The last 2 turns are taken back", "was not run: its selected turn")
        self.assertEqual((self.folder / "a").read_text(), "first\n")
        self.assertFalse((self.folder / "b").exists())

    def test_edit_and_retry_branch_at_the_selected_turn(self):
        self.two_turns(saying("second"))
        self.press("C-Up", "C-Up")
        self.send("/edit")
        self.see("> one", "editing an earlier message")
        self.send(" more")
        self.see(rows("one more", "", "model · 2/2", "second"), "^D quit")
        self.send("three")
        self.see(rows("three", "", "model", "second"), "^D quit")
        self.press("C-Up", "C-Up")
        self.send("/retry")
        self.see(rows("one more", "", "model · 3/3", "second"), without=["three"])
        self.assertEqual(len(self.server.bodies[-1]["messages"]), 1)

    def test_write_replaces_a_file_that_was_read_only_after_a_yes(self):
        path = self.write("a", "old")
        path.chmod(0o640)
        self.serve(ready="text goes")
        self.server.answer = saying(REPLY)
        self.send("/read a\rfix it\r/write a\r/write a 1")
        self.see("Replace this file?", "y/n?", "1 queued")
        self.send("n")
        self.see("a is as it was", "y/n?")
        self.assertEqual(path.read_text(), "old")
        self.send("y")
        self.see(re.compile("Wrote code block 1 of turn 1 to a"))
        self.assertEqual((path.read_text(), path.stat().st_mode & 0o777), ("make\n", 0o640))


class Piped(VitroTest):
    def chat(self, lines, *flags):
        self.server = ApiServer(self)
        self.server.answer = saying(REPLY)
        return self.vitro("--api", self.server.url, "--plain", *flags, piped=lines, umask=0o027)

    def test_piped_scripted_and_first_messages_are_only_text(self):
        self.write("s", "SECRET")
        self.chat("!>b\n@s\n/edit @s\n", "-cnv", "-p", "!>a @s")
        self.output("replay", "--api", self.server.url, self.write("x.replay", "!>c\n@s\n"))
        sent = [body["messages"][-1]["content"] for body in self.server.bodies]
        self.assertEqual(sent, ["!>a @s", "!>b", "@s", "@s", "!>c", "@s"])
        self.assertFalse(any((self.folder / name).exists() for name in "abc"))

    def test_write_keeps_each_byte_and_makes_a_new_script_executable(self):
        result = self.chat("hi\n/write my script\n/write 'b 2' 1\n")
        self.assertEqual(result.returncode, 0, result.stderr)
        for name, text, mode in (("my script", SCRIPT, 0o750), ("b 2", "make\n", 0o640)):
            path = self.folder / name
            self.assertEqual((path.read_text(), path.stat().st_mode & 0o777), (text, mode))

    def test_write_refuses_what_it_cannot_do_safely(self):
        old = self.write("old", "kept")
        model = self.tiny_model()
        lines = f"/write a\nhi\n/write old\n/write a 3\n/write no/a\n/write {model}\n"
        errors = self.chat(lines).stderr.splitlines()
        causes = ("no reply", "nobody can be asked", "2 code blocks", "No such", "a model", "5 of")
        for error, cause in zip(errors, causes, strict=True):
            self.assertIn(cause, error)
        self.assertEqual(old.read_text(), "kept")
        self.assertFalse((self.folder / "a").exists())
