"""The chat in line mode: from a pipe, which also shows what the model was told, and by hand."""

import re
import signal
import subprocess

from harness import VitroTest
from tmux import TerminalTest, rows


class Piped(VitroTest):
    def chat(self, lines, *flags, say="Hello.", **options):
        model = self.tiny_model("--say", say) if say else self.tiny_model()
        return self.vitro("-m", model, "-t", 1, "--plain", *flags, piped=lines, **options)

    def prompt_sizes(self, *lines, flags=()):
        """The tiny model has a token for each byte, so these tell what each prompt held."""
        result = self.chat("".join(f"{line}\n/stats\n" for line in lines), *flags)
        reports = result.stdout.split("Context: ")[1:]
        found = [re.search(r"Last prompt: (\d+)", report) for report in reports]
        return [int(size[1]) if size else None for size in found]

    def test_each_line_is_answered_however_the_file_was_saved(self):
        clean = "one\n\n/system é\ntwo\n"
        saved = ["\ufeff" + clean, clean.replace("\n", "\r\n"), clean.replace("\n", "\r")]
        for lines in [clean, clean.rstrip(), *saved]:
            result = self.chat(lines)
            self.assertEqual((result.returncode, result.stderr), (0, ""))
            self.assertEqual(result.stdout, "Hello.\nSystem prompt: é\nHello.\n")

    def test_no_input_is_no_chat(self):
        result = self.chat("")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))

    def test_a_stray_byte_is_replaced_and_utf16_is_refused(self):
        result = self.chat("/system café\n".encode("latin-1"))
        self.assertEqual(result.stdout, "System prompt: caf\ufffd\n")
        self.assert_fails(result, "U+FFFD", status=0)
        self.assert_fails(self.chat("hi\n".encode("utf-16")), "line 1", "UTF-8")

    def test_undo_retry_and_new_change_what_the_model_is_told(self):
        sizes = self.prompt_sizes("a", "b", "/retry", "/undo", "c", "/new", "d")
        first, second = sizes[:2]
        self.assertGreater(second, first + len("Hello."))
        self.assertEqual(sizes, [first, second, second, None, second, None, first])

    def test_the_system_prompt_outlives_new_until_it_is_removed(self):
        lines = ("a", "/new", "/system 1234", "a", "/new", "/system off", "a")
        sizes = self.prompt_sizes(*lines, flags=("-sys", "1"))
        self.assertEqual(sizes[3], sizes[0] + 3)
        self.assertEqual(sizes[6], self.prompt_sizes("a")[0])

    def test_a_seed_repeats_a_chat_and_retry_takes_the_next(self):
        def replies(lines, seed):
            return self.chat(lines, "-s", seed, "-n", 24, "--temp", 5, say=None).stdout

        self.assertNotEqual(replies("a\n", 7), replies("a\n", 8))
        self.assertEqual(replies("a\n/retry\n", 7), replies("a\n", 7) + replies("a\n", 8))
        self.assertEqual(replies("/set seed 8\na\n", 7), "seed 8\n" + replies("a\n", 8))

    def test_a_refused_line_is_explained_and_the_chat_goes_on(self):
        refused = {
            "/quit now": "takes no argument",
            "/retry": "no reply to retry",
            "/monitor": "line mode",
            "z" * 300: "256",
        }
        result = self.chat("\n".join([*refused, "/etc/hosts is what?"]), "-c", 256)
        causes = [*refused.values(), "4 of 5 input lines failed"]
        for line, cause in zip(result.stderr.splitlines(), causes, strict=True):
            self.assertIn(cause, line)
        self.assertEqual((result.returncode, result.stdout), (1, "Hello.\n"))

    def test_no_question_is_sent_after_a_command_that_it_counted_on_has_failed(self):
        for line, cause in (
            ("/read missing.txt", "missing.txt"),
            ("/set temp hot", "hot"),
            ("/model ./no.gguf", "no.gguf"),
            ("/load 999", "999"),
            ("/branches 9", "no branch 9"),
            ("/raed notes.txt", "unknown command /raed"),
        ):
            result = self.chat(f"a\n{line}\nb\n/retry\n/edit c\n/export -f chat.md\n")
            self.assertEqual((result.returncode, result.stdout.count("Hello.")), (1, 1))
            self.assertIn(cause, result.stderr)
            self.assertEqual(
                re.findall("not sent, .*: (.*)", result.stderr), ["b", "/retry", "/edit c"]
            )
            self.assertIn("Wrote", result.stdout)

    def test_new_ends_the_need_for_a_file_but_not_for_a_setting(self):
        self.assertIn("Hello.", self.chat("/read missing.txt\na\n/new\nb\n").stdout)
        self.assertNotIn("Hello.", self.chat("/read no\n/set temp hot\n/new\nb\n").stdout)

    def test_a_full_context_is_told(self):
        result = self.chat("hi\n/undo\n/set n-predict 1\nhi\n", "-c", 64, say="abcdef " * 60)
        self.assertRegex(result.stderr, "filled the context of 64 tokens.*\n.*reached n-predict")

    def test_help_and_quit(self):
        shown = self.chat("/help\n/quit\nhi\n").stdout
        names = """/help /new /editor /quit /read /write /copy /tools
            /retry /undo /edit /continue /branches /tokens
            /role /system /set /show /model /think /schema /find /chats /load /save /export
            /context /stats /profile /monitor"""
        self.assertRegex(shown, r"\n\nWORK WITH FILES *\n(/.*\n)+@PATH .*\n!COMMAND .*\n\nREDO")
        self.assertEqual(re.findall(r"^/\w+", shown, re.M), names.split())
        self.assertNotIn("Hello.", shown)

    def test_no_escape_code_reaches_a_pipe(self):
        result = self.chat("/system \x1b[2J\nhi\n", say="\x1b]2;x\x07")
        self.assertEqual(result.stdout, "System prompt: ␛[2J\n␛]2;x␇\n")

    def test_a_full_disk_is_an_error(self):
        with open("/dev/full", "wb") as full:
            self.assert_fails(self.chat("hi\n", stdout=full), "No space left")

    def test_sigint_ends_a_chat_that_nobody_types(self):
        model = self.tiny_model("--say", "on ", "--loop", "--context", 1 << 18)
        process = self.start("-m", model, "-t", 1, "--plain", stdin=subprocess.PIPE, bufsize=0)
        process.stdin.write(b"hi\n")
        self.assertEqual(process.stdout.read(1), b"o")
        process.send_signal(signal.SIGINT)
        self.assertEqual(self.finish(process).returncode, 130)


