"""Holds a long chat in the full screen, with random keys, resizes and cancels between the turns.

A conversation is kept in memory until /new, so one is started every 100 turns, and then memory and
descriptors are counted. It fails if they grow, if a question is lost or if a sanitizer reports.
"""

import argparse
import os
import pty
import random
import select
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import closing, suppress
from pathlib import Path

PATIENCE_SECONDS = 120
TURNS_IN_A_CHAT = 100
MOST_GROWTH_KB = 1500  # the input history and SQLite's page cache are still filling
REPLY = "# Title\nSome *words*, 天気 and 🙂.\n\n- one\n- two\n\n```c\nint a = 1;\n```\n"
KEYS = [
    *"aé天 \t\x01\x05\x0b\x0c\x12\x17\x19\x1f\x7f",
    *(f"\033{key}" for key in ("OP", "OQ", "OR", "OS", "i", "s", "v", "h", "b", "[Z")),
    *(f"\033[{number}~" for number in (3, 5, 6, 15, 17, 18, 19, 20)),
    *(f"\033[{modifier}{key}" for modifier in ("", "1;2", "1;5") for key in "ABCDFH"),
    *("\033[<64;1;1M", "\033[<65;1;1M", "\033[200~two\nlines\033[201~"),
]
COMMANDS = "/retry", "/undo", "/edit other", "/continue", "/stats", "/context", "/tokens 2 2"
TO_AN_EMPTY_PROMPT = "\x03\x03\x03\x05\x15"  # Ctrl-C spares the draft while a reply runs


class Chat:
    def __init__(self, command: list[str], home: Path) -> None:
        self.store = home / ".local/share/vitro/chats.db"
        self.terminal, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, 100))
        env = {"HOME": str(home), "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
        env |= {"TSAN_OPTIONS": f"log_path={home}/race"}
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=theirs, stdout=theirs, stderr=theirs, env=env
        )
        os.close(theirs)
        while termios.tcgetattr(self.terminal)[3] & termios.ISIG:
            self.watch(0.01)

    def watch(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while select.select([self.terminal], [], [], max(deadline - time.monotonic(), 0))[0]:
            os.read(self.terminal, 1 << 16)

    def type(self, keys: str) -> None:
        os.write(self.terminal, keys.encode())

    def is_stored(self, question: str) -> bool:
        """A reply that has begun can be stopped without taking its question back."""
        query = """SELECT 1 FROM (SELECT * FROM turns ORDER BY id DESC LIMIT 1) AS last
            WHERE question = ? AND (reply != '' OR last.id IN (SELECT turn FROM pieces))"""
        with (
            suppress(sqlite3.OperationalError),
            closing(sqlite3.connect(f"file:{self.store}?mode=ro", uri=True)) as store,
        ):
            return store.execute(query, (question,)).fetchone() is not None
        return False

    def ask(self, question: str) -> None:
        self.type(f"{TO_AN_EMPTY_PROMPT}{question}\r")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.is_stored(question):
            if time.monotonic() > deadline:
                sys.exit(f"{question!r} was never answered")
            self.watch(0.005)

    def disturb(self, chance: random.Random) -> None:
        if chance.random() < 0.5:
            self.type(f"{chance.choice([*COMMANDS, 'to be cancelled'])}\r")
        for _ in range(chance.randrange(12)):
            if chance.random() < 0.1:
                termios.tcsetwinsize(self.terminal, (chance.randint(1, 60), chance.randint(1, 220)))
            self.type(chance.choice([*KEYS, "\x03"]))
            self.watch(chance.random() * 0.004)

    def usage(self) -> tuple[int, int]:
        """Resident kilobytes that no file backs, and open descriptors."""
        folder = Path(f"/proc/{self.process.pid}")
        memory = (folder / "status").read_text().split("RssAnon:")[1].split()[0]
        return int(memory), len(os.listdir(folder / "fd"))

    def quit(self) -> int:
        self.type(f"{TO_AN_EMPTY_PROMPT}/quit\r")
        with suppress(OSError):
            self.watch(PATIENCE_SECONDS)
        return self.process.wait(PATIENCE_SECONDS)


def converse(chat: Chat, turns: int, chance: random.Random) -> list[tuple[int, int]]:
    usages = []
    for turn in range(1, turns + 1):
        chat.ask(f"question {turn}")
        if turn % TURNS_IN_A_CHAT == 0:
            chat.type("/new\r")
            chat.watch(2)
            usages.append(chat.usage())
        chat.disturb(chance)
    return usages


def judge_growth(usages: list[tuple[int, int]]) -> list[str]:
    """The second quarter of the run against the last; the first is for warming up."""
    quarter = max(len(usages) // 4, 1)
    early, late = (
        [statistics.median(column) for column in zip(*part, strict=True)]
        for part in (usages[quarter:][:quarter], usages[-quarter:])
    )
    print(f"memory {early[0]:.0f} to {late[0]:.0f} kB, descriptors {early[1]:.0f} to {late[1]:.0f}")
    return ["memory grew"] * (late[0] - early[0] > MOST_GROWTH_KB) + ["descriptors leaked"] * (
        late[1] > early[1]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tiny_model")
    parser.add_argument("vitro")
    parser.add_argument("--turns", type=int, required=True)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--sanitized", action="store_true", help="so its memory is not judged")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home, model = Path(folder), f"{folder}/tiny.gguf"
        subprocess.run([arguments.tiny_model, model, "--say", REPLY], check=True)
        chat = Chat([os.path.abspath(arguments.vitro), "-m", model, "-t", "2", "-c", "1024"], home)
        try:
            usages = converse(chat, arguments.turns, random.Random(arguments.seed))
            faults = [f"exit status {status}"] if (status := chat.quit()) else []
        finally:
            chat.process.kill()
        faults += [report.read_text() for report in home.glob("race.*")]
        with closing(sqlite3.connect(chat.store)) as store:
            stored = {question for (question,) in store.execute("SELECT question FROM turns")}
    asked = {f"question {turn + 1}" for turn in range(arguments.turns)}
    print(f"{len(asked & stored)} of {len(asked)} questions are stored")
    faults += [f"{question} was lost" for question in asked - stored]
    faults += [] if arguments.sanitized else judge_growth(usages)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
