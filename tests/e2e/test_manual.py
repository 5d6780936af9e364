"""--help, --version and vitro(1) agree."""

import re

from harness import ROOT, VitroTest

FLAG = r"(?<![\w-])--?[a-z][\w-]*"


class Manual(VitroTest):
    def setUp(self):
        super().setUp()
        self.manual = (ROOT / "man/vitro.1").read_text().replace("\\-", "-")
        self.help = self.output("--help")
        self.commands = re.findall(r"(?m)^  ([a-z]+)  ", self.help)

    def test_the_manual_has_a_section_for_each_command(self):
        self.assertIn("quantize", self.commands)
        self.assertCountEqual(re.findall(r"(?m)^\.SS vitro (\w+)", self.manual), self.commands)

    def test_the_manual_has_an_entry_for_each_flag_and_no_other(self):
        helps = self.help + "".join(self.output(command, "-h") for command in self.commands)
        in_help = re.findall(FLAG, " ".join(re.findall(r"(?m)^  (-\S+(?: -\S+)*)", helps)))
        entries = " ".join(re.findall(r"(?m)^\.T[PQ].*\n(.*)", self.manual))
        self.assertIn("--n-depth", in_help)
        self.assertEqual(set(re.findall(FLAG, re.sub(r"\\f[BIR]", "", entries))), set(in_help))

    def test_the_manual_is_of_this_version(self):
        version = self.output("--version")
        self.assertRegex(version, r"\Avitro \d+\.\d+\.\d+\n\Z")
        self.assertIn(f'"{version.strip()}"', self.manual)

    def test_help_fits_80_columns(self):
        for command in [], *([command] for command in self.commands):
            self.assertLessEqual(max(map(len, self.output(*command, "-h").splitlines())), 80)
