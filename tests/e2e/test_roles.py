"""/role and --role: a system prompt and settings by name."""

import re

from api_server import ApiServer
from harness import ROOT, VitroTest

POET = "---\nversion = 1\n# a comment\ntemperature: 1.5\nstop = END\n---\n\nRhyme.\n"


class Roles(VitroTest):
    def setUp(self):
        super().setUp()
        self.server = ApiServer(self)
        self.role("poet.md", POET)

    def role(self, name, text):
        self.write(f".config/vitro/roles/{name}", text)

    def chat(self, lines, *flags):
        return self.output("--api", self.server.url, "--plain", *flags, piped=lines)

    def take_requests(self):
        """The system prompt, temperature and stop strings of each."""
        seen = [
            (
                "".join(item["content"] for item in body["messages"] if item["role"] == "system"),
                body.get("temperature"),
                body.get("stop"),
            )
            for body in self.server.bodies
        ]
        self.server.requests.clear()
        return seen

    def test_each_role_is_listed_and_the_users_wins(self):
        self.role("tutor.txt", "\ufeffMine.\r\n")
        listed = dict(re.findall(r"(?m)^[* ] (\w+) +(.*)", self.chat("/role\n")))
        shipped = [path.stem for path in ROOT.glob("prompts/system/*.txt")]
        self.assertEqual(list(listed), sorted([*shipped, "poet"]))
        self.assertEqual(listed["tutor"], "Mine.")
        self.chat("".join(f"/role {name}\n" for name in shipped))

    def test_another_role_undoes_the_former_also_after_a_resume_and_in_an_export(self):
        self.role("terse.txt", "Terse.")
        self.chat("/role poet\na\n/role terse\nb\n/set temp 0.25\n/role poet\nc\n", "-sys", "Own.")
        self.chat("d\n/role off\ne\n/export chat.replay\n", "--continue")
        poet = ("Rhyme.", 1.5, ["END"])
        expected = [poet, ("Terse.", None, None), poet, poet, ("Own.", 0.25, None)]
        self.assertEqual(self.take_requests(), expected)
        self.output("replay", "--api", self.server.url, "chat.replay")
        self.assertEqual(self.take_requests(), expected)

    def test_the_flag_yields_to_other_flags_and_overrides_the_config(self):
        self.write(".config/vitro/config", "temp = 0.5\nsystem-prompt = Own.\n")
        for flags in ((), ("--temp", 0.25, "-sys", "Flag.")):
            self.output("--api", self.server.url, "--role", "poet", "-p", "hi", *flags)
        self.chat("/role off\nhi\n", "--role", "poet")
        expected = [("Rhyme.", 1.5, ["END"]), ("Flag.", 0.25, ["END"]), ("Own.", 0.5, None)]
        self.assertEqual(self.take_requests(), expected)

    def test_the_flag_replaces_a_resumed_chats_role_and_the_configs_does_not(self):
        self.role("terse.txt", "Terse.")
        self.chat("/role poet\na\n", "-sys", "Own.")
        self.chat("b\n/role poet\nc\n", "--continue", "--role", "terse")
        self.chat("d\n", "--continue", "--role", "off")
        self.write(".config/vitro/config", "role = poet\n")
        self.chat("e\n", "--continue")
        poet, own = ("Rhyme.", 1.5, ["END"]), ("Own.", None, None)
        self.assertEqual(self.take_requests(), [poet, ("Terse.", None, None), poet, own, own])

    def test_sysf_takes_a_shipped_roles_prompt_alone(self):
        self.output("--api", self.server.url, "-sysf", "shell", "-p", "hi")
        [(system, temperature, _)] = self.take_requests()
        self.assertEqual((system[:11], temperature), ("Answer with", None))

    def test_a_bad_role_is_refused_with_its_cause(self):
        for text, cause in (
            ("---\nversion = 2\n---\nx", "version 1 only"),
            ("---\n\ntemp = hot\n---\nx", "line 3: temp"),
            ("---\nmodel = x\n---\nx", "unknown setting model"),
            ("---\ntemp\n---\nx", "needs a value"),
            ("---\ntemp = 1\n", "never closed"),
            ("\n", "empty"),
        ):
            self.role("bad.txt", text)
            self.assert_fails(self.vitro("--role", "bad", "-p", "hi"), "bad.txt", cause)
        self.assert_fails(self.vitro("--role", "../roles/poet", "-p", "hi"), "no role")
