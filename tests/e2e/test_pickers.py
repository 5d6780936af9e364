"""The pickers of chats and of models, and formulas, on the full screen."""

import contextlib
import json
import sqlite3

from api_server import ApiServer
from tmux import TerminalTest, rows

SMALL = (80, 24)
STORE = ".local/share/vitro/chats.db"


class Chats(TerminalTest):
    def save(self, *questions):
        model = self.tiny_model("--say", "<think>Hm.</think>An **answer**.", name="old.gguf")
        self.output("-m", model, "-t", 1, "--plain", piped="\n/new\n".join(questions) + "\n")

    def titles(self):
        return [chat["title"] for chat in json.loads(self.output("chats", "-o", "json"))]

    def test_preview_and_rename(self):
        self.write("notes.txt", "attached words")
        self.save("apples\n/read notes.txt\nlater \x1b[2J question", "pears")
        self.chat(size=SMALL)
        self.send("/chats")
        self.see("1 of 2", rows("you", "pears", "model"), "An answer.")
        self.press("Down")
        self.see("2 of 2", "later ␛[2J question", without=["attached words"])
        self.press("C-r", "x", "Escape")
        self.see("chats:", "> apples")
        self.press("C-r", "C-u", "Enter")
        self.see("a title cannot be empty")
        self.send("Fruit 天気")
        self.see("> Fruit 天気", "chats:")
        self.assertEqual(self.titles(), ["pears", "Fruit 天気"])
        for size in (130, 30), (12, 4), (40, 20):
            self.resize(*size)
        self.see("> Fruit 天気", "^R rename", "An answer.")

    def test_a_turn_with_only_its_text_is_previewed_without_reasoning(self):
        self.save("pears")
        with contextlib.closing(sqlite3.connect(self.folder / STORE)) as store, store:
            store.execute("UPDATE turns SET messages = NULL")
        self.chat(size=SMALL)
        self.send("/chats")
        self.see("1 of 1", "An answer.", without=["think", "Hm."])

    def test_deleting_the_open_chat_leaves_nothing(self):
        self.save("pears")
        self.chat(size=SMALL)
        self.send("a zebra's secret")
        self.see_finished_reply("Hello there.")
        cache = self.write(".cache/vitro/chats/2.kv", "")
        self.send("/chats")
        self.see("> a zebra's secret (current)")
        self.press("C-d")
        self.see("which is open now")
        self.paste("y")
        self.see("chats:", "> a zebra's secret")
        self.press("DC", "y")
        self.see("Deleted", "> pears")
        stored = (self.folder / ".local/share/vitro").iterdir()
        self.assertNotIn(b"zebra", b"".join(path.read_bytes() for path in stored))
        self.assertFalse(cache.exists())
        self.press("Enter", "Escape")
        self.see("The chat was deleted.", without=["zebra", "pears"])
        self.press("Up", "Up")
        self.send("afresh")
        self.see_finished_reply("Hello there.")
        self.assertEqual(self.titles(), ["afresh", "pears"])

    def test_nothing_changes_under_no_save(self):
        self.save("pears")
        self.chat("--no-save")
        self.send("/chats")
        self.press("C-d", "y")
        self.see("--no-save leaves the saved chats", "> pears")
        self.assertEqual(self.titles(), ["pears"])

    def test_a_chat_that_another_process_deleted(self):
        self.save("apples", "pears")
        self.chat()
        self.send("/chats")
        self.see("> pears")
        self.output("chats", "delete", "pears")
        self.press("C-r", "Enter")
        self.see("this chat has been deleted")
        self.assertEqual(self.titles(), ["apples"])

    def test_rename_from_the_shell(self):
        self.save("apples", "pears")
        self.output("chats", "rename", "apples", "Green", "fruit")
        self.assertEqual(self.titles(), ["pears", "Green fruit"])
        self.assert_fails(self.vitro("chats", "rename", 1), "rename ID TITLE", status=2)
        self.assert_fails(self.vitro("chats", "rename", 1, " "), "cannot be empty")
        self.assert_fails(self.vitro("chats", "rename", 9, "x"), "no saved chat")


class Models(TerminalTest):
    def setUp(self):
        super().setUp()
        other = self.tiny_model("--say", "I am new.", "--type", "Q4_0", name="other.gguf")
        self.write(".config/vitro/config", f"alias fresh = {other}\nalias far = acme/absent\n")

    def test_it_filters_and_loads_only_what_runs(self):
        self.write("broken.gguf", "not a model")
        self.chat(size=SMALL)
        self.send("/model")
        shown = "> tiny.gguf (current)", "fresh = other.gguf", "Enter downloads it", "cannot run"
        screen = self.see(*shown, without=["checking"])
        self.assertEqual(screen.count("other.gguf"), 1)
        self.send("broken")
        self.see("broken.gguf cannot run", "model: broken")
        self.press("C-u")
        self.send("q4_0 FRESH")
        self.see("Model:", "Q4_0")
        self.send("hi")
        self.see_finished_reply("I am new.")

    def test_with_a_server_a_model_on_disk_runs_here(self):
        server = ApiServer(self)
        self.launch("--api", server.url, "-m", "served", ready="F1 help")
        self.send("/model")
        self.see(rows("> served (current)", f"on {server.host}"), "on this machine")
        self.send("fresh")
        self.see("Model:")
        self.send("private")
        self.see_finished_reply("I am new.")
        self.assertEqual(server.bodies, [])


class Formulas(TerminalTest):
    def test_the_screen_has_unicode_and_an_export_the_source(self):
        reply = r"So \(\frac{\pi^2}{6}\) costs $5 or $10."
        self.chat(say=reply)
        self.send("hi")
        self.send("/export out.md")
        self.see("So π²/6 costs $5 or $10.", "Wrote")
        self.assertIn(reply, (self.folder / "out.md").read_text())
