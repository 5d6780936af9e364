"""Drafting changes no byte in models with windows and experts, whose caches it has to cut back."""

import json

import seeded


class Drafting(seeded.SeededTest):
    def tokens_of_equal_replies(self, model, seed):
        """A penalty under one makes random weights repeat themselves, so some guesses are right."""
        command = "-m", model, "-t", 1, "-no-cnv", "-p", "abc " * 62, "-n", 70, "-s", seed
        command += "--repeat-penalty", 0.2, "--temp", 3, "--top-k", 3
        drafted = self.output(*command, "--profile", "p.json")
        self.assertEqual(drafted, self.output(*command, "--draft", "off"))
        return json.loads((self.folder / "p.json").read_text())["tokens"]

    def test_guesses_are_taken_and_refused_while_the_first_chunk_leaves_the_window(self):
        refused = 0
        for name in "mistral-window", "gemma3-capped", "qwen3moe":
            with self.subTest(name):
                model = self.convert(self.checkpoint(name), "Q8_0")
                runs = [self.tokens_of_equal_replies(model, seed) for seed in range(2)]
                depth = max(run["prompt_tokens"] + run["reply_tokens"] for run in runs)
                self.assertGreater(depth, 256 + seeded.WINDOW)
                self.assertGreater(sum(run["accepted"] for run in runs), 0)
                refused += sum(run["drafted"] - run["accepted"] for run in runs)
        self.assertGreater(refused, 0)
