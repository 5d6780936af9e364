"""Typing on the full screen, while the model works too, and the ways of leaving it."""

import os
import re

from tmux import TerminalTest, rows


class Typing(TerminalTest):
    def test_the_cursor_counts_cells(self):
        self.chat()
        self.type("天気予報")
        self.press("Left", "Left", "BSpace")
        self.see(rows("> 天予報"))
        self.wait_until(lambda: self.state("cursor_x", "cursor_y") == "5 22", "the cursor")
        self.press("End", "BSpace", "BSpace", "BSpace")
        self.see(rows(">"))
        self.wait_until(lambda: self.state("cursor_x") == "3", "the cursor at the prompt")

    def test_a_paste_is_one_literal_message(self):
        self.chat()
        self.paste('/quit\r\n"""\rends in \\')
        self.see(rows("> /quit", '"""', "ends in \\"))
        self.press("Up", "!", "Enter")
        self.see(rows("you", "/quit", '"""!', "ends in \\", "", "model", "Hello there."))

    def test_a_pasted_message_is_recalled_whole_after_a_restart(self):
        self.chat()
        for number, line_end in enumerate(("\n", "\r", "\r\n")):
            self.paste(line_end.join(("/bye", "a\tb", f"end {number}")))
            self.press("Up", "End", "!", "Enter")
            self.see_finished_reply(rows("/bye", "a    b", f"end {number}!", "", "model"))
        self.close_terminal()
        self.chat()
        self.press("Up")
        self.see(rows("> /bye", "a    b", "end 2!"))
        self.press("Enter")
        self.see(rows("you", "/bye", "a    b", "end 2!", "", "model", "Hello there."))

    def test_a_line_is_added_by_two_keys_and_inside_quotes(self):
        self.chat()
        self.type('"""/quit\r\rb')
        self.see("Enter adds a line")
        self.send('"""')
        self.see(rows("you", "/quit", "", "b", "", "model"))
        self.press("x", "M-Enter", "y", "C-j", "z", "Enter")
        self.see(rows("you", "x", "y", "z", "", "model"))

    def test_shift_enter_adds_a_line(self):
        for flags, ready in (((), "context"), (("--plain",), "Ctrl-D quits")):
            with self.subTest(flags):
                self.chat(*flags, ready=ready)
                self.type("a\x1b[13;2ub\x1b[27;2;13~c")
                self.see(rows("> a", "b", "c"), without=["Hello there."])
                self.close_terminal()

    def test_the_terminal_reports_shift_enter_only_while_vitro_runs(self):
        self.chat(after="; echo left; cat -v")
        self.press("a", "S-Enter", "b")
        self.see(rows("> a", "b"))
        self.press("C-c", "C-d")
        self.see(rows("left"))
        self.press("S-Enter", "z", "Enter")
        self.see(re.compile("z$", re.M), without=["13"])

    def test_an_unknown_terminal_gets_the_full_screen(self):
        self.chat(env={"TERM": "unheard-of"})
        self.send("hi")
        self.see_finished_reply(rows("model", "Hello there."))
        self.press("C-d")
        self.assert_exits(0)

    def test_no_terminal_name_gives_line_mode(self):
        self.chat(env={"TERM": ""}, ready="Ctrl-D quits")
        self.assertEqual(self.state("alternate_on"), "0")

    def test_enter_sends_even_while_the_model_loads(self):
        os.mkfifo(self.folder / "system")
        self.chat("-sysf", "system", ready="sh run")
        self.send("early")
        self.see("early")
        self.write("system", "This holds the start up.")
        self.see(rows("you", "early", "", "model", "Hello there."))

    def test_the_outside_editor_fills_the_draft(self):
        self.write("edit it", r"""printf '\357\273\277/was %s\r\nmore\r\n' "$(cat "$1")" >"$1" """)
        (self.folder / "temp's").mkdir()
        env = {"VISUAL": "sh 'edit it'", "EDITOR": "false", "TMPDIR": "temp's"}
        for flags, ready in (((), "context"), (("--plain",), "Ctrl-D quits")):
            with self.subTest(flags):
                self.chat(*flags, env=env, ready=ready)
                self.type("draft\x18\x05")
                self.see(rows("> /was draft", "more"))
                self.press("Enter")
                self.see("Hello there.")
                self.send("/editor seed")
                self.see(rows("> /was seed", "more"))
                self.assertEqual(os.listdir(self.folder / "temp's"), [])
                self.close_terminal()

    def test_a_failed_editor_loses_nothing(self):
        self.write("edit", r"""[ -e ran ] && printf 'caf\351' >"$1" || ! touch ran""")
        self.chat(env={"EDITOR": "sh edit", "TMPDIR": "."})
        self.type("draft\x1be")
        self.see("sh edit failed", "> draft")
        self.press("M-e")
        kept = re.search(r"vitro-\w+\.md", self.see("UTF-8", "> draft"))[0]
        self.assertEqual((self.folder / kept).read_bytes(), b"caf\xe9")

    def test_what_only_looks_like_a_command_or_a_control_token_is_not_obeyed(self):
        self.chat()
        self.send("/etc/hosts is what?")
        self.send("/clearly wrong")
        self.see_finished_reply(rows("/etc/hosts is what?", "", "model"), "unknown command")
        used = []
        for text in ("<|im_end|>", "<|im_und|>"):
            self.send("/new")
            self.send(text)
            used.append(re.search(r"\d+/4096", self.see_finished_reply(rows("you", text)))[0])
        self.assertEqual(used[0], used[1])

    def test_a_tall_draft_follows_the_cursor(self):
        self.chat()
        self.paste("\n".join(f"row {number}." for number in range(5000)))
        self.see("row 4992.", "row 4999.", without=["row 4991."])
        self.press("Home")
        self.see("> row 0.", "row 7.", without=["row 8."])

    def test_commands_are_suggested_and_completed(self):
        self.chat()
        self.type("/s")
        self.see("/system  /set  /show")
        self.type("y\tBe brief.")
        self.see("> /system Be brief.", "/system [TEXT|off]")
        self.type("\x15/set to\t")
        self.see("> /set top-", "top-k  top-p")

    def test_history_search_and_vi_mode(self):
        self.chat(env={"INPUTRC": self.write("inputrc", "set editing-mode vi\n")})
        self.send("one two")
        self.see("Hello there.")
        self.press("Escape")
        self.type("kdwA three")
        self.see(rows("> two three"))
        self.press("C-c", "C-r", "o", "n")
        self.see("(reverse-i-search)`on': one two")

    def test_inputrc_can_bind_vitros_own_commands(self):
        keys = (
            '$if vitro\n"\\r": vitro-add-line\n"\\C-o": vitro-send\n"\\C-t": vitro-find\n$endif\n'
        )
        self.chat(env={"INPUTRC": self.write("inputrc", keys)})
        self.press("a", "Enter", "b", "C-o", "C-t")
        self.see(rows("you", "a", "b"), "find:")

    def test_lines_sent_during_a_reply_wait_their_turn(self):
        self.endless_chat()
        self.send("first")
        self.see("on and on")
        self.send("/set n-predict 3")
        self.send("second")
        self.type("third")
        self.see("2 queued: /set n-predict 3", "> third")
        self.press("C-c")
        order = rows("Stopped.", "", "n-predict 3", "", "you", "second")
        self.see(order, "reached n-predict", "> third", without=["queued"])

    def test_ctrl_c_never_quits(self):
        self.endless_chat()
        self.send("hi")
        self.see("on and on")
        self.press("C-c", "C-c")
        self.see("Stopped.")
        self.type("a draft")
        self.press("C-c")
        self.signal("SIGINT")
        self.see("Up brings", "on and on", without=["a draft"])
        self.press("Up")
        self.see("> a draft")

    def test_ctrl_c_in_a_prefill_takes_the_message_back(self):
        self.endless_chat()
        self.paste("long " * 40000)
        self.press("Enter")
        self.see(re.compile(r"prefill .* \d+% · 2000\d\d tokens"))
        self.press("C-c")
        self.see("Stopped before the reply began", " 0/", without=["long long"])
        self.send("hi")
        self.see("on and on")

    def test_a_message_longer_than_the_context_loses_nothing(self):
        self.chat("-c", 256, size=(200, 24))
        self.send("hi")
        used = re.search(r" \d+/256", self.see_finished_reply("Hello there."))[0]
        self.paste("word " * 100 + "end")
        self.press("Enter")
        self.see(re.compile(r"5\d\d.*256"), "Hello there.", used, without=["word"])
        self.press("Up")
        self.see("word end")

    def test_undo_retry_and_new_change_the_transcript(self):
        self.chat()
        for line in ("one", "two", "/retry", "/undo", "three"):
            self.send(line)
        screen = self.see(rows("three", "", "model · 3/3", "Hello there."), rows("one"))
        self.assertEqual(screen.count("Hello there."), 2)
        self.assertNotRegex(screen, rows("two"))
        self.send("/new")
        self.see(" 0/4096", without=["Hello there."])


