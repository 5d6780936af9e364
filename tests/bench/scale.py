"""Measures each kind of work at a size and at ten times that size.

Usage: [REPETITIONS=3] scale.py VITRO TINY_MODEL [WORK...]

The model is tiny, so that the cost is vitro's own. It is the CPU time and the peak resident memory
of a whole process, the best of several. It fails if either grows much faster than the size.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import scale_inputs
from scale_cost import MODEL, SENTENCE, TINY_MODEL, Cost, Costs, cost

REPETITIONS = int(os.environ.get("REPETITIONS", 3))
FACTOR = 10
MOST_GROWTH = 1.5 * FACTOR  # a quadratic cost's would be FACTOR squared


def import_chats(chats: int, turns: int) -> Cost:
    def turn(chat: int, number: int) -> dict[str, object]:
        tokens = [[end, 0.01, [1, "a", 0.5], [2, "b", 0.25]] for end in range(20)]
        texts = {"question": f"word{chat} {number}", "reply": SENTENCE * 10, "tokens": tokens}
        return texts | {"parent": number - 1 if number else None}

    times = {"date": 0, "updated": 0, "current": turns - 1}
    listed = [times | {"turns": [turn(chat, n) for n in range(turns)]} for chat in range(chats)]
    exported = json.dumps({"format": "vitro-chats", "version": 1, "chats": listed})
    return cost("chats", "import", "-", piped=exported)


def attachment(kilobytes: int) -> Costs:
    Path("file").write_text(SENTENCE * (kilobytes * 1000 // len(SENTENCE)))
    return {"/read": cost(*MODEL, "--plain", "-c", "10000000", piped="/read file\n")}


def script(turns: int) -> Costs:
    Path("a.replay").write_text('/set temp 0\n"""\nhi\n"""\n/expect Hi\n/new\n' * turns)
    return {
        "record": cost("replay", *MODEL, "a.replay", "--record"),
        "compare": cost("replay", *MODEL, "a.replay", "--junit", "junit.xml", "-o", "json"),
    }


def chat(turns: int) -> Costs:
    flags = *MODEL, "--plain", "-c", "128"
    return {
        "import": import_chats(1, turns),
        "resume": cost(*flags, "--continue"),
        "export": cost("chats", "export", "1", "-o", "json"),
        "talk": cost(*flags, piped="hi\n" * turns),
        "retry": cost(*flags, piped="hi\n" + "/retry\n" * turns),
    }


def store(chats: int) -> Costs:
    return {
        "import": import_chats(chats, 5),
        "list": cost("chats"),
        "search": cost("chats", "search", "green", "river"),
        "talk": cost(*MODEL, "--plain", piped="hi\n"),
        "delete": cost("chats", "delete", *(str(chat + 1) for chat in range(chats))),
    }


WORKS: list[tuple[Callable[[int], Costs], int, str]] = [
    (attachment, 700, "kB"),
    (script, 300, "turns"),
    (chat, 300, "turns"),
    (store, 300, "chats"),
    (scale_inputs.schema, 300, "properties or values"),
    (scale_inputs.tools, 50, "tools"),
    (scale_inputs.tool_result, 700, "kB"),
    (scale_inputs.request, 400, "messages"),
    (scale_inputs.cases, 300, "rows"),
    (scale_inputs.roles, 90, "roles, or kB in one"),
    (scale_inputs.aliases, 2000, "short names"),
    (scale_inputs.mentions, 100, "files"),
    (scale_inputs.shell_output, 2000, "kB"),
    (scale_inputs.formulas, 1000, "formulas"),
    (scale_inputs.folder, 500, "files"),
    (scale_inputs.ignore_file, 500, "rules, for 1,000 files"),
    (scale_inputs.report, 30, "files in each of two folders"),
    (scale_inputs.code, 2000, "blocks"),
]


def best(work: Callable[[int], Costs], size: int) -> Costs:
    """Each run has an empty folder, which is also where vitro keeps its files."""
    runs = []
    for _ in range(REPETITIONS):
        os.makedirs("run/vitro")
        os.symlink("../../ceilings", "run/vitro/ceilings")
        with contextlib.chdir("run"):
            os.symlink("../tiny.gguf", "tiny.gguf")
            runs.append(work(size))
        shutil.rmtree("run")
    return {name: min(run[name] for run in runs) for name in runs[0]}


def measure_ceilings() -> None:
    """Otherwise each slow run would measure them, with a buffer of hundreds of megabytes."""
    os.mkdir("ceilings")
    best(lambda _: {"": cost(*MODEL, "-p", "hi", "--profile", "profile.json")}, 0)
    if not os.listdir("ceilings"):
        print("The machine is busy, so some figures include measuring its ceilings.")


def compare(work: Callable[[int], Costs], size: int, unit: str) -> bool:
    small, large = best(work, size), best(work, FACTOR * size)
    print(f"{work.__name__}, {size} and {FACTOR * size} {unit}:")
    linear = True
    for name, before in small.items():
        after = large[name]
        time, memory = after.seconds / before.seconds, after.megabytes / before.megabytes
        print(
            f"  {name:11}{before.seconds:7.3f} s {after.seconds:7.3f} s {time:5.1f}x"
            f"{before.megabytes:7.0f} MB {after.megabytes:4.0f} MB {memory:5.1f}x",
            flush=True,
        )
        linear &= max(time, memory) <= MOST_GROWTH
    return linear


def main() -> int:
    names = sys.argv[3:]
    if unknown := set(names) - {work.__name__ for work, _, _ in WORKS}:
        sys.exit(f"there is no such work: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory(prefix="vitro-bench-") as folder, contextlib.chdir(folder):
        for kind in "DATA", "CACHE", "CONFIG":
            os.environ[f"XDG_{kind}_HOME"] = f"{folder}/run"
        subprocess.run([TINY_MODEL, "tiny.gguf", "--say", "Hi"], check=True)
        measure_ceilings()
        results = [compare(*work) for work in WORKS if not names or work[0].__name__ in names]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
