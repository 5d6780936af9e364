"""Each architecture and RoPE scaling against transformers, and its conversion in llama.cpp.

With STORE_LOGITS=1, it rewrites the values that `make test` holds vitro to.
"""

import json
import os
import shutil
import sys
import unittest
from unittest import mock

import numpy as np
import seeded
import torch
import transformers
from test_llama_cpp import SAMPLE, its_perplexity, llama_cpp, perplexity, tensors

transformers.logging.disable_progress_bar()
torch.set_num_threads(1)


def logits_of(model, tokens):
    with torch.no_grad():
        return model(torch.tensor([tokens])).logits[0].numpy()


def reference(model, tokens=seeded.TOKENS):
    """The logits in float32, and the tolerance for vitro's.

    Beyond the order of its sums, vitro differs in one way: its cache holds halves. The tolerance is
    twice the most that this rounding alone moves a logit in transformers.
    """
    module = sys.modules[type(model).__module__]
    attend = module.eager_attention_forward

    def attend_to_halves(layer, query, key, value, *rest, **options):
        return attend(layer, query, key.half().float(), value.half().float(), *rest, **options)

    exact = logits_of(model, tokens)
    with mock.patch.object(module, "eager_attention_forward", attend_to_halves):
        return exact, 2 * float(np.abs(logits_of(model, tokens) - exact).max())


class TransformersTest(seeded.SeededTest):
    def load(self, folder):
        model, report = transformers.AutoModelForCausalLM.from_pretrained(
            folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
        )
        self.assertFalse(any(report.values()), report)
        return model

    def save(self, model, source, **options):
        """The model as transformers itself writes it, in shards, with the source's tokenizer."""
        folder = source.with_name(f"{source.name}-saved")
        shutil.copytree(source, folder, ignore=shutil.ignore_patterns("model.*", "config.json"))
        model.save_pretrained(folder, max_shard_size="100KB", **options)
        return folder

    def assert_matches(self, path, expected, tolerance):
        ours = np.reshape(self.logits(path, seeded.TOKENS[: len(expected)]), expected.shape)
        error = np.abs(ours - expected).max()
        print(f"{path.name}: off by {error:.4f}, where {tolerance:.4f} is allowed")
        self.assertLess(error, tolerance)
        self.assertLess(tolerance, expected.std() / 20, "too wide to show a mistake")

    def test_logits_match_at_every_position(self):
        for name in seeded.CASES:
            with self.subTest(name):
                folder = self.checkpoint(name)
                model = self.load(folder)
                expected = reference(model)
                saved = self.save(model, folder)
                for path in folder, saved, self.convert(saved, "F32"):
                    self.assert_matches(path, *expected)

    def test_long_rope_takes_its_short_factors_within_the_original_context(self):
        folder = self.checkpoint("phi3")
        tokens = seeded.TOKENS[: seeded.ORIGINAL_CONTEXT]
        self.assert_matches(folder, *reference(self.load(folder), tokens))

    def test_experts_may_be_saved_as_one_tensor(self):
        folder = self.checkpoint("qwen3moe")
        model = self.load(folder)
        saved = self.save(model, folder, save_original_format=False)
        self.assertIn("experts.gate_up_proj", (saved / "model.safetensors.index.json").read_text())
        for path in saved, self.convert(saved, "F32"):
            self.assert_matches(path, *reference(model))

    def test_a_gemma_that_sees_images_runs_as_its_language_model(self):
        folder = self.checkpoint("gemma3")
        text = self.load(folder)
        vision = {"hidden_size": 24, "intermediate_size": 8, "num_hidden_layers": 1}
        config = transformers.Gemma3Config(text_config=text.config, vision_config=vision)
        model = transformers.Gemma3ForConditionalGeneration(config).eval()
        model.set_attn_implementation("eager")
        model.model.language_model.load_state_dict(text.model.state_dict())
        for original in True, False:
            saved = self.save(model, folder, save_original_format=original)
            self.assert_matches(saved, *reference(model))
            shutil.rmtree(saved)

    def test_the_stored_logits_are_its_own(self):
        found = {}
        for name in seeded.CASES:
            logits, tolerance = reference(self.load(self.checkpoint(name)))
            kept = logits[list(seeded.STORED_POSITIONS), : seeded.STORED_LOGITS]
            found[name] = [round(value, 4) for value in [tolerance, *kept.ravel().tolist()]]
        if os.environ.get("STORE_LOGITS"):
            lines = (f"{json.dumps(name)}: {json.dumps(values)}" for name, values in found.items())
            seeded.STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        stored = json.loads(seeded.STORED.read_text())
        for name, values in found.items():
            np.testing.assert_allclose(stored[name], values, atol=values[0] / 10, err_msg=name)


@unittest.skipUnless(shutil.which("llama-perplexity"), "llama.cpp is not on the PATH")
class ConversionTest(seeded.SeededTest):
    def unnamed_checkpoint(self, config):
        """llama.cpp demands Phi-3's own tokens of a model that is named after it."""
        return self.checkpoint("model", config)

    def assert_same_perplexity(self, name, path, allowed):
        """Its flash attention is turned off, since that sums in halves."""
        flags = ("-m", path, *SAMPLE, "-t", 1)
        ours = perplexity(self.output("perplexity", *flags))
        theirs = its_perplexity(*flags, "-fa", "off")
        print(f"{name}: perplexity {ours} in vitro, {theirs} in llama.cpp")
        self.assertAlmostEqual(ours / theirs, 1, delta=allowed)

    def test_each_has_the_same_perplexity_in_llama_cpp(self):
        for name in seeded.ARCHITECTURES | seeded.SCALINGS:
            folder = self.unnamed_checkpoint(seeded.CASES[name])
            for kind, allowed in ("F32", 2e-4), ("Q8_0", 0.01):
                with self.subTest(f"{name} {kind}"):
                    self.assert_same_perplexity(
                        f"{name} {kind}", self.convert(folder, kind), allowed
                    )

    def test_fused_and_stacked_tensors_get_its_k_formats(self):
        wide = dict.fromkeys(["hidden_size", "intermediate_size", "moe_intermediate_size"], 256)
        for name in "phi3", "qwen3moe":
            folder = self.unnamed_checkpoint(seeded.CASES[name] | wide | {"rope_scaling": None})
            exact, theirs = self.convert(folder, "F32"), self.folder / "theirs.gguf"
            for kind in "Q4_K_M", "Q5_K_M":
                with self.subTest(f"{name} {kind}"):
                    llama_cpp("quantize", exact, theirs, kind, 1)
                    ours = self.convert(folder, kind)
                    formats = (
                        {n: t.tensor_type for n, t in tensors(p).items()} for p in (ours, theirs)
                    )
                    self.assertEqual(*formats)
                    self.assert_same_perplexity(f"{name} {kind}", ours, 0.01)
