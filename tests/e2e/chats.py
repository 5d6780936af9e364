"""What the tests of chats share: line mode on a model of random weights, and the store."""

import contextlib
import json
import sqlite3

from harness import VitroTest

RANDOM = ("-s", 7, "-n", 12, "--temp", 5)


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
