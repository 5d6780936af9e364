"""Branches, the full context, the store and vitro chats, through line mode."""

import json

from api_server import DROP, Answer, ApiServer, delta
from chats import RANDOM, ChatTest

VERSION_1 = """{"format": "vitro-chats", "version": 1, "chats": [{"title": "Greeting", "date": 5,
  "updated": 9, "current": 0, "turns": [{"parent": null, "question": "hi", "reply": "Hé",
  "ending": "complete", "tokens": [[1, 0.1, [72, "H", 0.5], [74, "J", 0.25]]]}]}]}"""


class Branches(ChatTest):
    def test_retry_edit_and_undo_lose_nothing(self):
        result = self.chat("a\nb\n/regen\n/edit c\n/undo\n/branches 1\nd\n/branches\n", *RANDOM)
        self.assertEqual(self.column("question"), list("abbcd"))
        self.assertEqual(self.column("parent"), [None, 0, 0, 0, 1])
        self.assertIn("* 3  turn 3: d", result.stdout)

    def test_continue_gives_the_uncut_reply_even_after_a_restart(self):
        self.chat("a\n", *RANDOM)
        self.chat("a\n/continue\n", *RANDOM, "-n", 4)
        self.chat("/continue\n", "--continue")
        self.assertEqual(self.column("reply", 2), self.column("reply", 1))

    def test_an_alternative_starts_a_branch(self):
        self.chat("a\n/tokens 3 2\n", *RANDOM)
        first, second = self.column("tokens")
        self.assertEqual([t[2] for t in second[:3]], [first[0][2], first[1][2], first[2][4]])

    def test_a_full_context_drops_turns_even_in_the_middle_of_a_reply(self):
        said = "abcdefghijklmnopqrstuvwxyz"
        self.model = self.tiny_model("--say", said)
        self.chat("hi\nhi\n", "-sys", "S")
        context = self.column("context_used")[1] - 10
        result = self.chat("hi\n" * 8 + "z" * 300 + "\nhi\n", "-c", context, "-sys", "S")
        self.assertEqual(self.column("reply", 2), [said] * 9)
        self.assertEqual(self.column("forgotten", 2), list(range(9)))
        self.assertEqual(result.stdout, f"{said}\n" * 9)
        self.assertIn("no longer sees the", result.stderr)
        self.assertIn(f"the context holds {context}", result.stderr)

    def test_read_attaches_text_and_says_its_cost(self):
        self.write("a b.txt", "\ufeffone\r\n```\r\n")
        result = self.chat('/upload "a b.txt"\nwhy?\nso\n/read /dev/zero\n', *RANDOM)
        attached = "a b.txt:\n````\none\n```\n````\n\n"
        self.assertEqual(self.column("question"), [attached + "why?", "so"])
        self.assertRegex(result.stdout, r"a b.txt \(\d+ tokens\)")
        self.assertIn("not a regular file", result.stderr)

    def test_model_keeps_the_conversation_and_survives_a_bad_name(self):
        self.tiny_model("--say", "Other.", name="other.gguf")
        self.chat("/set parameter num_predict 9\na\n/model other.gguf\nb\n/model ./no.gguf\n")
        self.assertRegex(self.saved()["settings"]["model"], "other.gguf$")
        self.assertEqual(self.column("parent"), [None, 0])
        self.assertEqual(self.column("reply")[1], "Other.")

    def test_another_model_sees_the_whole_chat_and_is_resumed_with_it(self):
        self.tiny_model("--say", "One.", name="one.gguf")
        self.chat("a\n/model tiny.gguf\nb\n", "-m", "one.gguf", *RANDOM)
        self.output("--plain", "--continue", "-t", 1, piped="/undo\n/set seed 8\nb\n")
        one, switched, resumed = self.saved()["turns"]
        self.assertGreater(switched["context_used"], one["context_used"] + 12)
        self.assertEqual(switched["reply"], resumed["reply"])

    def test_another_model_continues_a_reply_from_its_text(self):
        self.tiny_model("--say", "abcdefgh", name="one.gguf")
        self.chat("a\n/model tiny.gguf\n/continue\n", "-m", "one.gguf", *RANDOM, "-n", 2)
        self.assertEqual([token[2][0] for token in self.column("tokens")[0][:4]], list(b"abcd"))

    def test_load_brings_back_another_model_and_a_missing_one_changes_nothing(self):
        other = self.tiny_model("--say", "Other.", name="other.gguf")
        self.chat("a\n", "-m", other)
        self.assertEqual(self.chat("/load 1\nb\n").stdout, "Other.\nOther.\n")
        other.unlink()
        self.assertIn("needs its model", self.chat("c\n/load 1\n/save Mine\n", *RANDOM).stderr)
        self.assertEqual(self.column("question", "Mine"), ["c"])

    def test_export_f_alone_names_the_file_after_the_time(self):
        self.chat("a\n/export -f\n", *RANDOM)
        self.assertEqual(len(list(self.folder.glob("chat-*.md"))), 1)

    def test_an_exported_script_gives_the_same_replies(self):
        self.chat("a\n/retry\n/system S\nb\n/tokens 2 2\n/export x.replay\n", *RANDOM)
        self.chat((self.folder / "x.replay").read_text().split("\n", 2)[2])
        self.assertEqual(self.column("reply", 2), self.column("reply", 1)[1:])


