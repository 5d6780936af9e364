"""Seeded schemas with a value each, and the keywords that those lack."""

import json
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "oracle"))
from random_schemas import RandomSchemas

OTHERS = [
    {"$id": "http://h/a/b", "$ref": "../c#d", "$defs": {"e": {"$id": "/c", "$anchor": "d"}}},
    {"$schema": "/draft-04/", "items": [{"$ref": "#/d/~0%41"}], "d": {"~A": {"id": "#e"}}},
    {"type": "number", "multipleOf": 0.01, "maximum": 2**64, "minimum": 1e-7, "nullable": True},
    {"properties": {"a": {"format": "date"}, "b": {"format": "uri"}}, "unevaluatedProperties": {}},
    {"type": "string", "pattern": r"a\p{Lu}+|^b$", "maxLength": 9},
    {"patternProperties": {"^x[0-9]": {"type": "null"}}, "propertyNames": {"pattern": "x|y$"}},
]

for number in range(400):
    seeded = RandomSchemas(number)
    schema = seeded.container() if number % 4 == 0 else seeded.schema(is_root=True)
    parts = OTHERS[number] if number < len(OTHERS) else schema, seeded.value()
    Path(sys.argv[1], f"case-{number}").write_text("\0".join(map(json.dumps, parts)))
