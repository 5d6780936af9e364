"""Times each kind of work at a size and at ten times that size.

Usage: scale.py VITRO TINY_MODEL

The model is tiny, so that the time is vitro's own. Each time is the CPU time of whole processes,
the best of several. It fails if a time grows much faster than its size.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

REPETITIONS = 3
FACTOR = 10
MOST_GROWTH = 1.5 * FACTOR  # a quadratic cost's would be FACTOR squared
SENTENCE = "The river runs north past the `green` house. "
VITRO, TINY_MODEL = (str(Path(name).resolve()) for name in sys.argv[1:3])
MODEL = ("-m", "tiny.gguf", "-t", "1")


def seconds(*arguments: str, piped: str = "") -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run([VITRO, *arguments], input=piped, text=True, capture_output=True)
    if result.returncode != 0:
        sys.exit(f"vitro {' '.join(arguments)}: {result.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def import_chats(chats: int, turns: int) -> float:
    def turn(chat: int, number: int) -> dict[str, object]:
        tokens = [[end, 0.01, [1, "a", 0.5], [2, "b", 0.25]] for end in range(20)]
        texts = {"question": f"word{chat} {number}", "reply": SENTENCE * 10, "tokens": tokens}
        return texts | {"parent": number - 1 if number else None}

    times = {"date": 0, "updated": 0, "current": turns - 1}
    listed = [times | {"turns": [turn(chat, n) for n in range(turns)]} for chat in range(chats)]
    exported = json.dumps({"format": "vitro-chats", "version": 1, "chats": listed})
    return seconds("chats", "import", "-", piped=exported)


def attachment(kilobytes: int) -> dict[str, float]:
    Path("file").write_text(SENTENCE * (kilobytes * 1000 // len(SENTENCE)))
    return {"/read": seconds(*MODEL, "--plain", "-c", "10000000", piped="/read file\n")}


def script(turns: int) -> dict[str, float]:
    Path("a.replay").write_text('/set temp 0\n"""\nhi\n"""\n/expect Hi\n/new\n' * turns)
    return {
        "record": seconds("replay", *MODEL, "a.replay", "--record"),
        "compare": seconds("replay", *MODEL, "a.replay", "--junit", "junit.xml", "-o", "json"),
    }


def chat(turns: int) -> dict[str, float]:
    flags = *MODEL, "--plain", "-c", "128"
    return {
        "import": import_chats(1, turns),
        "resume": seconds(*flags, "--continue"),
        "export": seconds("chats", "export", "1", "-o", "json"),
        "talk": seconds(*flags, piped="hi\n" * turns),
        "retry": seconds(*flags, piped="hi\n" + "/retry\n" * turns),
    }


def store(chats: int) -> dict[str, float]:
    return {
        "import": import_chats(chats, 5),
        "list": seconds("chats"),
        "search": seconds("chats", "search", "green", "river"),
        "talk": seconds(*MODEL, "--plain", piped="hi\n"),
        "delete": seconds("chats", "delete", *(str(chat + 1) for chat in range(chats))),
    }


def best(work: Callable[[int], dict[str, float]], size: int) -> dict[str, float]:
    runs = []
    for _ in range(REPETITIONS):
        shutil.rmtree("vitro", ignore_errors=True)
        runs.append(work(size))
    return {name: min(run[name] for run in runs) for name in runs[0]}


def main() -> int:
    linear = True
    with tempfile.TemporaryDirectory(prefix="vitro-bench-") as folder:
        os.chdir(folder)
        os.environ.update({f"XDG_{kind}_HOME": folder for kind in ("DATA", "CACHE", "CONFIG")})
        subprocess.run([TINY_MODEL, "tiny.gguf", "--say", "Hi"], check=True)
        for work, size, unit in (
            (attachment, 700, "kB"),
            (script, 300, "turns"),
            (chat, 300, "turns"),
            (store, 300, "chats"),
        ):
            small, large = best(work, size), best(work, FACTOR * size)
            print(f"{work.__name__}, {size} and {FACTOR * size} {unit}:")
            for name, time in small.items():
                growth = large[name] / time
                print(f"  {name:8}{time:7.3f} s {large[name]:7.3f} s {growth:5.1f}x", flush=True)
                linear &= growth <= MOST_GROWTH
    return 0 if linear else 1


if __name__ == "__main__":
    sys.exit(main())
