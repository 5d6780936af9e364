"""The config file: how it is read, and where it may and may not send a user's text."""

import os

from api_server import ApiServer
from chats import ChatTest


class ConfigTest(ChatTest):
    def configure(self, text):
        return self.write(".config/vitro/config", text)


class Values(ConfigTest):
    def test_quotes_and_comments(self):
        for written, meant in {
            '"Yes" or "No"': '"Yes" or "No"',
            '"Say "yes""': 'Say "yes"',
            "'It's fine' # note": "It's fine",
            "Be brief.  # note": "Be brief.",
            '"Use # for headings"': "Use # for headings",
            "Use # for headings": "Use # for headings",
            "Begin a title with #\t# note": "Begin a title with #",
            'Write "a # b" in C# for issue #5': 'Write "a # b" in C# for issue #5',
            "false": "false",
        }.items():
            self.configure(f"system-prompt = {written}\ntemp = 0.5 # warm\n")
            shown = self.chat("/system\n/set temp\n").stdout
            self.assertEqual(shown.splitlines(), [f"System prompt: {meant}", "temp 0.5"])

    def test_a_newer_version_is_refused_before_its_other_lines(self):
        self.configure("version = 1\ntemp = 0.5\n")
        self.assertEqual(self.chat("/set temp\n").stdout, "temp 0.5\n")
        self.configure("alias ? = x\nversion = 2\n")
        self.assert_fails(self.chat("hi\n"), "line 2: version", "version 1 only")

    def test_a_switch_takes_the_usual_words(self):
        for word in "yes", "On", "1", "TRUE", "", "yes # note":
            self.configure(f"no-save = {word}\n")
            self.assertEqual(self.chat("hi\n", "-n", 1).returncode, 0)
            self.assertFalse(self.store.exists(), word)
        self.configure("no-save = maybe\n")
        self.assert_fails(self.chat("hi\n"), "line 1: no-save", "maybe")
        self.configure("no-save = no\n")
        self.chat("hi\n", "-n", 1)
        self.assertTrue(self.store.exists())

    def test_one_that_cannot_be_read_is_an_error(self):
        config = self.configure("")
        config.unlink()
        for link in config, config.parent, config.parent.parent:
            if link.is_dir():
                link.rmdir()
            link.symlink_to("moved")
            self.assert_fails(self.chat("hi\n"), "config file cannot be read", config)
            link.unlink()
        config.mkdir(parents=True)
        self.assert_fails(self.chat("hi\n"), "config file cannot be read", "directory")
        self.assertFalse(self.store.exists())


class Servers(ConfigTest):
    def setUp(self):
        super().setUp()
        self.model = self.tiny_model("--say", "Local.")
        self.server = ApiServer(self)
        self.configure(f"api = {self.server.url}\ntemp = 0\n")

    def test_a_local_model_runs_locally(self):
        os.link(self.model, self.folder / "bare")
        for name in self.model, "tiny.gguf", "bare":
            self.assertEqual(self.output("-m", name, "-p", "private"), "Local.\n")
        self.assert_fails(self.vitro("-m", "tyni.gguf", "-p", "private"), "No such file")
        self.assert_fails(self.vitro("-hf", "acme/tiny", "-p", "private"), "acme/tiny")
        self.configure(f"api = {self.server.url}\nmodel = {self.model}\ntemp = 0\n")
        self.assertEqual(self.output("-p", "private"), "Local.\n")
        self.assertEqual(self.server.requests, [])

    def test_any_other_name_is_the_servers(self):
        self.assertEqual(self.output("-m", "served", "-p", "hi"), "Hello there.\n")

    def test_model_switches_to_a_local_file(self):
        self.assertIn("Local.", self.output("--plain", piped="/model tiny.gguf\nprivate\n"))
        self.assertEqual(self.server.bodies, [])

    def test_off_overrides_the_config_and_its_model(self):
        self.configure(f"api = {self.server.url}\nmodel = served\n")
        self.assert_fails(self.vitro("--api", "off", "-p", "private"), "granite-4.0-350m")
        self.assertEqual(self.server.requests, [])

    def test_a_chat_goes_to_a_new_host_only_by_the_flag(self):
        own = ApiServer(self)
        self.output("--plain", "--api", own.url, piped="private\n")
        result = self.vitro("--plain", "--continue", piped="more\n")
        self.assert_fails(result, own.host, self.server.host, "--api")
        self.assertIn(own.host, self.vitro("--plain", piped="/load 1\n").stderr)
        self.assertEqual(self.server.bodies, [])
        self.output("--plain", "--continue", "--api", self.server.url, piped="more\n")
        self.output("--plain", "--continue", piped="again\n")
        self.assertEqual([len(body["messages"]) for body in self.server.bodies], [3, 5])

    def test_a_local_chat_stays_local(self):
        self.chat("private\n")
        self.assertIn("Local.", self.output("--plain", "--continue", piped="more\n"))
        self.assertIn("Local.", self.output("--plain", piped="/load 1\nmore\n"))
        self.assertEqual(self.server.bodies, [])
