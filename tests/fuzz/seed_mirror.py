"""Each view in each form, with large numbers in the setup, the requests and the counters."""

import random
import struct
import sys
from pathlib import Path

PLACES = [*range(5, 160), *range(4200, 7000)]

for number in range(256):
    chance = random.Random(number)
    changes = (
        struct.pack("<HB", place, chance.randrange(10)) + chance.randbytes(10)
        for place in chance.sample(PLACES, number // 4)
    )
    choices = bytes([number]) + chance.randbytes(5)
    Path(sys.argv[1], f"seed-{number}").write_bytes(choices + b"".join(changes))
