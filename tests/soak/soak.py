"""Holds a long chat in the full screen, with random keys, resizes and cancels between the turns.

It moves among three models, one recurrent and one that calls tools, and uses schemas, roles,
attachments, a searched folder, the pickers and the selected turn.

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

MIXED_HOME = Path(__file__).resolve().parents[1] / "e2e/mixed_home.py"
FLAGS = "-m talker -t 2 -c 2048 -n 80 --allow-tool add".split()
PATIENCE_SECONDS = 600  # under ThreadSanitizer, rounds of tool calls in a full context are slow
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
DOWN, SELECT = "\033[B", "\033[1;5A"
MENTION = "see @note.txt"
MAY_LOAD = "/model ", "/set threads", "/model\r", "/chats\r"
ON_A_TURN = "/retry", "/undo", "/edit other", "/continue", "/tokens 2 2"
LINES = [
    *ON_A_TURN,
    *(SELECT * 2 + command for command in ON_A_TURN),
    *("to be cancelled", "/stats", "/context", "/tools"),
    *("/model talker", "/model caller", "/model recurrent"),
    *("/schema schema.json", "/schema off", "/role poet", "/role off"),
    *("/read notes", "/read off", MENTION),
    *("/set threads 1", "/set threads 3"),
    *("/chats", f"/chats\r{DOWN}", "/model", f"/model\r{DOWN}"),
]
SIGNS = {  # in a stored turn
    "a tool's result": '"tool"',
    "a schema": "is_dark",
    "the recurrent model": "recurrent",
    "a mentioned file": "Otters",
    "passages": "is near",
}
TURNS_TO_MEET_ALL = 1000
AS_AT_THE_START = "/new\r/model talker\r/set threads 2\r"
TO_AN_EMPTY_PROMPT = "\x03\x03\x03\x05\x15"  # Ctrl-C spares the draft while a reply runs


class Chat:
    def __init__(self, command: list[str], home: Path) -> None:
        self.store = home / ".local/share/vitro/chats.db"
        self.shown, self.typed = b"", ""  # the last of each
        self.may_load = False  # a second Ctrl-C during a load would end vitro
        self.terminal, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, 100))
        env = {"HOME": str(home), "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
        env |= {"TSAN_OPTIONS": f"log_path={home}/race"}
        command = ["setsid", "--ctty", *command]
        self.process = subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, env=env, cwd=home
        )
        os.close(theirs)
        while termios.tcgetattr(self.terminal)[3] & termios.ISIG:
            self.watch(0.01)

    def watch(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while select.select([self.terminal], [], [], max(deadline - time.monotonic(), 0))[0]:
            self.shown = self.shown[-2000:] + os.read(self.terminal, 1 << 16)

    def type(self, keys: str) -> None:
        self.typed = self.typed[-400:] + keys
        os.write(self.terminal, keys.encode())

    def enter(self, line: str) -> None:
        """A mention attaches its file unasked only if it comes at a person's pace."""
        for keys in line if line == MENTION else [line]:
            self.type(keys)
            self.watch(0.02 * (line == MENTION))
        self.type("\r")
        self.watch(0.2 * (line == MENTION))

    def is_stored(self, question: str) -> bool:
        """A reply that has begun can be stopped without taking its question back.

        It may have no text, if it is a call of a tool or was cut short inside one.
        """
        query = """SELECT 1 FROM (SELECT * FROM turns ORDER BY id DESC LIMIT 1) AS last
            WHERE question LIKE '%' || ?
            AND (reply != '' OR messages LIKE '%"tool"%'
                 OR json_extract(details, '$.ending') IN ('length', 'context')
                 OR last.id IN (SELECT turn FROM pieces))"""
        with (
            suppress(sqlite3.OperationalError),
            closing(sqlite3.connect(f"file:{self.store}?mode=ro", uri=True)) as store,
        ):
            return store.execute(query, (question,)).fetchone() is not None
        return False

    def describe(self) -> str:
        return f"after {self.typed!r}, showing {self.shown[-2000:]!r}"

    def ask(self, question: str) -> None:
        self.type(f"{'' if self.may_load else TO_AN_EMPTY_PROMPT}{question}\r")
        self.may_load = False
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.is_stored(question):
            if time.monotonic() > deadline:
                sys.exit(f"{question!r} was never answered {self.describe()}")
            self.watch(0.005)

    def disturb(self, chance: random.Random) -> None:
        if chance.random() < 0.5:
            line = chance.choice(LINES)
            self.may_load = line.startswith(MAY_LOAD)
            if self.may_load:
                self.type(TO_AN_EMPTY_PROMPT)
                self.watch(0.1)
                self.enter(line)
                return
            self.enter(line)
        for _ in range(chance.randrange(12)):
            if chance.random() < 0.1:
                termios.tcsetwinsize(self.terminal, (chance.randint(1, 60), chance.randint(1, 220)))
            self.type(chance.choice([*KEYS, "\x03"]))
            self.watch(chance.random() * 0.004)

    def measures_ceilings(self) -> bool:
        """That borrows hundreds of megabytes, in the first pause with a new number of threads."""
        with suppress(FileNotFoundError, ProcessLookupError):
            names = Path(f"/proc/{self.process.pid}").glob("task/*/comm")
            return any(name.read_text() == "vitro-ceilings\n" for name in names)
        return True

    def usage(self) -> tuple[int, int]:
        """Resident kilobytes that no file backs, and open descriptors."""
        folder = Path(f"/proc/{self.process.pid}")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.measures_ceilings() and time.monotonic() < deadline:
            self.watch(0.1)
        memory = (folder / "status").read_text().split("RssAnon:")[1].split()[0]
        return int(memory), len(os.listdir(folder / "fd"))

    def quit(self) -> int:
        self.ask("a last one, which waits for any load")
        self.type(f"{TO_AN_EMPTY_PROMPT}/quit\r")
        with suppress(OSError):
            self.watch(PATIENCE_SECONDS)
        return self.process.wait(PATIENCE_SECONDS)


