"""Runs the same chat on a terminal with the monitor shown and hidden, in turn, and compares.

Decoding's speed is what matters, but it is noisy. The CPU time of the thread that draws is not, and
bounds the loss: it is what decoding would lose if every thread had to wait for the drawing.
"""

import argparse
import json
import os
import pty
import select
import statistics
import subprocess
import tempfile
import termios
import time
from dataclasses import dataclass
from pathlib import Path

PROMPT = b"Write a long story about a cat.\r"
F2, F3, F4, QUIT = b"\x1bOQ", b"\x1bOR", b"\x1bOS", b"\x04"
LAYOUTS = {"hidden": F2, "panel": b"", "enlarged": F3, "timeline": F3 + F4 + F4}
QUIET_SECONDS = 0.7


@dataclass
class Trial:
    rate: float  # tokens a second
    drawing: float  # the main thread's CPU time over the reply's time
    idle: float  # the same for all threads, after the reply


def cpu_seconds(pid: int, thread: str) -> float:
    files = Path(f"/proc/{pid}/task").glob(f"{thread}/schedstat")
    return sum(int(file.read_text().split()[0]) for file in files) * 1e-9


def drain(terminal: int, pid: int) -> float:
    """Reads until the chat neither draws nor computes. Returns the share of a CPU it then used."""
    select.select([terminal], [], [])
    while True:
        began, used = time.monotonic(), cpu_seconds(pid, "*")
        while select.select([terminal], [], [], QUIET_SECONDS)[0]:
            os.read(terminal, 1 << 16)
            began, used = time.monotonic(), cpu_seconds(pid, "*")
        share = (cpu_seconds(pid, "*") - used) / (time.monotonic() - began)
        if share < 0.2:
            return share


def run(command: list[str], keys: bytes, size: tuple[int, int]) -> Trial:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, size)
    environment = os.environ | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
    with tempfile.NamedTemporaryFile() as profile:
        command = [*command, "--profile", profile.name]
        with subprocess.Popen(command, stdin=theirs, stdout=theirs, env=environment) as chat:
            os.close(theirs)
            drain(ours, chat.pid)
            before = cpu_seconds(chat.pid, str(chat.pid))
            os.write(ours, keys + PROMPT)
            idle = drain(ours, chat.pid)
            drawing = cpu_seconds(chat.pid, str(chat.pid)) - before
            os.write(ours, QUIT)
        phases = json.loads(Path(profile.name).read_text())["phases"]
    os.close(ours)
    seconds = sum(phase["seconds"] for phase in phases.values())
    return Trial(phases["decode"]["tokens"] / phases["decode"]["seconds"], drawing / seconds, idle)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vitro")
    parser.add_argument("model")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--tokens", type=int, default=400)
    parser.add_argument("--size", type=int, nargs=2, default=(50, 200), help="rows and columns")
    parser.add_argument("--short", action="store_true", help="3 rounds of 250 tokens")
    options = parser.parse_args()
    if options.short:
        options.rounds, options.tokens = 3, 250
    command = [options.vitro, "-m", options.model, "-n", str(options.tokens), "--seed", "1"]
    command += ["--draft", "off", "--no-save"]

    trials: dict[str, list[Trial]] = {name: [] for name in LAYOUTS}
    for number in range(options.rounds):
        for name in list(LAYOUTS)[:: -1 if number % 2 else 1]:
            trials[name].append(run(command, LAYOUTS[name], options.size))

    print("| monitor | tok/s | against hidden | drawing, of one CPU | idle, of one CPU |")
    print("|---|--:|--:|--:|--:|")
    for name, own in trials.items():
        pairs = zip(own, trials["hidden"], strict=True)
        rate = statistics.median(trial.rate for trial in own)
        change = statistics.median(trial.rate / hidden.rate - 1 for trial, hidden in pairs)
        drawing = statistics.median(trial.drawing for trial in own)
        idle = max(trial.idle for trial in own)
        print(f"| {name} | {rate:.1f} | {change:+.1%} | {drawing:.2%} | {idle:.3%} |")


if __name__ == "__main__":
    main()
