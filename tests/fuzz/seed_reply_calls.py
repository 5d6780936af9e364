"""A call in each notation, in the order of the target's syntaxes."""

import sys
from pathlib import Path

CALLS = [
    '<tool_call>\n{"name": "fg", "arguments": {"s": "\\u00e9", "e": 12}}\n</tool_call>',
    "<tool_call>\n<function=f>\n<parameter=e>\na\n<\n</parameter>\n<parameter=s>\n1\n</parameter>\n"
    "<parameter=n>\nNone\n</parameter>\n<parameter=x>\n[{'k': 1}]\n</parameter>\n</function>\n"
    "</tool_call>",
    '<|tool_call>call:f{s:<|"|>a"<|"|>,e:{k:[true]},n:-1.5}<tool_call|>',
    "<|tool_call_start|>[f(s='\\'\\n', e={'k': [True]}), fg(s=\"\")]<|tool_call_end|>",
    '[TOOL_CALLS]f[CALL_ID]a1b2c3d4e[ARGS]{"s": ""}',
]

for number, call in enumerate(CALLS):
    Path(sys.argv[1], f"seed-{number}").write_bytes(bytes([number]) + call.encode())
