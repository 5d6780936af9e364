"""Ignore rules, git's config, prose and code, in UTF-8 and in UTF-16."""

import sys
from pathlib import Path

from harness import ROOT

TEXTS = [
    "# comment\n*.o\n!/a/**/c.[a-z]\nb\\ \n**/a/\na/**\n",
    '[core]\n\texcludesFile = "~/a b" ; comment\n[user] name = x\n',
    "Where is HTTPServer's read_file? 東京はどこ résumé\r\n" * 30,
    (ROOT / "README.md").read_text()[:3000],
    (ROOT / "tests/e2e/harness.py").read_text()[:3000],
]

for number, text in enumerate(TEXTS):
    for encoding in "utf-8", "utf-16":
        Path(sys.argv[1], f"{number}-{encoding}").write_bytes(text.encode(encoding))
