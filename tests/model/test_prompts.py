"""The scripts that ship pass on the default model."""

import unittest

from harness import ROOT, RealModelTest


class Shipped(RealModelTest):
    def test_each_passes(self):
        if self.vitro("inspect").returncode != 0:
            raise unittest.SkipTest("the default model is not on disk; vitro pull fetches it")
        names = sorted(path.stem for path in ROOT.glob("prompts/*.replay"))
        shown = self.vitro("replay", *names, "--parallel", len(names)).stdout
        self.assertIn(f"{len(names)} of {len(names)} scripts passed", shown)
