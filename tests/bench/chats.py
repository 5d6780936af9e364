"""Benchmarks of saved chats: `kill VITRO TINY_MODEL` and `resume VITRO MODEL [TOKENS]`."""

import contextlib
import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

KILLS = 50
SPEEDUP_TARGET = 20
REPLY = "abcdefghijklmnopqrstuvwxyz."


def run(*command: str, piped: str = "") -> str:
    return subprocess.run(command, input=piped, text=True, capture_output=True, check=True).stdout


def shown_until_killed(vitro: str, model: str, number: int) -> str:
    """Each reply is followed by a note, which shows that it had finished."""
    lines = "".join(f"{number}-{turn}\n/system\n" for turn in range(2000))
    command = [vitro, "-m", model, "-t", "1", "-c", "512", "--plain"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(lines, timeout=random.uniform(0, 0.6))
        process.kill()
        return process.communicate()[0]


def kill(folder: Path, vitro: str, tiny_model: str) -> bool:
    model = str(folder / "tiny.gguf")
    run(tiny_model, model, "--say", REPLY)
    store = folder / "vitro/chats.db"
    questions = replies = lost = 0
    for number in range(KILLS):
        shown = shown_until_killed(vitro, model, number)
        begun, finished = len(re.findall("^a", shown, re.M)), shown.count("No system prompt")
        chats = json.loads(run(vitro, "chats", "-o", "json"))
        turns = []
        if chats and chats[0]["title"] == f"{number}-0":
            exported = run(vitro, "chats", "export", str(chats[0]["id"]), "-o", "json")
            turns = json.loads(exported)["chats"][0]["turns"]
        stored = {turn["question"]: turn["reply"] for turn in turns}
        lost += sum(f"{number}-{turn}" not in stored for turn in range(begun))
        lost += sum(stored.get(f"{number}-{turn}") != REPLY for turn in range(finished))
        questions, replies = questions + begun, replies + finished
    with contextlib.closing(sqlite3.connect(store)) as connection:
        integrity = connection.execute("PRAGMA integrity_check").fetchone()[0]
    print(f"{KILLS} kills: {lost} lost of {questions} questions and {replies} finished replies")
    print(f"SQLite's integrity check: {integrity}")
    return lost == 0 and replies > 0 and integrity == "ok"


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
