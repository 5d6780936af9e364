"""Asks the grammar_probe tool, and reads the public sets of schemas."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("TOOLS", ROOT / "build/tests/support/tools")) / "grammar_probe"
SCHEMAS = Path(os.environ.get("SCHEMAS", ROOT.parent / "shared/data/schemas"))


def spell(value):
    return json.dumps(value, ensure_ascii=False)


def real_schemas():
    """Each is {name, schema, tests: [{data, valid}]}."""
    paths = sorted(SCHEMAS.glob("real/*.jsonl"))
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


def suite_groups():
    return [
        group | {"name": f"{path.stem}: {group['description']}"}
        for path in sorted(SCHEMAS.glob("suite/**/*.json"))
        for group in json.loads(path.read_bytes())
    ]


class Probe(subprocess.Popen):
    def __init__(self, *vocabulary):
        super().__init__([PROGRAM, *vocabulary], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.trie_ns = json.loads(self.stdout.readline())["trie_ns"]

    def ask(self, **request):
        if "schema" in request:
            request["schema"] = json.dumps(request["schema"])
        self.stdin.write(json.dumps(request).encode() + b"\n")
        self.stdin.flush()
        return json.loads(self.stdout.readline())
