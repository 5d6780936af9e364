import hashlib
from pathlib import Path

from harness import RealModelTest

TEXT = Path("/usr/share/common-licenses/GPL-3")
TRANSFORMERS = 14.5678  # SmolLM2-135M-Instruct in float32, on the first four chunks of 512


class Perplexity(RealModelTest):
    def perplexity(self, *flags):
        if not TEXT.exists() or hashlib.sha256(TEXT.read_bytes()).hexdigest()[:8] != "3972dc97":
            self.skipTest(f"the reference figure is for Debian's {TEXT}")
        output = self.output("perplexity", "-m", self.model, "-f", TEXT, "--chunks", 4, *flags)
        return float(output.rpartition("PPL = ")[2])

    def test_q8_0_is_within_one_percent_of_transformers(self):
        self.assertAlmostEqual(self.perplexity() / TRANSFORMERS, 1, delta=0.01)

    def test_a_quantized_cache_is_too(self):
        ours = self.perplexity("-ctk", "q8_0", "-ctv", "q8_0")
        self.assertAlmostEqual(ours / TRANSFORMERS, 1, delta=0.01)

    def test_the_checkpoints_own_floats_agree_closely(self):
        self.assertAlmostEqual(self.perplexity("--quant", "none") / TRANSFORMERS, 1, delta=0.001)