class Store(ChatTest):
    def test_resuming_brings_back_model_and_settings_with_or_without_the_cache(self):
        self.chat("a" * 300 + "\nb\n", *RANDOM, "-sys", "S")
        for chat, cache in ((2, 100), (3, 0)):
            self.chat("a" * 300 + "\n", *RANDOM, "-sys", "S", "--saved-caches", cache)
            self.output("--plain", "-t", 1, "--resume", chat, "--saved-caches", cache, piped="b\n")
            self.assertEqual(self.column("reply", chat), self.column("reply", 1))
            self.assertEqual((self.folder / f".cache/vitro/chats/{chat}.kv").exists(), cache > 0)
        self.assertEqual(self.store.stat().st_mode & 0o777, 0o600)

    def test_two_vitros_share_a_new_store(self):
        flags = ("-m", self.model, "-t", 1, "--plain", "-n", 2)
        lines = self.write("lines", "q\n" * 15)
        both = [self.start(*flags, stdin=self.enterContext(lines.open())) for _ in range(2)]
        for process in both:
            self.assertNotIn("not being saved", self.finish(process).stderr)
        self.assertEqual([len(self.column("reply", chat)) for chat in (1, 2)], [15, 15])

    def test_no_save_writes_nothing(self):
        self.chat("a\n", *RANDOM, "--no-save")
        self.assertEqual([p for p in self.folder.rglob("*") if "chats" in p.name], [])

    def test_search_export_import_and_delete(self):
        self.chat("x\nCafé crème\n/retry\n/save Drinks\n/new\n今日の天気予報\n", *RANDOM)
        for words, found in (("creme caf", [1]), ("drink", [1]), ("天気", [2]), ('"NOT (', [])):
            listed = json.loads(self.output("chats", "search", words, "-o", "json"))
            self.assertEqual([chat["id"] for chat in listed], found)
        self.assertIn("## You\n\nCafé crème\n", self.output("chats", "export", "drinks"))
        self.output("chats", "import", "-", piped=self.output("chats", "export", 1, "-o", "json"))
        self.assertEqual(self.saved(3), self.saved(1))
        self.assert_fails(self.vitro("chats", "delete", 1, 9), "'9'")
        self.output("chats", "delete", 1, 3)
        self.assertRegex(self.output("chats"), r"\A +2  今日.*\n\Z")
        self.assertFalse((self.folder / ".cache/vitro/chats/1.kv").exists())

    def test_a_spare_export_imports_and_bad_files_are_refused(self):
        for old, new, cause in (
            ('"version": 1', '"version": 3', "newer"),
            ('"parent": null', '"parent": 0', "earlier turn"),
            ("[[1,", "[[2,", "token 1"),
            ('"hi"', '" "', "is empty"),
            ('"date"', '"settings": 1, "date"', "must be an object"),
        ):
            self.assert_fails(
                self.vitro("chats", "import", "-", piped=VERSION_1.replace(old, new)), cause
            )
        self.output("chats", "import", self.write("old.json", "\ufeff" + VERSION_1))
        self.assertEqual(self.column("reply"), ["Hé"])

    def test_an_export_holds_no_control_that_a_terminal_would_obey(self):
        self.chat("a\x9b\x7f\xa0\x1b\n", *RANDOM)
        self.assertNotRegex(self.output("chats", "export", 1, "-o", "json"), "[\x9b\x7f\x1b]")
        self.assertEqual(self.column("question"), ["a\x9b\x7f\xa0\x1b"])

    def test_exported_markdown_holds_none_either(self):
        self.model = self.tiny_model("--say", "\x1b]0;title\x07")
        self.chat("/system \x1b[1m\na\x9b\n/export chat.md\n")
        exported = (self.folder / "chat.md").read_text()
        self.assertIn("␛]0;title␇", exported)
        self.assertNotRegex(exported, "[\x07\x1b\x9b]")
        self.assertEqual(exported, self.output("chats", "export", 1))

    def test_ids_outside_the_vocabulary_do_no_harm(self):
        self.chat("a\n", *RANDOM)
        exported = json.loads(self.output("chats", "export", 1, "-o", "json"))
        exported["chats"][0]["turns"][0]["tokens"][0][2][0] = 1 << 30
        self.output("chats", "import", "-", piped=json.dumps(exported))
        self.assertEqual(self.chat("/continue\n", "--resume", 2).returncode, 1)
        self.assertEqual(self.column("reply", 2), self.column("reply", 1))

    def test_a_chat_from_a_server_keeps_no_key_and_does_not_go_back_unasked(self):
        server = ApiServer(self)
        server.answer = Answer([delta("Half"), DROP])
        self.vitro("--api", server.url, "--plain", piped="a\n", env={"VITRO_API_KEY": "sk-secret"})
        self.assertEqual((self.column("reply"), self.column("ending")), (["Half"], ["failed"]))
        self.assertNotIn(b"sk-secret", self.store.read_bytes())
        asked = len(server.requests)
        result = self.chat("/continue\n", "--continue", *RANDOM)
        self.assertIn("Only --api sends it", result.stderr)
        self.assertRegex(self.column("reply")[0], r"(?s)\AHalf.")
        self.assertEqual(len(server.requests), asked)


