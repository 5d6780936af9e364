"""The scripts that ship, the samples of a script and a recording, and each command alone."""

import json
import sys
from pathlib import Path

from harness import ROOT

SAMPLES = ROOT / "tests/e2e/samples"
COMMANDS = """/set parameter temperature 0|/set seed -1|/set system x|/set nothink|/think 9
/show model|/read a.txt 'b c.txt'|/read *.txt|/edit x|/branches 1|/tokens 1 2|/hlep|/nothink
/expect-number 1,234.5 +- 2%|/expect-json .a[0]."b c" == [1]|/expect-equal a"""

seeds = Path(sys.argv[1])
for path in [*ROOT.glob("prompts/*.replay"), *SAMPLES.glob("script.*")]:
    (seeds / path.name).write_text(path.read_text()[:2000])
for number, command in enumerate(COMMANDS.replace("\n", "|").split("|")):
    (seeds / str(number)).write_text(command)
(seeds / "choose").write_text("/choose a|b c")
turn = {"prompt": "hi", "reply": "Hé there", "tokens": "259:1 260:3 9:9", "settings": {"seed": "1"}}
recording = {"format": "vitro-recording", "version": 1, "turns": [turn]}
(seeds / "short").write_text(json.dumps(recording, ensure_ascii=False))
