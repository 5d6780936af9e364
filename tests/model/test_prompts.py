"""The scripts that ship pass on the default model."""

from harness import ROOT, RealModelTest


class Shipped(RealModelTest):
    def test_each_passes(self):
        found = self.vitro("inspect")
        self.assertEqual(found.returncode, 0, f"run vitro pull first: {found.stderr}")
        names = sorted(path.stem for path in ROOT.glob("prompts/*.replay"))
        shown = self.output("replay", *names, "--parallel", len(names))
        self.assertIn(f"{len(names)} of {len(names)} scripts passed", shown)