class Config(ChatTest):
    def test_flags_win_however_the_file_was_saved(self):
        self.write(
            ".config/vitro/config", "\ufeff# mine\r\n\r\ntemp = 0.5 \r\ntop_k 3\r\nplain = True"
        )
        self.assertRegex(self.chat("/set\n", "--top-k", 9).stdout, r"\Atemp 0.5\ntop-k 9\n")

    def test_a_fault_names_its_line(self):
        self.write(".config/vitro/config", "\ntemp = hot\n")
        self.assertRegex(self.chat("").stderr, "vitro/config: line 2: temp: 'hot'")

    def test_a_flag_of_either_kind_beats_a_system_prompt_of_either_kind(self):
        self.write("mine", "mine\n")
        self.write("flag", "flag\n")
        for line in "system-prompt = mine", "system-prompt-file = ~/mine":
            self.write(".config/vitro/config", line)
            for flags, shown in (
                ((), "System prompt: mine\n"),
                (("-sys", "flag"), "System prompt: flag\n"),
                (("-sysf", "flag"), "System prompt: flag\n"),
                (("-sys", ""), "No system prompt is set.\n"),
            ):
                self.assertEqual(self.chat("/system\n", *flags).stdout, shown)
            self.output("-m", self.model, "-no-cnv", "-p", "a", "-n", 1)

    def test_a_saved_system_prompt_beats_the_file_and_yields_to_a_flag(self):
        self.chat("a\n", *RANDOM, "-sys", "saved")
        self.write(".config/vitro/config", "system-prompt = mine")
        self.write("flag", "flag\n")
        for flags, shown in ((), "saved"), (("-sysf", "flag"), "flag"), (("-sys", "text"), "text"):
            result = self.chat("/system\n", "--continue", "--no-save", *flags)
            self.assertIn(f"System prompt: {shown}\n", result.stdout)

    def test_what_suits_the_configured_model_does_not_follow_another(self):
        for lines in "quant = Q4_0", "model = a/b\nchat-template-file = no\nmodel-draft = ./no":
            self.write(".config/vitro/config", lines)
            self.assertEqual(self.chat("").returncode, 0)
        server = ApiServer(self)
        self.output("--api", server.url, "-p", "hi")
        self.assertNotIn("a/b", str(server.requests))


class Limits(ChatTest):
    def test_the_files_of_a_message_are_limited_together(self):
        self.write("half", "z" * 4_100_000)
        flags = "--api", ApiServer(self).url, "--plain"
        for lines in "/read half half\n", "/read half\n/read half\n":
            shown = self.output(*flags, piped=lines)
            self.assertRegex(shown, r"message: half \(\d+ bytes.*\nToo large to attach whole: half")
