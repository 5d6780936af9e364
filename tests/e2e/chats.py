"""What the tests of chats share: line mode on a model of random weights, and the store."""

import contextlib
import json
import sqlite3
import subprocess

from harness import VitroTest, read_until

RANDOM = ("-s", 7, "-n", 12, "--temp", 5)


class ChatTest(VitroTest):
    def setUp(self):
        super().setUp()
        self.model = self.tiny_model()
        self.store = self.folder / ".local/share/vitro/chats.db"
        self.env["TMPDIR"] = str(self.folder)  # where a chat that cannot be saved is rescued

    def chat(self, lines, *flags, **options):
        return self.vitro("-m", self.model, "-t", 1, "--plain", *flags, piped=lines, **options)

    def saved(self, chat=1):
        return json.loads(self.output("chats", "export", chat, "-o", "json"))["chats"][0]

    def column(self, name, chat=1):
        return [turn[name] for turn in self.saved(chat)["turns"]]

    def sql(self, statement):
        with contextlib.closing(sqlite3.connect(self.store, timeout=60)) as connection:
            return connection.execute(statement).fetchall()

    def found(self, words, **options):
        listed = self.output("chats", "search", "-o", "json", "--", words, **options)
        return [chat["id"] for chat in json.loads(listed)]

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.store.parent.iterdir())

    def history(self):
        return [text for (text,) in self.sql("SELECT text FROM history ORDER BY id")]


class Running(ChatTest):
    def begin(self, *flags, **options):
        flags = "-m", self.model, "-t", 1, "--plain", *flags
        return self.start(*flags, stdin=subprocess.PIPE, bufsize=0, **options)

    def begin_endless_reply(self, say="on ", **options):
        self.model = self.tiny_model("--say", say, "--loop", "--context", 1 << 18)
        process = self.begin(**options)
        process.stdin.write(b"hi\n")
        return process, read_until(process.stdout, rb"(?s).{9}").decode()

    def ask(self, process, line):
        process.stdin.write(line + b"\n/system\n")
        read_until(process.stdout, b"No system prompt")
