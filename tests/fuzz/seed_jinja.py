"""The templates of the tests' cases."""

import sys
from pathlib import Path

from template_cases import CASES

for number, (source, _) in enumerate(CASES):
    Path(sys.argv[1], f"case-{number}").write_text(source + "\0<think>a</think> b, 12\n")
