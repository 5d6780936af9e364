"""Markdown, thinking, search, branches, the token inspector and the picker, on the full screen."""

import re

from tmux import KERNEL_ROW, TerminalTest, rows

MARKDOWN = """# Title

Some **bold** text.

1. one
2. two

> quoted

| name | n |
|---|--:|
| a | 100 |

```python
return 1
```

```sh
ls  -l

never closed"""

THOUGHTFUL = "<think>\nLet me see.\n</think>\n\nYes."


class Markdown(TerminalTest):
    def test_blocks_streamed_in_pieces_look_as_when_laid_out_whole(self):
        self.chat(say=MARKDOWN, size=(70, 40))
        self.send("hi")
        blocks = rows(
            *("Title", "", "Some bold text.", "", "1. one", "2. two", "", "▎ quoted", ""),
            *("name    n", "────  ───", "a     100", "", "▏ python [1]", "▏ return 1", ""),
            *("▏ sh [2]", "▏ ls  -l", "▏", "▏ never closed"),
        )
        self.see_finished_reply(blocks)
        self.assertRegex(self.screen("-e"), r"(?s)\x1b\[1mbold.*\x1b\[35m(\x1b\[\d+m)*return")
        self.resize(71, 40)
        self.see(blocks, "─" * 71)

    def test_formulas_and_signs_are_shown_as_written(self):
        lines = (
            "2*3*4 = 2**3 + 16",
            r"__init__.py D:\data\_old \(\odd{x}\)",
            "",
            "2. a",
            "5. b",
            "",
        )
        self.chat(say="\n".join((*lines, "- word", "- 5", "+ 3", "```diff", "-old", "+new")))
        self.send("hi")
        self.see_finished_reply(rows(*lines, "• word", "- 5", "+ 3"))
        self.assertRegex(self.screen("-e"), r"(?s)\[31m(\x1b\[\d+m)*-old.*\[32m(\x1b\[\d+m)*\+new")

    def test_one_key_shows_the_bare_text_and_frees_the_mouse(self):
        self.chat(say=MARKDOWN, size=(100, 40))
        self.send("hi")
        self.see_finished_reply("┴")
        self.press("M-v")
        self.see(f"\n{MARKDOWN}\n", without=["│"])
        self.assertEqual(self.state("mouse_any_flag"), "0")
        self.press("M-v")
        self.see("▎ quoted", "┴")
        self.assertEqual(self.state("mouse_any_flag"), "1")

    def test_copy_takes_the_reply_or_a_code_block(self):
        for flags, ready in (((), "context"), (("--plain",), "Ctrl-D quits")):
            with self.subTest(flags):
                self.chat(*flags, say=MARKDOWN, ready=ready)
                self.tmux("set", "-g", "set-clipboard", "on")
                self.send("hi")
                self.see("never closed")
                self.send("/copy")
                self.send("/copy 2")
                self.see("Sent code block 2")
                self.assertEqual(self.tmux("show-buffer", "-b", "buffer0"), MARKDOWN)
                self.assertEqual(self.tmux("show-buffer"), "ls  -l\n\nnever closed\n")
                self.close_terminal()


class Thinking(TerminalTest):
    def test_it_is_dim_while_it_lasts(self):
        self.chat(say="<think>Let me see.")
        self.send("hi")
        self.see_finished_reply(rows("model", "Let me see."))
        self.assertRegex(self.screen("-e"), r"\x1b\[(0;)?2(;\d)?m(\x1b\[\d+m)*Let me")

    def test_it_folds_unfolds_and_hides(self):
        self.chat(say=THOUGHTFUL)
        self.send("hi")
        self.see(rows("model", "thought in 3 words (Alt-H unfolds)", "", "Yes."))
        self.press("M-h")
        self.see(rows("model", "Let me see.", "", "Yes."))
        self.send("/think hide")
        self.see(rows("model", "Yes."))


class Search(TerminalTest):
    def test_it_follows_the_pattern_and_leaves_the_draft(self):
        lines = (f"{'Needle' if number in (7, 40) else 'hay'} {number}." for number in range(90))
        self.chat(say="\n".join(lines))
        self.send("hi")
        self.see_finished_reply("hay 89.")
        self.type("draft\x1bsneedle")
        self.see("find: needle", "Needle 40.")
        self.press("Enter")
        self.see("Needle 7.", without=["Needle 40."])
        self.press("Down")
        self.see("Needle 40.")
        self.type("s")
        self.see("Not found")
        self.press("Escape")
        self.see("> draft", "Needle 40.", "more below")


