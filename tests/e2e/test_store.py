"""The store under deletion, search and several vitros at once, and lines that wait in the queue."""

import contextlib
import json
import sqlite3
import threading
import unicodedata

from api_server import DONE, Answer, ApiServer, delta, refusal, saying
from chats import RANDOM, ChatTest, Running
from harness import wait_until
from tmux import TerminalTest


class Deleting(Running):
    def test_no_text_stays_in_the_file_or_its_log_while_another_vitro_has_them_open(self):
        other = self.begin(*RANDOM)
        self.ask(other, b"keepsake")
        self.model = self.tiny_model("--say", "zqanswer")
        lines = "".join(f"zqword{i} " + "zqfill " * (i * 7) + "\n/undo\n" for i in range(30))
        self.chat(f"/system zqsystem\n{lines}/save zqtitle\n/set n-predict 3\nzq\n/continue\n")
        self.assertIn(b"zqword", self.stored_bytes())
        self.output("chats", "delete", 2)
        self.assertNotRegex(self.stored_bytes(), b"zq(word|fill|system|title|ans)|word2")
        self.assertEqual([p.name for p in (self.folder / ".cache/vitro/chats").glob("2.*")], [])
        self.ask(other, b"more")
        self.assertEqual([self.found(w) for w in ("keepsake", "more", "zq")], [[1], [1], []])

    def test_a_reader_that_holds_on_to_the_log_is_reported(self):
        self.chat("a\n", *RANDOM)
        with contextlib.closing(sqlite3.connect(self.store)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM chats").fetchall()
            self.assert_fails(self.vitro("chats", "delete", 1), "traces may stay", "locked")
        self.assertEqual(self.found(""), [])

    def test_an_open_chat_comes_back_only_if_it_goes_on(self):
        process = self.begin(*RANDOM)
        self.ask(process, b"a")
        self.output("chats", "delete", 1)
        self.ask(process, b"/branches")
        self.assertEqual(self.found(""), [])
        self.assertIn("saved again, as chat 2", self.finish(process, b"b\n").stderr)
        self.assertEqual(self.column("question", 2), ["a", "b"])
        self.assertFalse((self.folder / ".cache/vitro/chats/1.kv").exists())


class TwoVitros(Running):
    """`self.stale` has loaded a chat whose only reply was cut short, after four letters."""

    def setUp(self):
        super().setUp()
        self.model = self.tiny_model("--say", "abcdefghijklmnop")
        self.chat("q\n", "-n", 2)
        self.stale = self.begin("--continue")
        self.ask(self.stale, b"")

    def test_the_later_of_two_continuations_becomes_a_branch(self):
        self.chat("/set n-predict 8\n/continue\n", "--continue")
        self.finish(self.stale, b"/continue\n/continue\n")
        self.assertRegex(" ".join(self.column("reply")), r"\Aabcdefghijklmnop abcd\w{8}\Z")
        self.assertEqual(self.column("parent"), [None, None])

    def test_a_reply_does_not_change_under_the_others_question(self):
        self.chat("next\n", "--continue")
        self.finish(self.stale, b"/continue\n")
        self.assertEqual(self.column("reply"), ["abcd", "abcd", "abcdefgh"])
        self.assertEqual(self.column("parent"), [None, 0, None])

    def test_a_question_follows_the_reply_that_its_model_saw(self):
        self.chat("/continue\n", "--continue")
        self.finish(self.stale, b"next\n")
        self.assertEqual(self.column("reply"), ["abcdefgh", "abcd", "abcd"])
        self.assertEqual(self.column("parent"), [None, None, 1])

    def test_title_branch_and_settings_stay_unless_the_other_changes_them(self):
        self.chat("next\n/system Theirs.\n/save Named\n", "--continue")
        theirs = self.saved()
        self.ask(self.stale, b"/export chat.md")
        self.assertEqual(self.saved(), theirs)
        self.ask(self.stale, b"/save Renamed")
        self.assertEqual(self.saved() | {"updated": 0}, theirs | {"title": "Renamed", "updated": 0})
        self.chat("/save Again\n", "--continue")
        self.finish(self.stale, b"mine\n")
        self.assertEqual(self.saved()["title"], "Again")

    def test_a_running_reply_that_another_takes_over_is_kept_too(self):
        running, _ = self.begin_endless_reply()
        wait_until(lambda: self.sql("SELECT 1 FROM pieces"))
        self.model = self.tiny_model("--say", "XYZ", "--loop", "--context", 1 << 18, name="x.gguf")
        self.chat("/continue\n", "--resume", 2, "-n", 2)
        running.terminate()
        self.finish(running)
        replies = self.column("reply", 2)
        self.assertEqual(sorted(reply.strip("on ") != "" for reply in replies), [False, True])


class Search(ChatTest):
    def add(self, *texts, title="-"):
        """A chat for each text, which is its reply."""
        chats = [
            {"title": title, "date": 1, "updated": 1, "turns": [{"question": "-", "reply": text}]}
            for text in texts
        ]
        export = {"format": "vitro-chats", "version": 1, "chats": chats}
        self.output("chats", "import", "-", piped=json.dumps(export))

    def test_words_in_any_script_case_form_and_order(self):
        queries = {
            "Ο ΟΔΥΣΣΕΥΣ γύρισε": ["οδυσσευς", "ΓΎΡΙΣΕ Οδυσσεύς"],
            "Привет, Ёжик": ["ПРИВЕТ", "ежик прив"],
            "İstanbul ILIK ırmak": ["istanbul", "ılık IRMAK"],
            "Việt Nam đẹp": ["ĐẸP VIỆT", "viet dep"],
            "서울에서 여행 계획": ["계획 서울"],
            "私はPythonが好き、東京タワー": ["python 東京", "タワー　好き", "ﾀﾜｰ"],
            "it’s “quoted”": ["IT'S", "It’s", '"quoted",'],
            "don't": ["don’t"],
            "I like C++ and a->b :)": ["c++", "->", ":)", "like C++?"],
            "C# or .NET": ["c#", ".net"],
            "plan c # comment": ["comment"],
            "ภาษาไทยง่าย": ["ไทย"],
            "هذا الكِتَاب": ["كتاب"],
            "भारत एक देश": ["देश भारत"],
            "Straße ﬁne 🎉": ["STRASSE fine", "🎉"],
        }
        self.add(*queries)
        self.add(*(unicodedata.normalize("NFD", text) for text in queries))
        for chat, words in enumerate(queries.values(), 1):
            for query in {unicodedata.normalize(form, w) for w in words for form in ("NFC", "NFD")}:
                self.assertEqual(sorted(self.found(query)), [chat, chat + len(queries)], query)
        for query in "ython", "京東", "python 서울", "c+++", "NOT", "*":
            self.assertEqual(self.found(query), [], query)

    def test_titles(self):
        self.add("text", title="Поездка в Αθήνα")
        for query in "ΑΘΗΝΑ поездка", "ездка":
            self.assertEqual(self.found(query), [1])

    def test_the_excerpt_shows_the_match(self):
        self.add("ß " * 500 + "Москва" + " ü" * 500)
        [chat] = json.loads(self.output("chats", "search", "МОСКВА", "-o", "json"))
        self.assertEqual(chat["excerpt"], "…" + "ß " * 12 + "Москва" + " ü" * 85)


class OnTheScreen(ChatTest, TerminalTest):
    """The server refuses "bad...", and holds its reply to "slow" until `self.go` is set."""

    def open(self, *flags):
        self.server, self.go = ApiServer(self), threading.Event()
        self.addCleanup(self.go.set)
        self.server.answer = self.answer
        self.launch("--api", self.server.url, *flags, command=(), size=(140, 40), ready="F1 help")

    def answer(self, body):
        question = body["messages"][-1]["content"]
        if question == "slow":
            return Answer([delta("Half"), self.go.wait, delta(finish="stop"), DONE])
        return refusal(400, "No way.") if question.startswith("bad") else saying(f"Re {question}.")

    def queue(self, *lines):
        self.send("slow")
        self.see("Half")
        for line in lines:
            self.send(line)
        self.see(f"{len(lines)} queued")

    def test_delete_takes_every_line_of_the_chat_from_the_history(self):
        self.open()
        self.send("/system one")
        self.send("bad one")
        self.see("No way.")
        self.queue("/edit two", "/save three", "/system off", "/new", "queued for the next")
        self.go.set()
        self.see("Re queued for the next.")
        self.send("/stats")
        self.press("C-d")
        self.assert_exits(0)
        self.assertEqual(len(self.history()), 9)
        self.output("chats", "delete", "three")
        self.assertEqual(self.history(), ["queued for the next", "/stats"])

    def test_leaving_runs_or_names_what_is_queued(self):
        for leave, status in (
            (lambda: self.send("/quit"), 0),
            (lambda: self.press("C-d"), 0),
            (lambda: self.signal("SIGTERM"), 143),
        ):
            self.open("--no-save")
            self.queue("/export chat.md", "a question", "/export later.md")
            leave()
            self.assert_exits(status)
            self.see("Wrote", "not run: a question", "not run: /export later.md")
            [exported] = self.folder.glob("*.md")
            self.assertIn("Half", exported.read_text())
            exported.unlink()

    def test_a_queued_command_that_fails_at_the_end_is_an_error(self):
        self.open()
        self.queue("/save Named", "/export missing/chat.md")
        self.send("/quit")
        self.assert_exits(1)
        self.see("missing/chat.md")
        self.assertEqual(self.saved()["title"], "Named")

    def test_a_question_queued_behind_a_failed_read_is_not_sent(self):
        self.open()
        self.queue("/read missing.txt", "about it")
        self.go.set()
        self.see("not sent, because /read failed")
        self.send("typed later")
        self.see("Re typed later.")
        asked = [body["messages"][-1]["content"] for body in self.server.bodies]
        self.assertEqual(asked, ["slow", "typed later"])

    def test_an_unsaved_chat_is_named_after_the_screen_has_closed_and_at_the_next_start(self):
        self.write(self.store, "junk" * 999)
        self.open()
        self.send("hi")
        self.see("Re hi.", "not being saved")
        self.press("C-d")
        self.assert_exits(1)
        self.see("1 chat could not be saved")
        self.open()
        self.see("An earlier chat could not be saved")