class Typed(TerminalTest):
    def test_editing_pasting_and_leaving(self):
        self.chat("--plain", ready="Ctrl-D quits")
        self.send("helo\x02l")
        self.see(rows("> hello", "Hello there.", "", ">"))
        self.paste("/quit\nnow")
        self.press("Enter")
        self.see(rows("> /quit", "now", "Hello there.", "", ">"))
        self.type("dropped")
        self.press("C-c", "C-d")
        self.assert_exits(0)

    def test_ctrl_c_stops_a_reply_and_keeps_what_was_typed(self):
        self.endless_chat("--plain", ready="Ctrl-D quits")
        self.send("hi")
        self.see("on and on")
        self.send("/set top-k 3")
        self.press("C-z")
        self.assert_shell_has_the_terminal()
        self.send("fg")
        self.wait_until(lambda: self.modes() != self.shell_modes, "vitro to resume")
        self.press("C-c")
        self.see(rows("Stopped.", "", "> /set top-k 3", "top-k 3", ">"))

    def test_the_narrowest_terminal(self):
        self.chat("--plain", ready="Ctrl-D quits")
        self.type("abc")
        for columns in (3, 2, 1):
            self.resize(columns, 24)
            self.type(f"天{columns}")
            self.wait_until(lambda last=str(columns): self.screen().rstrip().endswith(last), "echo")
        self.resize(80, 24)
        self.press("Enter")
        self.see("Hello there.")

    def test_a_dumb_terminal_gets_line_mode(self):
        self.chat(env={"TERM": "dumb"}, ready="Ctrl-D quits")
        self.send("hi")
        self.see(rows("> hi", "Hello there."))

    def test_redirected_output_holds_only_the_replies(self):
        self.chat(after=">replies", ready="Ctrl-D quits")
        self.send("hi")
        self.press("C-d")
        self.assert_exits(0)
        self.assertEqual((self.folder / "replies").read_text(), "Hello there.\n\n")

    def test_a_reader_that_leaves_ends_the_chat(self):
        self.endless_chat(say="on\n", after="| head -1", ready="Ctrl-D quits")
        self.send("hi")
        self.assert_exits(0)
