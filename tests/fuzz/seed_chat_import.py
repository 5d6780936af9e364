"""The samples of an export and of a config file, and the smallest chat that has a fork."""

import json
import shutil
import sys
from pathlib import Path

from harness import ROOT

seeds = Path(sys.argv[1])
for name in "chats.json", "config":
    shutil.copy(ROOT / "tests/e2e/samples" / name, seeds)
turn = {"question": "é", "reply": "<think>a</think>b"}
turns = [
    turn | {"ending": "length", "tokens": [[1, 0, [1, "<", 1], [2, "a", 0]]]},
    turn | {"fork_source": 0, "settings": {"model": "a", "seed": "1"}},
    turn | {"parent": 1, "forgotten": 1, "typed": 2, "settings": {"model": "b", "system": "S"}},
]
chat = {"title": "é", "date": 0, "updated": 0, "current": 2, "settings": {}, "turns": turns}
small = {"format": "vitro-chats", "version": 1, "chats": [chat]}
(seeds / "small").write_text(json.dumps(small, ensure_ascii=False, separators=(",", ":")))
(seeds / "aliases").write_text('model = b\nalias a = "~/x y.gguf" # c\nalias b=a\n')
