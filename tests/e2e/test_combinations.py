"""Where the chat's features meet: files, roles, the selected turn, the queue and single answers."""

import json
import os

from api_server import ApiServer, listing
from chats import ChatTest
from tmux import TerminalTest, rows

OTTERS = "Otters hold hands while they sleep."


def filler(lines):
    return "".join(f"Line {number} says little.\n\n" for number in range(lines))


class InLineMode(ChatTest):
    def setUp(self):
        super().setUp()
        self.server = ApiServer(self)
        self.write(".config/vitro/roles/poet.txt", "---\ntemp = 1.5\nstop = END\n---\nRhyme.")
        self.write(".config/vitro/roles/terse.txt", "---\ntop-p = 0.5\n---\nTerse.")

    def ask(self, *flags, piped=""):
        result = self.vitro("--api", self.server.url, *flags, piped=piped)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def question(self):
        return self.server.bodies[-1]["messages"][-1]["content"]

    def settings(self):
        body = self.server.bodies[-1]
        system = "".join(item["content"] for item in body["messages"] if item["role"] == "system")
        return system, body.get("temperature"), body.get("top_p"), body.get("stop")

    def test_files_that_do_not_fit_beside_the_message_are_searched(self):
        self.server.models = listing("served", max_model_len=4096)
        zoo = self.write("zoo.md", f"{filler(350)}{OTTERS}\n").read_text().strip()
        log = "quiet " * 1000
        self.ask("-f", "zoo.md", "-p", "otters?")
        self.assertIn(zoo, self.question())
        for flags, piped in (
            (("-f", "zoo.md", "-p", "otters?"), log),
            (("--plain",), f"/read zoo.md\notters? {log}\n"),
        ):
            self.assertIn("do not fit beside the message", self.ask(*flags, piped=piped).stderr)
            self.assertIn(OTTERS, self.question())
            self.assertIn(log.strip(), self.question())
            self.assertLess(len(self.question()), 3 * 3500)

    def test_a_small_file_stays_whole_beside_a_long_message(self):
        self.server.models = listing("served", max_model_len=4096)
        self.write("note", OTTERS)
        self.ask("-f", "note", "-p", "otters?", piped="quiet " * 1850)
        self.assertTrue(self.question().startswith(f"note:\n```\n{OTTERS}"))

    def test_a_single_answer_suggests_no_slash_command(self):
        self.write("d/zoo.md", f"{filler(1200)}{OTTERS}\n")
        self.ask("-f", "d", "-p", "little", "--save")
        self.assertIn("searches d/.\n", self.ask("--continue", "-p", "otters?").stderr)
        self.assertIn(OTTERS, self.question())
        self.output("chats", "import", "-", piped=self.output("chats", "export", 1, "-o", "json"))
        self.assertIn("-f attaches them", self.ask("--resume", 2, "-p", "hi").stderr)

    def test_the_role_flag_replaces_a_resumed_chats_role(self):
        own = ("Own.", 0.25, 0.75, None)
        self.ask("--plain", "-sys", "Own.", piped="/set temp .25\n/set top-p .75\n/role poet\na\n")
        self.ask("--continue", "--role", "terse", "-p", "b")
        self.assertEqual(self.settings(), ("Terse.", 0.25, 0.5, None))
        self.ask("--continue", "--plain", piped="/role off\nc\n/role poet\nd\n")
        self.assertEqual(self.server.bodies[-2]["top_p"], 0.75)
        self.ask("--continue", "--role", "off", "-p", "e")
        self.assertEqual(self.settings(), own)

    def test_a_loaded_chat_gets_nothing_of_the_runs_role(self):
        self.ask("--save", "-p", "a")
        self.ask("--plain", "--role", "poet", piped="/load 1\nb\n")
        self.assertEqual(self.settings(), ("", None, None, None))
        self.write(".config/vitro/config", "role = poet\n")
        self.ask("--continue", "-p", "c")
        self.assertEqual(self.settings(), ("", None, None, None))


class OnTheScreen(TerminalTest):
    def serve(self, *flags):
        self.server = ApiServer(self)
        self.launch("--api", self.server.url, *flags, command=(), ready="text goes", size=(100, 50))

    def answered(self, number):
        self.wait_until(lambda: len(self.server.bodies) == number, f"request {number}")
        self.see("^D quit")
        return [message["content"] for message in self.server.bodies[-1]["messages"]]

    def test_retry_and_edit_of_a_selected_turn_that_searched_a_folder(self):
        self.write("d/zoo.md", f"{filler(700)}{OTTERS}\n")
        self.write("d/sea.md", f"{filler(700)}Whales sing.\n")
        self.serve()
        self.send("otters in @d")
        self.see("Attach it?", "y/n?")
        self.send("y")
        [first] = self.answered(1)
        self.assertIn(OTTERS, first)
        for number, command in (2, "/retry"), (4, "/edit whales"):
            self.send("more")
            self.answered(number)
            self.press("C-Up", "C-Up")
            self.send(command)
            [again] = self.answered(number + 1)
            self.assertEqual(again == first, command == "/retry")
        self.assertRegex(again, r"(?s)^These passages.*Whales sing.*whales$")
        self.assertEqual(again.count("These passages"), 1)

    def test_the_open_chat_is_deleted_only_once_nothing_waits(self):
        os.mkfifo(self.folder / "go")
        self.serve("--role", "tutor")
        self.send("zebra")
        system = self.answered(1)[0]
        self.send("!cat go")
        self.see("Run it?", "y/n?")
        self.send("y")
        self.see(without=["Run it?"])
        self.send("queued\r/chats")
        self.see("> zebra (current)")
        self.press("C-d", "y")
        self.see("a command is running")
        self.write("go", "")
        self.wait_until(lambda: len(self.server.bodies) == 2, "the queued message")
        self.press("Escape")
        self.see(rows("you", "queued"), "^D quit")
        self.press("C-Up", "C-Up")
        self.send("/chats")
        self.see("> zebra (current)")
        self.press("C-d", "y")
        self.see("Deleted")
        self.press("Escape")
        self.see("The chat was deleted.", without=["selected"])
        self.send("/retry\rafresh")
        self.assertEqual(self.answered(3), [system, "afresh"])

    def test_a_queued_change_of_branch_runs_at_exit(self):
        self.endless_chat()
        self.send("one")
        self.see("on and on")
        self.press("C-c")
        self.see("Stopped.")
        self.send("/retry")
        self.see("on and on", without=["Stopped."])
        self.send("/branches 1")
        self.see("1 queued")
        self.send("/quit")
        self.assert_exits(0)
        [saved] = json.loads(self.output("chats", "export", 1, "-o", "json"))["chats"]
        self.assertEqual((len(saved["turns"]), saved["current"]), (2, 0))
