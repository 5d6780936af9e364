"""Results, errors, schemas and names of tools, as MCP servers send them."""

import json
import sys
from pathlib import Path

CONTENT = [
    {"type": "text", "text": "é\0\ud83d😀"},
    {"type": "image", "mimeType": "image/png", "data": "AAAA"},
    {"type": "resource_link", "name": "a", "uri": "file:///a"},
    {"type": "resource", "resource": {"uri": "file:///b", "text": "b"}},
    {"type": "resource", "resource": {"blob": "AAAA"}},
]
MARKED = {"type": "string", "x-mcp-header": "S"}
MESSAGES = [
    {"result": {"content": CONTENT}},
    {"result": {"structuredContent": {"a": [0.1, 2, 10**20, float("inf")]}}},
    {"error": {"message": "bad s3cr3t\n\x1b", "data": {"supported": ["2026-07-28"]}}},
    {
        "method": "tools/call",
        "params": {"name": "où", "arguments": {"s": " a\r\n", "in": {"s": 1}}},
        "inputSchema": {"properties": {"s": MARKED, "in": {"properties": {"s": MARKED}}}},
    },
    {"names": ["x", "a__x", "a.b", "a_b", "read_file", "l" * 70]},
]

for number, message in enumerate(MESSAGES):
    Path(sys.argv[1], f"seed-{number}").write_bytes(b"\x40" + json.dumps(message).encode())