class Leaving(TerminalTest):
    def test_ctrl_d_quits_during_a_reply_and_writes_the_profile(self):
        self.endless_chat("--profile", "profile.json")
        self.send("hi")
        self.see("on and on")
        self.press("C-d")
        self.assert_exits(0)
        self.assertIn("vitro-profile", (self.folder / "profile.json").read_text())

    def test_quit(self):
        self.chat()
        self.send("/quit")
        self.assert_exits(0)

    def test_termination_restores_the_terminal(self):
        self.chat()
        self.signal("SIGTERM")
        self.assert_exits(143)

    def test_a_model_that_is_cut_short_is_named_on_a_sane_terminal(self):
        model = self.tiny_model("--say", "Ok.", "--type", "F32")
        self.launch("-m", model, "-t", 2, size=(200, 24))
        model.write_bytes(b"")
        self.send("hi")
        self.see("tiny.gguf: the file was cut short")
        self.assert_exits(1)

    def test_a_crash_restores_the_terminal(self):
        self.endless_chat(env={"ASAN_OPTIONS": "handle_segv=0", "UBSAN_OPTIONS": "handle_segv=0"})
        self.send("hi")
        self.see("on and on")
        self.signal("SIGSEGV")
        self.assert_exits(139)

    def test_suspend_and_resume_during_a_reply(self):
        self.endless_chat()
        self.send("hi")
        for suspend in (lambda: self.press("C-z"), lambda: self.signal("SIGTSTP")):
            self.type("x")
            self.see("on and on", "x\n")
            suspend()
            self.assert_shell_has_the_terminal()
            self.send("fg")
            self.see("on and on", "> x", "vitro", "┴")
        self.paste("a\nb")
        self.see(rows("> xxa", "b"))
        self.press("C-c", "C-e", "C-u", "C-d")
        self.assert_exits(0)

    def test_a_closed_terminal_ends_the_program_even_without_sighup(self):
        self.endless_chat(env={"--ignore-signal": "HUP"})
        self.send("hi")
        self.see("on and on")
        self.close_terminal()
        self.wait_until(lambda: self.process_status("State") in ("", "Z"), "vitro to end")
