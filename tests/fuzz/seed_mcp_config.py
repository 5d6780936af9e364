"""Config files for MCP servers, in the forms and encodings that editors save."""

import sys
from pathlib import Path

CONFIGS = (
    '{"mcpServers": {"a": {"command": "x", "args": ["${HOME}", "${NONE:-y}"], "cwd": "/",'
    ' "env": {"KEY": "secret"}, "timeout": 5, "startupTimeout": 9, "includeTools": ["t"]}}}',
    '// why\n{"servers": {"b": {"type": "http", "url": "http://localhost:1/mcp", /* no */'
    ' "headers": {"Authorization": "Bearer k"}, "excludeTools": ["t",], "disabled": false,},}}',
    '{"mcpServers": {"c": {"httpUrl": "http://localhost:1"}, "d": {"serverUrl": 1}, "e": []}}',
)

for number, config in enumerate(CONFIGS):
    for encoding in "utf-8", "utf-8-sig", "utf-16", "utf-32-be":
        Path(sys.argv[1], f"{number}-{encoding}").write_text(config, encoding)
