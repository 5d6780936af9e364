"""Files as editors and spreadsheets save them give the same result as clean ones."""

import json
import unicodedata

from harness import VitroTest

LABEL = "Café noir"


class SavedForms(VitroTest):
    def passed(self, reply, check, labels):
        self.write("s.replay", f"/set temp 0\nhi\n{check} {{{{label}}}}\n")
        self.write("c.csv", "".join(f"{line}\n" for line in ("label", *labels)))
        flags = "-m", self.tiny_model("--say", reply), "-t", 1, "--cases", "c.csv", "-o", "json"
        runs = json.loads(self.vitro("replay", "s.replay", *flags).stdout)["scripts"]
        return [run["passed"] for run in runs]

    def test_a_label_may_have_decomposed_accents_and_no_break_spaces(self):
        same = LABEL, unicodedata.normalize("NFD", LABEL), LABEL.replace(" ", "\xa0")
        other = "Cafe noir", LABEL.lower(), "Cafénoir"
        checks = {"/expect": LABEL, "/expect-equal": LABEL, "/expect-json a": f'{{"a": "{LABEL}"}}'}
        for check, reply in checks.items():
            self.assertEqual(self.passed(reply, check, same + other), [True] * 3 + [False] * 3)

    def test_an_escape_in_a_pattern_still_finds_a_no_break_space(self):
        for reply, found in ("a\xa0b", True), ("a b", False):
            self.assertEqual(self.passed(reply, r"/expect a\x{a0}|", ["c"]), [found])

    def test_a_nul_in_a_json_string_is_named_in_plain_words(self):
        path = self.write("a.json", '{\n"format": "\\u0000"}')
        for command in ("report",), ("chats", "import"):
            self.assert_fails(self.vitro(*command, path), "line 2: a string holds a NUL character")
