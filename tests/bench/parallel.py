"""Decode throughput of `vitro replay --parallel`, against the same scripts one at a time."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

TARGET = 2.5
TOPICS = ("rivers", "bread", "chess", "glass", "bees", "maps", "tides", "clocks")


class Run(NamedTuple):
    decode_rate: float
    whole_rate: float
    replies: list[str]


def play(command: list[str], folder: Path, parallel: int) -> Run:
    profile = folder / "profile.json"
    flags = ["--parallel", str(parallel), "--draft", "off", "-o", "json", "--profile", str(profile)]
    results = json.loads(subprocess.check_output([*command, *flags]))
    decode = json.loads(profile.read_text())["phases"]["decode"]
    [whole] = results["models"]
    return Run(
        decode["tokens"] / decode["seconds"],
        whole["reply_tokens"] / whole["seconds"],
        [script["turns"][0]["reply"] for script in results["scripts"]],
    )


def measure(command: list[str], folder: Path, rounds: int) -> float:
    ratios = []
    for _ in range(rounds):
        serial, batched = play(command, folder, 1), play(command, folder, len(TOPICS))
        if serial.replies != batched.replies:
            sys.exit("the replies differ")
        ratios.append(batched.decode_rate / serial.decode_rate)
        print(
            f"decode {serial.decode_rate:.1f} -> {batched.decode_rate:.1f} tok/s,"
            f" with prefill {serial.whole_rate:.1f} -> {batched.whole_rate:.1f} tok/s",
            flush=True,
        )
    return statistics.median(ratios)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vitro", required=True)
    parser.add_argument("-n", default="48", help="tokens in each reply")
    parser.add_argument("-r", type=int, default=3, help="rounds")
    parser.add_argument("model")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [arguments.vitro, "replay", "-m", arguments.model, "-n", arguments.n]
        for topic in TOPICS:
            script = folder / f"{topic}.replay"
            script.write_text(f"Write a long essay on {topic}.\n")
            command.append(str(script))
        ratio = measure(command, folder, arguments.r)
    print(f"--parallel {len(TOPICS)} decodes {ratio:.2f}x as fast; the target is {TARGET}x")
    return 0 if ratio >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
