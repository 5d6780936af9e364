"""A file with every setting, and one with none."""

import json
import sys
from pathlib import Path

from test_tune import VERSION_1

for name, content in {"all": VERSION_1, "none": VERSION_1 | {"settings": {}}}.items():
    Path(sys.argv[1], name).write_text(json.dumps(content))
