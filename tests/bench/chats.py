"""Benchmarks of saved chats: `kill VITRO TINY_MODEL [KILLS]` and `resume VITRO MODEL [TOKENS]`."""

import contextlib
import itertools
import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

MIXED_HOME = Path(__file__).resolve().parents[1] / "e2e/mixed_home.py"
MIXES = {  # a model, and the commands with which its chat begins
    "plain": ("talker", ""),
    "tools": ("caller", ""),
    "recurrent": ("recurrent", "/role poet\n/set threads 2\n"),
    "schema": ("recurrent", "/schema schema.json\n"),
    "folder": ("talker", "/read notes\n"),
}
FLAGS = "-t 1 -c 2048 -n 80 --top-k 37 --allow-tool add".split()
END_OF_REPLY = "top-k 37\n"
MOST_SECONDS = 1.5
SPEEDUP_TARGET = 20
REPLY = "abcdefghijklmnopqrstuvwxyz."


def run(*command: str, piped: str = "") -> str:
    return subprocess.run(command, input=piped, text=True, capture_output=True, check=True).stdout


def shown_until_killed(vitro: str, mix: str, number: int) -> tuple[str, str]:
    """Standard output and error. A note follows each reply, which shows that it had finished."""
    model, commands = MIXES[mix]
    lines = commands + "".join(f"/set top-k\n{number}-{turn}\n" for turn in range(2000))
    command = [vitro, "-m", model, *FLAGS, "--plain"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(lines, timeout=random.uniform(0, MOST_SECONDS))
        process.kill()
        return process.communicate()


def stored_turns(vitro: str, number: int) -> list[dict[str, Any]]:
    chats = json.loads(run(vitro, "chats", "-o", "json"))
    if not chats or chats[0]["title"] != f"{number}-0":
        return []
    exported = run(vitro, "chats", "export", str(chats[0]["id"]), "-o", "json")
    return list(json.loads(exported)["chats"][0]["turns"])


def kill_once(vitro: str, mix: str, number: int) -> Counter[str]:
    """Counts what had been shown, and how much of that the store lacks."""
    shown, notes = shown_until_killed(vitro, mix, number)
    *finished, unfinished = shown.split(END_OF_REPLY)[1:] or [""]
    results = notes.count("result: 5\n")
    begun = max(len(finished) + bool(unfinished.strip()), min(results, 1))
    turns = stored_turns(vitro, number)
    stored = {turn["question"].rpartition("\n")[2]: turn["reply"].strip() for turn in turns}
    lost = sum(f"{number}-{turn}" not in stored for turn in range(begun))
    lost += sum(stored.get(f"{number}-{n}") != text.strip() for n, text in enumerate(finished))
    roles = [message["role"] for turn in turns for message in turn["messages"]]
    lost += max(results - roles.count("tool"), 0)
    if turns:
        run(vitro, "--continue", "--tools", "none", "-p", "And then?")
    return Counter(questions=begun, replies=len(finished), results=results, lost=lost)


def kill(folder: Path, vitro: str, tiny_model: str, kills: str = "50") -> bool:
    vitro = os.path.abspath(vitro)
    run(sys.executable, "-B", str(MIXED_HOME), vitro, tiny_model, str(folder), REPLY)
    os.chdir(folder)
    os.environ.update(HOME=str(folder), XDG_CONFIG_HOME=str(folder / ".config"))
    counts: dict[str, Counter[str]] = {mix: Counter() for mix in MIXES}
    for number, mix in zip(range(int(kills)), itertools.cycle(MIXES)):
        counts[mix] += kill_once(vitro, mix, number)
    for mix, count in counts.items():
        print(
            f"{mix}: {count['lost']} lost of {count['questions']} questions, "
            f"{count['replies']} finished replies and {count['results']} results of tools"
        )
    with contextlib.closing(sqlite3.connect(folder / "vitro/chats.db")) as connection:
        integrity = connection.execute("PRAGMA integrity_check").fetchone()[0]
    print(f"SQLite's integrity check after {kills} kills: {integrity}")
    all_ran = all(count["replies"] + count["results"] > 0 for count in counts.values())
    return all_ran and not any(count["lost"] for count in counts.values()) and integrity == "ok"


def resume(folder: Path, vitro: str, model: str, tokens: str = "4000") -> bool:
    words = ["river", "stone", "light", "house", "green", "north", "paper", "water"]
    draw = random.Random(0)
    lines = "".join(" ".join(draw.choices(words, k=int(tokens) // 8)) + "\n" for _ in range(8))
    run(vitro, "-m", model, "--plain", "-n", "8", "-s", "0", piped=lines)
    run(vitro, "chats", "import", "-", piped=run(vitro, "chats", "export", "1", "-o", "json"))
    seconds, replies = [], []
    for chat, label in (("1", "with its cache"), ("2", "computed again")):
        start = time.monotonic()
        stats = run(vitro, "--plain", "--resume", chat, piped="And then?\n/stats\n")
        whole = time.monotonic() - start
        exported = json.loads(run(vitro, "chats", "export", chat, "-o", "json"))
        turn = exported["chats"][0]["turns"][-1]
        seconds.append(turn["tokens"][0][1])
        replies.append(turn["reply"])
        sizes = re.findall(r"Last prompt: (.* reused)", stats)[0]
        print(f"{label}: first token in {seconds[-1]:.3f} s ({sizes}); the process {whole:.2f} s")
    speedup, same = seconds[1] / seconds[0], replies[0] == replies[1]
    cache = (folder / "vitro/chats/1.kv").stat().st_size / 1e6
    print(f"{speedup:.1f}x sooner (target {SPEEDUP_TARGET}x); same reply: {same}; {cache:.0f} MB")
    return bool(speedup >= SPEEDUP_TARGET and same)


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="vitro-bench-") as folder:
        os.environ.update({f"XDG_{kind}_HOME": folder for kind in ("DATA", "CACHE", "CONFIG")})
        if sys.argv[1] == "kill":
            return 0 if kill(Path(folder), *sys.argv[2:]) else 1
        return 0 if resume(Path(folder), *sys.argv[2:]) else 1


if __name__ == "__main__":
    sys.exit(main())
