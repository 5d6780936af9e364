"""A line with placeholders, and a table in each form."""

import sys
from pathlib import Path

LINE = b'\\Q{{ q }}\\E|{{Answer}}+ {{"{{"}}\n'
TABLES = [
    b'q,answer\n"a, ""b""\nc",1.5\n\\E,-2e3\n',
    b'\xef\xbb\xbfsep=;\r\nTitle;;\r\nQ;ANSWER;\r\n;;\r\n5" nail;1.234,5;\r\n',
    "q\tanswer\né\t1 000\n".encode("utf-16"),
    b'{"q": "a\\n", "answer": 1.50}\n{"q": [1, {"b": null}], "answer": true}\n',
    b'[{"q": null}, {}]',
]

for number, table in enumerate(TABLES):
    (Path(sys.argv[1]) / str(number)).write_bytes(LINE + table)