class Branches(TerminalTest):
    def test_keys_walk_the_latest_fork_or_a_selected_one(self):
        self.chat()
        for line in ("one", "/edit two", "/edit three"):
            self.send(line)
        self.see_finished_reply(rows("three", "", "model · 3/3"))
        self.press("S-Left")
        self.see(rows("two", "", "model · 2/3"))
        self.send("onward")
        self.send("/retry")
        self.see_finished_reply("model · 2/2")
        self.press("C-Up", "C-Up", "S-Left")
        self.see(rows("one", "", "model · selected · 1/3"), without=["onward"])
        self.press("S-Right")
        self.see(rows("two"), "onward")

    def test_marks_tell_what_was_cut_short_and_what_the_model_no_longer_sees(self):
        self.endless_chat("-c", 128, size=(80, 40))
        self.send("first")
        self.see("model · cut short", "filled the context", "128")
        self.send("second")
        self.see(rows("you · out of the context", "first"), rows("you", "second"), "no longer sees")


class Inspector(TerminalTest):
    def test_an_alternative_starts_a_branch(self):
        self.chat(say="abcde\nfg")
        self.press("M-i")
        self.see("no tokens")
        self.send("hi")
        self.see_finished_reply("abc")
        self.press("M-i", "Right")
        token = re.compile(r'token 2/4 · "cd" · [\d.]+% · [\d.]+ ms')
        self.see(rows("abcde↵", "fg"), token, re.compile(r'> 1 +[\d.]+% .*"cd" chosen'))
        self.assertRegex(self.screen("-e"), r"\x1b\[32m(\x1b\[\d+m)*ab")
        self.press("Down", "Enter")
        # The branch is shown before the engine takes it up; only the status says that it has ended.
        self.see(rows("model · 2/2", "ab"), "reused", "^D quit")
        self.press("S-Left")
        self.see(rows("model · 1/2", "abcde", "fg"))


class Picker(TerminalTest):
    def test_it_searches_as_you_type_and_opens_a_chat(self):
        self.chat()
        for line in ("about apples", "and zebras too", "/new", "about pears", "/new"):
            self.send(line)
        self.see("A new conversation", "^D quit", without=["about pears", "queued"])
        self.send("/chats")
        self.see("chats:", "> about pears", "about apples")
        self.type("zebr")
        self.see("> about apples", "zebras", without=["about pears"])
        self.type("x")
        self.see("No chat holds that.")
        self.press("BSpace", "Enter")
        self.see(rows("you", "and zebras too", "", "model", "Hello there."))


class Models(TerminalTest):
    def test_another_model_takes_over_the_title_and_the_monitor(self):
        self.tiny_model("--say", "I am new.", "--type", "Q4_0", "--context", 512, name="other.gguf")
        self.chat()
        self.send("hi")
        self.send("/model ./oth\t")
        self.send("again")
        self.see_finished_reply("Hello there.", "I am new.", "Q4_0", "/512", KERNEL_ROW)


class LineMode(TerminalTest):
    def start_plain(self, **options):
        self.chat("--plain", ready="Ctrl-D quits", **options)

    def test_thinking_can_be_hidden(self):
        self.start_plain(say=THOUGHTFUL)
        self.send("/think hide")
        self.send("hi")
        self.see(rows("> hi", "Yes.", "", ">"))

    def test_search_and_branches_are_told_in_sentences(self):
        self.start_plain()
        for line in ("one", "/edit two", "/find THERE"):
            self.send(line)
        self.see("Branch 2 of 2.", rows("model: Hello there.", "1 line found."))
        self.press("S-Left")
        self.see(rows("> one", "Hello there.", "Branch 1 of 2."))

    def test_doubtful_tokens_are_listed(self):
        self.launch("-m", self.tiny_model(), "--plain", "-n", 2, "-s", 1, ready="Ctrl-D quits")
        self.send("hi")
        self.press("M-i")
        self.see(re.compile(r'Token 2, ".*", [\d.]+%, [\d.]+ ms. Alternatives: 1 "'), "2 of 2")
