"""One change of each kind: in a head, in its tokens, and in a chunk."""

import struct
import sys
from pathlib import Path

for kind in range(4):
    for place in 12, 300, 20000:
        Path(sys.argv[1], f"{kind}-{place}").write_bytes(struct.pack("<BBH", kind, 255, place))
