"""A model's own sampling defaults apply, unless a flag says otherwise."""

import json

from harness import VitroTest


class ModelDefaults(VitroTest):
    def answer(self, model, *flags):
        return self.output("-m", model, "-p", "hello", "-n", 16, "--seed", 1, *flags)

    def test_they_yield_only_to_their_own_flag(self):
        plain = self.tiny_model("--checkpoint", name="plain")
        tuned = self.tiny_model("--checkpoint", name="tuned")
        defaults = {"do_sample": True, "temperature": 3, "top_k": 5}
        self.write("tuned/generation_config.json", json.dumps(defaults))
        self.assertNotEqual(self.answer(tuned), self.answer(plain))
        self.assertEqual(self.answer(tuned), self.answer(plain, "--temp", 3, "--top-k", 5))
        self.assertEqual(self.answer(tuned, "--top-k", 40), self.answer(plain, "--temp", 3))
