import os
import subprocess
from pathlib import Path

from harness import RealModelTest

LOGIT_HASH = Path(os.environ["TOOLS"]) / "logit_hash"
TOKENS = 270  # into the second chunk of attention


class Exactness(RealModelTest):
    def logits(self, tokens=TOKENS, threads=2, batch=512, isa="best", *rest):
        command = [LOGIT_HASH, self.model, *map(str, (tokens, threads, batch, isa, *rest))]
        result = subprocess.run(command, env=self.env, capture_output=True, text=True, check=False)
        if "cannot run --isa" in result.stderr:
            self.skipTest(f"this CPU lacks {isa}")
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_threads_batches_and_reuse_change_no_bit(self):
        expected = self.logits()
        self.assertNotEqual(self.logits(TOKENS - 1), expected)
        for threads, batch in ((1, 512), (2, 1), (5, 3), (32, 512)):
            with self.subTest(threads=threads, batch=batch):
                self.assertEqual(self.logits(TOKENS, threads, batch), expected)
        self.assertEqual(self.logits(TOKENS, 2, 512, "best", "reuse"), expected)

    def test_the_best_instruction_set_equals_the_portable_one(self):
        self.assertEqual(self.logits(isa="portable"), self.logits())

    def test_avx2_equals_the_best(self):
        self.assertEqual(self.logits(isa="avx2"), self.logits())
