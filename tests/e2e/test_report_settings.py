"""vitro report: which settings count as different."""

import json

from harness import VitroTest
from test_report import profile


class Settings(VitroTest):
    def report(self, first, second):
        self.write("a.json", json.dumps(first))
        self.write("b.json", json.dumps(second))
        return self.output("report", "a.json", "b.json")

    def test_a_flag_that_one_profile_lacks_is_no_difference(self):
        newer = profile(smt=True, lacks_drafter=True)
        self.assertIn("Nothing that the profiles record", self.report(profile(), newer))
        shown = self.report(profile(smt=False), newer)
        self.assertRegex(shown, r"What differed\n  run +smt\n  a +no\n  b +yes\n")

    def test_pinning_is_recorded(self):
        flags = "-m", self.tiny_model(), "-p", "hi", "-n", 2, "-t", 1
        for strict in 0, 1:
            self.output(*flags, "--cpu-strict", strict, "--profile", f"{strict}.json")
        shown = self.output("report", "0.json", "1.json")
        self.assertRegex(shown, r"What differed\n  run +pinned.*\n  0 +no.*\n  1 +yes")
