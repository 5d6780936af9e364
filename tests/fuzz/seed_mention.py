"""Messages with paths, quotes, backslashes and addresses."""

import sys
from pathlib import Path

MESSAGES = ("@a.c, (@~/b\\ c) and x@y.z", '@"a b" @\'c\' @"open', "@ @\\")

for number, message in enumerate(MESSAGES):
    Path(sys.argv[1], str(number)).write_text(message)
