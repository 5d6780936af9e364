"""Characters, sequences, mouse reports and pastes."""

import sys
from pathlib import Path

KEYS = (
    "aé天🙂\r\x03\x1a",
    "\033[A\033OP\033[1;5H\033[[B\033[15~\033b\033",
    "\033[13;2u\033[27;5;97~\033[233;4u",
    "\033[<64;10;5M\033[M !!",
    "\033[200~one\r\ntwo\r\033[A\x03\033[201~x",
)

for number, keys in enumerate(KEYS):
    Path(sys.argv[1], str(number)).write_bytes(b"\0\1" + keys.encode())
