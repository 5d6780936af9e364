"""Runs six Open MPI ranks, and shows that the model is in memory once and that one report has all.

A mapping's Pss divides each page among the processes that share it, so the sum counts it once.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

RANKS = 6


class Memory(NamedTuple):
    model_rss: int
    model_pss: int
    other_pss: int


def memory_of(pid: str, model: Path) -> Memory:
    smaps = Path(f"/proc/{pid}/smaps").read_text()
    mappings = re.findall(r"(?ms)^([0-9a-f]+-[^\n]*).*?^Rss: +(\d+) kB\nPss: +(\d+)", smaps)
    sizes = [(head.endswith(str(model)), int(rss), int(pss)) for head, rss, pss in mappings]
    return Memory(
        1024 * sum(rss for is_model, rss, _ in sizes if is_model),
        1024 * sum(pss for is_model, _, pss in sizes if is_model),
        1024 * sum(pss for is_model, _, pss in sizes if not is_model),
    )


def fullest_moment(launcher: "subprocess.Popen[bytes]", model: Path) -> list[Memory]:
    fullest: list[Memory] = []
    while launcher.poll() is None:
        with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            pids = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
            ranks = [memory_of(pid, model) for pid in pids]
            fullest = max(fullest, ranks, key=lambda some: sum(rank.model_rss for rank in some))
        time.sleep(0.5)
    return fullest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vitro", required=True)
    parser.add_argument("-n", default="4", help="tokens in each reply")
    parser.add_argument("model", type=Path)
    arguments = parser.parse_args()
    model = arguments.model.resolve()
    with tempfile.TemporaryDirectory() as folder:
        command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(RANKS)]
        command += [arguments.vitro, "-m", str(model), "-no-cnv", "-n", arguments.n]
        command += ["-p", "what is a LLM?", "--seed", "0", "--profile", f"{folder}/p.json"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as launcher:
            ranks = fullest_moment(launcher, model)
        profiles = [f"{folder}/p.{rank}.json" for rank in range(RANKS)]
        subprocess.run([arguments.vitro, "report", *profiles], check=True)
    print("\nmodel Rss  model Pss  other Pss, in MB")
    for rank in ranks:
        print("  ".join(f"{size / 1e6:9.0f}" for size in rank))
    copies = sum(rank.model_pss + rank.other_pss for rank in ranks) / model.stat().st_size
    print(f"{len(ranks)} ranks take {copies:.2f} times the size of the model's file")
    return 0 if len(ranks) == RANKS and copies < 1.5 else 1


if __name__ == "__main__":
    sys.exit(main())
