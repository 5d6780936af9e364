"""Times the full screen through a pseudo-terminal, from a write of keys to the bytes of an answer.

ncurses sends only the cells that changed, so each step waits for characters that no other part of
the screen can hold. The exit status is 1 if a target is missed.
"""

import argparse
import os
import pty
import random
import re
import select
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SIZE = (50, 200)
PATIENCE_SECONDS = 600
RUNES = [chr(code) for code in range(0x16A0, 0x16E0)]
CLEAR_DRAFT, INTERRUPT = "\x15", "\x03"
PAUSE_SECONDS = 4
QUESTION = (
    "Why does the sea have two high tides a day, when the moon passes overhead only once, "
    "and why do some coasts see only one?"
)


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def type(self, keys: str) -> None:
        os.write(self.descriptor, keys.encode())

    def wait_for(self, *patterns: str) -> None:
        shown = b""
        while not all(re.search(pattern.encode(), shown) for pattern in patterns):
            if not select.select([self.descriptor], [], [], PATIENCE_SECONDS)[0]:
                raise TimeoutError(f"{patterns} never appeared")
            shown += os.read(self.descriptor, 1 << 16)

    def watch(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if select.select([self.descriptor], [], [], left)[0]:
                os.read(self.descriptor, 1 << 16)

    def time(self, keys: str, *patterns: str) -> float:
        start = time.monotonic()
        self.type(keys)
        self.wait_for(*patterns)
        return time.monotonic() - start


@contextmanager
def on_terminal(*command: str) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, SIZE)
    env = os.environ | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8", "INPUTRC": os.devnull}
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        try:
            yield Terminal(ours)
        finally:
            process.kill()
            os.close(ours)


def time_keys(vitro: str, model: str, count: int) -> list[float]:
    """Enough messages are queued that the model is at work throughout."""
    with on_terminal(vitro, "-m", model, "--no-save", "--seed", "0") as terminal:
        terminal.wait_for("context")
        terminal.type("Write a long guide to Python, with lists and code.\r/new\r" * 50)
        terminal.wait_for("first token")
        times = []
        for index in range(count):
            terminal.watch(random.uniform(0.02, 0.08))
            rune = RUNES[index % len(RUNES)]
            times.append(terminal.time(CLEAR_DRAFT + rune, rune))
        terminal.time("\x0c", "queued")
        return times


def time_interrupts(vitro: str, model: str, count: int) -> list[float]:
    """The prompt is usable once the engine has stopped and a key typed after Ctrl-C shows."""
    with on_terminal(vitro, "-m", model, "--no-save", "-c", "4096") as terminal:
        terminal.wait_for("context")
        times = []
        for index in range(count):
            terminal.type(f"{CLEAR_DRAFT}/new\r")
            terminal.watch(0.2)
            terminal.time(f"{index} {'word ' * 500}\r", "stop")
            terminal.watch(random.uniform(0.5, 2))
            rune = RUNES[index % len(RUNES)]
            times.append(terminal.time(INTERRUPT + rune, rune, "before the reply"))
        return times


def time_idle_keys(vitro: str, model: str, count: int) -> list[float]:
    """The attached file takes longer to prefill than the keys do to type."""
    with tempfile.NamedTemporaryFile("w") as notes:
        notes.write("word " * 7500)
        notes.flush()
        with on_terminal(vitro, "-m", model, "--no-save", "-c", "8192") as terminal:
            terminal.wait_for("context")
            terminal.type(f"/read {notes.name}\r")
            terminal.watch(1)
            times = []
            for index in range(count):
                ends_pause = index % 10 == 0  # so it comes as the next prefill is being made
                terminal.watch(random.uniform(*((0.24, 0.27) if ends_pause else (0.02, 0.08))))
                rune = RUNES[index % len(RUNES)]
                times.append(terminal.time(CLEAR_DRAFT + rune, rune))
            return times


def time_first_tokens(vitro: str, model: str, count: int, *flags: str) -> list[float]:
    """From Enter to the end of a reply of one token, after a pause that follows the typing."""
    with on_terminal(vitro, "-m", model, "--no-save", "-c", "4096", "-n", "1", *flags) as terminal:
        terminal.wait_for("context")
        times = []
        for index in range(count):
            terminal.type(f"/new\r{index}. {QUESTION}")
            terminal.watch(PAUSE_SECONDS)
            times.append(terminal.time("\r", "n-predict"))
        return times


def time_frames(frames: str, turns: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "seconds")
        with on_terminal(frames, str(turns), str(out)) as terminal, suppress(OSError):
            terminal.watch(PATIENCE_SECONDS)  # reading fails once the program has ended
        return [float(line) for line in out.read_text().split()]


def report(what: str, value: float, target: float, unit: str, detail: str) -> bool:
    verdict = "met" if value < target else "MISSED"
    print(f"| {what} | {value:.2f}{unit} | {target:g}{unit}: {verdict} | {detail} |", flush=True)
    return value < target


def describe(times: list[float]) -> str:
    return f"median {statistics.median(times) * 1e3:.2f} ms of {len(times)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vitro")
    parser.add_argument("frames")
    parser.add_argument("--typing-model", required=True)
    parser.add_argument("--prefill-model", required=True)
    parser.add_argument("--keys", type=int, default=500)
    parser.add_argument("--interrupts", type=int, default=20)
    parser.add_argument("--questions", type=int, default=5)
    options = parser.parse_args()
    random.seed(0)
    print("| What | Measured | Under | |\n|---|--:|---|---|")

    short: list[float] = []
    long: list[float] = []
    for _ in range(10):
        short += time_frames(options.frames, 10)
        long += time_frames(options.frames, 1000)
    ratio = statistics.median(long) / statistics.median(short)
    met = report("A frame, 1,000 turns over 10", ratio, 2, "x", describe(long))

    keys = time_keys(options.vitro, options.typing_model, options.keys)
    p99 = statistics.quantiles(keys, n=100, method="inclusive")[-1]
    met &= report("Key to screen in a reply, p99", p99 * 1e3, 30, " ms", describe(keys))

    stops = time_interrupts(options.vitro, options.prefill_model, options.interrupts)
    met &= report("Ctrl-C in a prefill, slowest", max(stops) * 1e3, 150, " ms", describe(stops))

    keys = time_idle_keys(options.vitro, options.prefill_model, options.keys)
    p99 = statistics.quantiles(keys, n=100, method="inclusive")[-1]
    met &= report("Key to screen in an idle prefill, p99", p99 * 1e3, 30, " ms", describe(keys))

    asking = options.vitro, options.prefill_model, options.questions
    first = statistics.median(time_first_tokens(*asking))
    without = statistics.median(time_first_tokens(*asking, "--no-idle-prefill"))
    detail = f"{without * 1e3:.0f} ms with --no-idle-prefill"
    met &= report("First token after a pause, median", first * 1e3, 300, " ms", detail)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
