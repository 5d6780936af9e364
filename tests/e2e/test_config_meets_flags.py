"""The config file's aliases and lists, wherever the command line takes such values."""

from api_server import ApiServer
from harness import VitroTest


class ConfigMeetsFlags(VitroTest):
    def setUp(self):
        super().setUp()
        self.model = self.tiny_model("--say", "Quick.")

    def configure(self, text=""):
        self.write(".config/vitro/config", f"alias quick = {self.model}\ntemp = 0\n{text}")

    def test_kl_base_takes_a_short_name(self):
        self.configure()
        text = self.write("text", "Some words to score. " * 20)
        flags = "-m", "quick", "--kl-base", "quick", "-f", text, "-c", 16, "--chunks", 1, "-t", 1
        self.assertIn("KLD", self.output("perplexity", *flags))

    def test_hf_repo_takes_a_short_name(self):
        self.configure("hf-repo = quick\n")
        self.assertEqual(self.output("-t", 1, "hi"), "Quick.\n")

    def test_a_short_name_is_not_taken_for_a_question(self):
        self.configure("model = quick\n")
        for words in ["quick"], ["quick", "why is that"]:
            self.assert_fails(self.vitro(*words), "looks like a model", status=2)
        self.assert_fails(self.vitro("run", "quick"), "did you mean vitro -m MODEL", status=2)
        for words in ["quick", "brown", "fox"], ["--", "quick"]:
            self.assertEqual(self.output("-t", 1, *words), "Quick.\n")

    def test_a_list_is_split_at_its_commas(self):
        self.configure("tools = files\nallow-tool = read_file, list_files\n")
        server = ApiServer(self)
        tools = self.output("--api", server.url, "--plain", piped="/tools\n")
        self.assertIn("read_file (built in, allowed)", tools)
        self.assertIn("list_files (built in, allowed)", tools)
        self.assertIn("search_files (built in, needs consent)", tools)
