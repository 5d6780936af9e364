"""Branches, the full context, the store and vitro chats, through line mode."""

import contextlib
import json
import os
import sqlite3
import subprocess

from api_server import DROP, Answer, ApiServer, delta
from harness import ROOT, VitroTest, limit_file_size, wait_until

RANDOM = ("-s", 7, "-n", 12, "--temp", 5)
VERSION_1 = """{"format": "vitro-chats", "version": 1, "chats": [{"title": "Greeting", "date": 5,
  "updated": 9, "current": 0, "turns": [{"parent": null, "question": "hi", "reply": "Hé",
  "ending": "complete", "tokens": [[1, 0.1, [72, "H", 0.5], [74, "J", 0.25]]]}]}]}"""


class ChatTest(VitroTest):
    def setUp(self):
        super().setUp()
        self.model = self.tiny_model()
        self.store = self.folder / ".local/share/vitro/chats.db"

    def chat(self, lines, *flags, **options):
        return self.vitro("-m", self.model, "-t", 1, "--plain", *flags, piped=lines, **options)

    def saved(self, chat=1):
        return json.loads(self.output("chats", "export", chat, "-o", "json"))["chats"][0]

    def column(self, name, chat=1):
        return [turn[name] for turn in self.saved(chat)["turns"]]

    def sql(self, statement):
        with contextlib.closing(sqlite3.connect(self.store, timeout=60)) as connection:
            return connection.execute(statement).fetchall()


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
        self.assertIn("no longer sees the first", result.stderr)
        self.assertIn(f"the context holds {context}", result.stderr)

    def test_read_attaches_text_and_says_its_cost(self):
        self.write("a b.txt", "\ufeffone\r\n```\r\n")
        result = self.chat('/upload "a b.txt"\n/read /dev/zero\nwhy?\nso\n', *RANDOM)
        attached = "a b.txt:\n````\none\n```\n````\n\n"
        self.assertEqual(self.column("question"), [attached + "why?", "so"])
        self.assertRegex(result.stdout, r"a b.txt \(\d+ tokens\)")
        self.assertIn("not a regular file", result.stderr)

    def test_model_keeps_the_conversation_and_survives_a_bad_name(self):
        self.tiny_model("--say", "Other.", name="other.gguf")
        self.chat("/set parameter num_predict 9\na\n/model ./no.gguf\n/model other.gguf\nb\n")
        self.assertEqual(self.column("parent"), [None, 0])
        self.assertEqual(self.column("reply")[1], "Other.")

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

    def test_a_killed_reply_is_there_as_far_as_it_came(self):
        model = self.tiny_model("--say", "on ", "--loop", "--context", 1 << 18)
        process = self.start("-m", model, "-t", 1, "--plain", stdin=subprocess.PIPE, bufsize=0)
        process.stdin.write(b"hi\n")
        process.stdout.read(1)
        wait_until(lambda: len(self.sql("SELECT 1 FROM pieces")) > 1)
        process.kill()
        self.assertEqual(self.column("ending"), ["unfinished"])
        self.assertRegex(self.column("reply")[0], r"\A(on )+(on?)?\Z")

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

    def assert_goes_on_unsaved(self, cause, **options):
        result = self.chat("a\nb\n", *RANDOM, **options)
        self.assertEqual((result.returncode, result.stderr.count("not being saved")), (0, 1))
        self.assertIn(cause, result.stderr)
        self.assertEqual(result.stdout, self.chat("a\nb\n", *RANDOM, "--no-save").stdout)

    def test_a_home_that_cannot_be_written(self):
        self.assert_goes_on_unsaved("Not a directory", env={"HOME": os.devnull})
        self.assert_goes_on_unsaved("chats.db", preexec_fn=limit_file_size(0))

    def test_a_locked_newer_or_damaged_store_is_left_alone(self):
        self.chat("a\n", *RANDOM)
        with contextlib.closing(sqlite3.connect(self.store)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            self.assert_goes_on_unsaved("locked")
        self.sql("PRAGMA user_version = 2")
        for cause, content in (("newer", self.store.read_bytes()), ("damaged", b"junk" * 999)):
            self.store.write_bytes(content)
            self.assert_goes_on_unsaved(cause)
            self.assert_fails(self.vitro("chats"), cause)
            self.assertEqual(self.store.read_bytes(), content)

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

    def test_a_store_of_the_first_version_opens(self):
        self.store.parent.mkdir(parents=True)
        with contextlib.closing(sqlite3.connect(self.store)) as connection:
            connection.executescript((ROOT / "tests/e2e/chats_version_1.sql").read_text())
        self.assertEqual(self.chat("/set temp\n", "--continue").stdout, "Hé\ntemp 0.25\n")
        self.assertIn("Greeting", self.output("chats", "search", "hi"))

    def test_the_first_version_imports_and_bad_files_are_refused(self):
        for old, new, cause in (
            ('"version": 1', '"version": 2', "newer"),
            ('"parent": null', '"parent": 0', "earlier turn"),
            ("[[1,", "[[2,", "token 1"),
        ):
            self.assert_fails(
                self.vitro("chats", "import", "-", piped=VERSION_1.replace(old, new)), cause
            )
        self.output("chats", "import", self.write("old.json", "\ufeff" + VERSION_1))
        self.assertEqual(self.column("reply"), ["Hé"])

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
            ".config/vitro/config", "\ufeff# mine\r\n\r\ntemp = 0.5 \r\ntop_k 3\r\nplain = true"
        )
        self.assertRegex(self.chat("/set\n", "--top-k", 9).stdout, r"\Atemp 0.5\ntop-k 9\n")

    def test_a_fault_names_its_line(self):
        self.write(".config/vitro/config", "\ntemp = hot\n")
        self.assertRegex(self.chat("").stderr, "vitro/config: line 2: temp: 'hot'")
