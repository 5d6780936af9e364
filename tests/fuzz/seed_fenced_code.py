"""Fences in lists, in quotes and in each other, and replies without one."""

import sys
from pathlib import Path

REPLIES = (
    "Run:\r\n```sh\r\n\tls\r\n```\r\nor\n~~~\npwd",
    "1. one\n   ```py\n   a\n   ```\n> - ```\n>   b\n>   ```\n",
    "````md\n```sh\nls\n```\n````\nTitle\n~~~~~\n",
    " `ls -l`\n",
    "1. Do:\n   ```\n   a\nb\n\tc\n   ```\n> - ~~~sh\n> d\n",
)

for number, reply in enumerate(REPLIES):
    Path(sys.argv[1], str(number)).write_bytes(reply.encode())
