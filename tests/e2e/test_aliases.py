"""Aliases for models in the config file."""

import json
import subprocess
from pathlib import Path

from api_server import ApiServer
from chats import ChatTest
from harness import VITRO


class Aliases(ChatTest):
    def setUp(self):
        super().setUp()
        self.quick = self.tiny_model("--say", "Quick.", name="my models.gguf")
        self.configure('alias quick = "~/my models.gguf" # note\nalias q_2=quick\ntemp = 0\n')

    def configure(self, text):
        return self.write(".config/vitro/config", text)

    def test_every_command_takes_one(self):
        self.assertEqual(self.output("-m", "q_2", "-md", "quick", "-p", "hi"), "Quick.\n")
        self.assertIn("Quick.", self.chat("/model quick\nhi\n").stdout)
        self.assertIn(str(self.quick), self.output("inspect", "quick"))
        bench = self.output("bench", "-m", "quick,q_2", "-p", 2, "-n", 0, "-r", 1, "-t", 1)
        self.assertEqual(bench.count("my models.gguf"), 2)
        self.output("quantize", "quick", "out.gguf", "Q4_0")
        self.write("s/a.replay", "/set temp 0\nhi\n/expect Quick\n")
        self.write("s/b.replay", "/set temp 0\n/model quick\nhi\n/expect Quick\n")
        self.output("replay", "-m", "quick", "s/a.replay")
        self.output("replay", "-m", self.model, "s/b.replay")

    def test_the_config_may_use_one_before_it_gives_it(self):
        self.configure(f"model = a\nmodel-draft = a\ntemp = 0\nalias a = {self.quick}\n")
        self.assertEqual(self.output("-p", "hi"), "Quick.\n")

    def test_it_wins_over_a_file(self):
        self.tiny_model("--say", "File.", name="quick")
        self.assertEqual(self.output("-m", "quick", "-p", "hi"), "Quick.\n")
        self.assertEqual(self.output("-m", "./quick", "-p", "hi"), "File.\n")

    def test_a_saved_chat_keeps_the_real_model(self):
        self.output("-m", "quick", "--plain", piped="hi\n")
        self.configure(f"alias quick = {self.model}\n")
        self.assertIn("Quick.", self.output("--continue", "--plain", piped="/new\nhi\n"))

    def test_a_local_one_never_reaches_the_configured_server(self):
        server = ApiServer(self)
        names = f"alias here = {self.quick}\nalias gone = /no.gguf\nalias there = served\n"
        self.configure(f"api = {server.url}\ntemp = 0\n{names}")
        self.assertEqual(self.output("-m", "here", "-p", "private"), "Quick.\n")
        self.assertIn("Quick.", self.output("--plain", piped="/model here\nprivate\n"))
        self.assert_fails(self.vitro("-m", "gone", "-p", "private"), "alias gone", "/no.gguf")
        self.assertEqual(server.bodies, [])
        self.output("-m", "there", "-p", "hi")
        self.assertEqual(server.bodies[0]["model"], "served")

    def test_faults_are_named(self):
        for text, *causes in (
            ("alias a = b\nalias b = a\n", "line 1: alias a", "loop: a = b = a"),
            ("alias a = a\n", "loop: a = a"),
            ("alias a = x\n\nalias a = y\n", "line 3: alias a", "already given to x"),
            ("alias a =\n", "line 1", "alias NAME = MODEL"),
            ("alias\n", "line 1", "alias NAME = MODEL"),
            ("alias\u00a0a = x\n", "line 1", "alias NAME = MODEL"),
            ("alias o/r = x\n", "alias o/r", "letters, digits"),
            ("alias a.gguf = x\n", "named like a model file"),
            ("alias a = nothing\n", "alias a in the config file", "nothing: No such file"),
        ):
            self.configure(text)
            self.assert_fails(self.vitro("-m", "a", "-p", "hi"), *causes)
            self.assert_fails(self.vitro("inspect", "a"), *causes)
            self.output("inspect", self.model)

    def test_they_are_listed(self):
        self.configure(f"alias a = {self.quick}\nalias b = acme/absent\n")
        expected = [
            {"name": "a", "model": str(self.quick), "path": str(self.quick)},
            {"name": "b", "model": "acme/absent", "path": None},
        ]
        self.assertEqual(json.loads(self.output("models", "-o", "json"))["aliases"], expected)
        self.assertRegex(self.output("models"), r"\na +/.*gguf +yes\nb +acme/absent +no\n")
        self.assertIn("\nb = acme/absent\n", self.chat("/model\n").stdout)

    def test_bash_completes_them_beside_files(self):
        self.write("quiet.gguf", "")
        ask = 'COMP_WORDS=(vitro -m qu) COMP_CWORD=2; _vitro vitro qu -m; echo "${COMPREPLY[@]}"'
        env = self.env | {"PATH": f"{Path(VITRO).parent}:{self.env['PATH']}"}
        command = ["bash", "-c", self.output("completion", "bash") + ask]
        shown = subprocess.check_output(command, env=env, cwd=self.folder, text=True)
        self.assertEqual(shown, "quick quiet.gguf\n")
