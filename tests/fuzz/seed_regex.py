"""Patterns that use all of the syntax."""

import sys
from pathlib import Path

CASES = [
    "yes|no|\0ye",
    "^(?:ab)+?c{2}d{1,2}e{2,}(?<f>f)?$\0abcc",
    '[a-c\\d_-][^\\s"][\\w-.].\\D\\W\\S\0aé-',
    "\\x41\\u00e9\\u{1F600}\\ud83d\\ude00\\t\\cJ\\0?\\.\0A",
    "(?=.*\\d)(?!.*--)[a-z\\d-]{3,5}\0a-",
    "\\p{Lu}[\\p{Letter}\\P{gc=Nd}]\\p{ASCII}\0É",
    "[ab]*a[ab]{9}(c$|^d)*\0abab",
]

for number, case in enumerate(CASES):
    Path(sys.argv[1], f"case-{number}").write_text(case)
