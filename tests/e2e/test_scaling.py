"""The forward pass on virtual workers, against the ideal. See tests/support/tools/scaling.c."""

import sys
import unittest
from pathlib import Path

from harness import ROOT, TINY_MODEL

sys.path.append(str(ROOT / "tests/bench"))
from scaling import simulate

TOOL = Path(TINY_MODEL).with_name("scaling")

# The rows are on both sides of each change of method, and near the worst that
# `tests/bench/scaling.py --least` finds. Long prompts at great depths are slow to model.
FEW_ROWS = [1, 2, 4, 5, 8, 10, 12, 17, 32, 33]
PASSES = [(rows, depth) for rows in FEW_ROWS for depth in (0, 512, 8192)]
PASSES += [(1, 32768), (5, 32768), (33, 32768), (65, 0), (100, 8192), (129, 512), (512, 0)]


class ScalingTest(unittest.TestCase):
    def assert_reaches(self, share, model, machine="v1-64", passes=PASSES):
        results = simulate(TOOL, model, machine, passes)
        self.assertEqual([each for each in results if not share <= each.share <= 1], [])
        return results

    def test_the_ideal_of_a_decoded_token_is_to_read_everything_once(self):
        weights = 32 * 4096 * (2 * 4096 + 2 * 1024 + 3 * 14336) + 4096 * 128256
        cache = 32 * 2 * 1024 * 8192
        (decode,) = simulate(TOOL, "llama3.1-8b-q8_0", "v1-64", [(1, 8191)])
        size = weights * 34 / 32 + cache * 2
        self.assertAlmostEqual(decode.ideal_seconds * 260e9 / size, 1, delta=0.001)

    def test_a_layer_is_five_dispatches_and_one_to_merge_chunks(self):
        passes = simulate(TOOL, "llama3.1-8b", "v1-64", [(1, 0), (1, 8192)])
        self.assertEqual([each.dispatches for each in passes], [5 * 32 + 1, 6 * 32 + 1])

    def test_dense_models(self):
        for model in "llama3.1-8b", "llama3.1-8b-q8_0":
            self.assert_reaches(0.9, model, passes=[*PASSES, (9, 512)])

    def test_mixtures_of_experts(self):
        for model in "qwen3-30b-a3b", "gpt-oss-20b":
            self.assert_reaches(0.85, model)

    def test_recurrent_layers(self):
        self.assert_reaches(0.85, "qwen3.5-4b")

    def test_recurrent_layers_fall_no_further_short_of_that_at_nine_rows(self):
        """Its 2560 rows are 80 units, and at nine rows splitting them costs as much as it gains."""
        self.assert_reaches(0.84, "qwen3.5-4b", passes=[(9, 0), (9, 512)])

    def test_a_small_model_with_long_prompts_or_short_chats(self):
        self.assert_reaches(
            0.85, "gemma3-1b", passes=[(1, 0), (5, 0), (65, 512), (129, 512), (512, 0)]
        )

    def test_a_small_model_falls_no_further_short_of_that_elsewhere(self):
        """One worker reads a whole chunk of its only KV head, and its 1152 rows are 36 units."""
        self.assert_reaches(0.83, "gemma3-1b", passes=[(1, 512), (1, 8192), (1, 32768)])
        self.assert_reaches(0.66, "gemma3-1b", passes=[*PASSES, (11, 512)])

    def test_workers_read_weights_from_their_own_node(self):
        passes = [(1, 512), (12, 512), (129, 0)]
        for model, share in ("llama3.1-8b", 0.9), ("gpt-oss-20b", 0.85):
            for each in self.assert_reaches(share, model, "v1-64-numa", passes):
                self.assertGreater(each.local_share, 0.9, each)

    def test_efficiency_cores_do_not_hold_up_the_others(self):
        passes = [(1, 512), (8, 512), (17, 8192), (65, 8192), (512, 0)]
        self.assert_reaches(0.85, "llama3.1-8b", "hybrid-24", passes)
