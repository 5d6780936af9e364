import json

from harness import ROOT, RealModelTest


class Drafting(RealModelTest):
    def answer(self, *flags):
        prompt = ROOT / "prompts/drafting/edit-code.txt"
        return self.output("-m", self.model, "-f", prompt, "-n", 64, "--profile", "p.json", *flags)

    def test_replies_are_the_same_while_guesses_are_accepted_and_refused(self):
        accepted = refused = 0
        for settings in (
            ("--seed", 0, "--temp", 0),
            ("--seed", 1),
            ("--seed", 2, "--temp", 1.5, "--repeat-penalty", 1.1),
        ):
            plain = self.answer(*settings, "--draft", "off")
            self.assertEqual(self.tokens()["drafted"], 0)
            for drafter in (), ("-md", self.model):
                self.assertEqual(self.answer(*settings, *drafter), plain)
                accepted += self.tokens()["accepted"]
                refused += self.tokens()["drafted"] - self.tokens()["accepted"]
        self.assertGreater(accepted, 0)
        self.assertGreater(refused, 0)

    def tokens(self):
        return json.loads((self.folder / "p.json").read_text())["tokens"]
