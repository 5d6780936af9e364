"""A real model, given its own chat template, answers, remembers and stops by itself."""

import json

from harness import RealModelTest


class Conversation(RealModelTest):
    def ask(self, *flags, **options):
        return self.output("-m", self.model, "--temp", 0, "-n", 200, *flags, **options)

    def test_it_answers_and_ends_its_turn(self):
        answer = self.ask("-p", "What is the capital of France?", "--profile", "p.json")
        self.assertIn("Paris", answer)
        self.assertNotIn("<|", answer)
        profile = json.loads((self.folder / "p.json").read_text())
        self.assertLess(profile["phases"]["decode"]["tokens"], 199)

    def test_it_remembers_the_turn_before(self):
        chat = self.ask(
            "--plain", "-n", 40, piped="What is the capital of France?\nAnd of Italy?\n"
        )
        self.assertRegex(chat, r"(?s)Paris.*Rome")

    def test_it_continues_a_text_without_the_template(self):
        self.assertEqual(
            self.ask("-no-cnv", "-n", 4, "-p", "one, two, three, four"), ", five, six\n"
        )

    def test_its_own_floats_answer_too(self):
        self.assertIn(
            "Paris", self.ask("--quant", "none", "-n", 12, "-p", "What is the capital of France?")
        )
