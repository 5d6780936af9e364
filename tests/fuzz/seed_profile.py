"""The tests' profiles: alone, compared and as ranks. And changes to a block's counters."""

import json
import struct
import sys
from pathlib import Path

from test_report import PRESENT, RELEASED, bench_row, profile, timed

present = json.loads(PRESENT.read_text(), parse_float=lambda text: float(f"{float(text):.3g}"))
ceilings = {"ceilings": present["ceilings"]}
troubled = {"system": {"throttled_seconds": 9, "steal_share": 0.5, "major_faults": 9000}}
seeds = {
    "released": [json.loads(RELEASED.read_text())],
    "present": [present],
    "alone": [profile(0.1, model="<script>", best_isa="x", usable_cores=1) | ceilings | troubled],
    "many-threads": [profile(threads=33, weight_bytes=9, parameters=8, l3_bytes=10) | ceilings],
    "compared": [profile(threads=1) | ceilings, profile(0.2), profile(threads=0, server="=s")],
    "noise": [timed(2.0, 1), timed(2.3, 2), timed(2.0, 3, error=0.5)],
    "bench": [
        [bench_row(50, n_repetitions=5, n_threads=1), bench_row(9, n_depth=9, format_version=1)],
        [bench_row(40, n_repetitions=2, n_threads=1, cpu_wait=0.5, unix_time_ms=9)],
    ],
    "ranks": [profile(rank + 1, threads=1, launched=True, rank=rank, size=3) for rank in range(2)],
}
for name, profiles in seeds.items():
    text = "\f".join(json.dumps(each, separators=(",", ":")) for each in profiles)
    Path(sys.argv[1], name).write_text(text)
changes = b"".join(struct.pack("<HQ", place, 1 << place % 64) for place in range(0, 600, 7))
Path(sys.argv[1], "block").write_bytes(b"\0" + changes)
