"""What the full screen shows: the transcript, at any size and on any terminal."""

import re

from api_server import ApiServer
from tmux import KERNEL_ROW, TerminalTest, rows

COLOUR = re.compile(r"\x1b\[(\d+;)*3[0-8][;m]")
NUMBERED_LINES = "\n".join(f"line {number}." for number in range(1, 61))


class Transcript(TerminalTest):
    def test_a_reply_wraps_at_spaces_and_reflows(self):
        self.chat(say="The quick brown fox jumps over the lazy dog.", size=(60, 24))
        self.send("hi")
        self.see(rows("you", "hi", "", "model", "The quick brown fox jumps over the lazy dog."))
        self.resize(22, 24)
        self.see(rows("The quick brown fox", "jumps over the lazy", "dog."))

    def test_wide_characters_are_each_shown_once(self):
        text = "".join(chr(0x4E00 + i) for i in range(60))
        self.chat(say=text, size=(40, 24))
        self.send("hi")
        self.see(rows(text[:19], text[19:38], text[38:57], text[57:]))
        self.resize(41, 24)
        self.see(rows(text[:19], text[19:38], text[38:57], text[57:]), "─" * 41)
        self.resize(43, 24)
        self.see(rows(text[:20], text[20:40], text[40:]))

    def test_emoji_and_joiners_leave_the_monitors_edge_straight(self):
        persian, sinhala = "\u0645\u06cc\u200c\u0631\u0648\u0645", "\u0dc1\u0dca\u200d\u0dbb\u0dd3"
        jamo = "\u1112\u1161\u11ab\u1100\u1173\u11af"
        lines = ["😀 ❤\ufe0f 👍🏽 e\u0301 end", "👩\u200d🚀", persian, sinhala, jamo]
        self.chat(say="\n".join(lines))
        self.send("hi")
        self.see_finished_reply("😀 ❤ 👍 e\u0301 end", *lines[1:4], "한글")
        # Only tmux knows the widths that it gave, so its cursor is asked for the column.
        self.tmux("set", "-g", "mode-keys", "vi")
        self.tmux("copy-mode")
        self.tmux("send-keys", "-X", "top-line")
        for _ in range(15):
            self.tmux("send-keys", "-X", "search-forward", "│")
            self.assertEqual(self.state("copy_cursor_x"), "51")

    def test_an_emoji_comes_in_pieces_or_stops_after_two_bytes(self):
        self.chat(say="😀")
        self.send("hi")
        self.send("/set n-predict 1")
        self.send("again")
        self.see(rows("model", "😀"), re.compile("cut short.*\n \ufffd+…"))

    def test_escape_codes_are_shown_and_never_obeyed(self):
        self.chat(say="a\x1b[2Jb\x1b]2;owned\x07c\x9bd", size=(80, 24))
        self.paste("x\x1b]2;owned\x07y")
        self.press("Enter")
        self.see("x␛]2;owned␇y", "a␛[2Jb␛]2;owned␇c\ufffdd")
        self.write("file\x1b]2;owned\x07", "")
        self.write("file.txt", "p\x1b]2;owned\x07q\x1b[2J")
        self.type("/read fi\t")
        self.see("]2;owned", "file.txt")
        self.send(".\t")
        self.send("what is in it?")
        self.see_finished_reply("[file.txt]", "what is in it?", "x␛]2;owned␇y")
        self.assertNotEqual(self.state("pane_title"), "owned")

    def test_scrolling_by_key_and_wheel(self):
        self.chat(say=NUMBERED_LINES)
        self.send("hi")
        self.see_finished_reply("line 60.")
        self.type("\x1b[<64;5;5M")
        self.see("line 57.", "3 more below", without=["line 58."])
        self.press("PageUp")
        self.see("line 39.", without=["line 40."])
        self.press("C-Home")
        self.see(rows("you", "hi"))
        self.send("again")
        self.see("line 60.", without=["more below"])

    def test_any_size_keeps_the_reply_and_the_draft(self):
        self.endless_chat(size=(120, 30))
        self.send("hi")
        self.type("my draft")
        self.see("DECODE", "> my draft")
        for size, shown in [((40, 12), "> my draft"), ((10, 4), "draft"), ((1, 1), "")]:
            self.resize(*size)
            self.see(shown, without=["│"])
        self.resize(120, 30)
        self.see("on and on " * 6, "> my draft", "┴", "^C stop")

    def test_help_comes_and_goes(self):
        self.chat(size=(80, 24))
        self.press("F1")
        self.see("/help", "Ctrl-C", "WORK WITH FILES", "PageDown shows more")
        self.press("C-End")
        self.see("WATCH THE ENGINE", "F3", without=["/new", "shows more"])
        self.press("Escape")
        self.see("Type a message", without=["WATCH"])
        self.send("/help")
        self.see("/new")
        self.type("typed")
        self.see("> typed", without=["/new"])


class Welcome(TerminalTest):
    def test_only_the_default_model_suggests_stronger_ones(self):
        cache = ".cache/huggingface/hub/models--ibm-granite--granite-4.0-350m"
        self.write(f"{cache}/refs/main", "0" * 40)
        (self.folder / cache / "snapshots").mkdir()
        self.tiny_model("--checkpoint", name=f"{cache}/snapshots/{'0' * 40}")
        self.launch(size=(80, 24))
        self.see("Type a message", "attach a command's output", "vitro models --suggest")
        self.resize(35, 24)
        self.see("Type a message", "!git diff", without=["--suggest", "attach"])

    def test_a_chosen_model_gets_no_advice(self):
        self.chat()
        self.see("Type a message", without=["--suggest"])


class Environment(TerminalTest):
    def test_a_server_is_named_and_its_context_is_unknown(self):
        server = ApiServer(self)
        self.launch("--api", server.url, size=(120, 24))
        self.send("hi")
        self.see_finished_reply("Hello there.", "text goes to 127.0.0.1", re.compile(r"\d/\?"))

    def test_colour_is_on_by_default(self):
        self.chat()
        self.assertRegex(self.screen("-e"), COLOUR)

    def test_no_color_and_the_c_locale_give_plain_ascii(self):
        self.chat(env={"NO_COLOR": 1, "LC_ALL": "C"})
        self.send("hi")
        self.assertTrue(self.see("Hello there.", KERNEL_ROW).isascii())
        self.assertNotRegex(self.screen("-e"), COLOUR)
        self.type("天気予報")
        self.press("BSpace")
        self.see(rows("> 天気予"))

    def test_stale_size_variables_do_not_freeze_the_screen(self):
        self.chat(env={"LINES": 10, "COLUMNS": 40})
        self.see("┴")
        self.resize(60, 20)
        self.see(re.compile("^─{60}$", re.M), without=["┴"])
