"""A reply with reasoning for each of the target's models, with and without an open prompt."""

import sys
from pathlib import Path

START, CHANNEL, CONSTRAIN, MESSAGE, END, RETURN, CALL = (bytes([255 - i]) for i in range(7))
OPEN, CLOSE = START, CHANNEL
NEXT = END + START + b"assistant"
REPLIES = [
    OPEN + b"\nIs `</think>` it?\n" + CLOSE + b"\n\nYes.",
    OPEN + b"hm" + CLOSE + b"<think>Paris",
    OPEN + b"thought\nhm" + CLOSE + b"Paris",
    b"".join(
        CHANNEL + header + MESSAGE + b"hm" + end
        for header, end in [
            (b"analysis", NEXT),
            (b"commentary", NEXT + b" to=functions.f"),
            (b"commentary " + CONSTRAIN + b"json", CALL + START),
            (b"final", RETURN),
        ]
    ),
]

for number in range(2 * len(REPLIES)):
    Path(sys.argv[1], f"seed-{number}").write_bytes(bytes([number]) + REPLIES[number // 2])