def converse(chat: Chat, turns: int, chance: random.Random) -> list[tuple[int, int]]:
    usages = []
    for turn in range(1, turns + 1):
        chat.ask(f"question {turn}")
        if turn % TURNS_IN_A_CHAT == 0:
            chat.type(f"{TO_AN_EMPTY_PROMPT}{AS_AT_THE_START}")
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
        home, vitro = Path(folder), os.path.abspath(arguments.vitro)
        subprocess.run(
            [sys.executable, "-B", MIXED_HOME, vitro, arguments.tiny_model, home, REPLY], check=True
        )
        chat = Chat([vitro, *FLAGS], home)
        try:
            usages = converse(chat, arguments.turns, random.Random(arguments.seed))
            faults = [f"exit status {status}"] if (status := chat.quit()) else []
        except OSError:
            status = chat.process.wait(PATIENCE_SECONDS)
            sys.exit(f"vitro ended with {status} {chat.describe()}")
        finally:
            chat.process.kill()
        faults += [report.read_text() for report in home.glob("race.*")]
        with closing(sqlite3.connect(chat.store)) as store:
            turns = store.execute(
                "SELECT question, details || ifnull(messages, '') FROM turns"
            ).fetchall()
    stored = {question.rpartition("\n")[2] for question, _ in turns}
    for name, sign in SIGNS.items():
        count = sum(sign in question + rest for question, rest in turns)
        print(f"turns with {name}: {count}")
        faults += [f"no turn had {name}"] * (count == 0 and arguments.turns >= TURNS_TO_MEET_ALL)
    asked = {f"question {turn + 1}" for turn in range(arguments.turns)}
    print(f"{len(asked & stored)} of {len(asked)} questions are stored")
    faults += [f"{question} was lost" for question in asked - stored]
    faults += [] if arguments.sanitized else judge_growth(usages)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
