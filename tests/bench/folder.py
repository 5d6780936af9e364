"""Questions over a folder that does not fit: `BUILD [recall | speed | tuning]`.

The questions in folder_questions.jsonl are model-labelled. An answer is a file and a phrase, and a
question counts if vitro sends a passage of that file that holds the phrase. `recall` plays the
held-out part. `tuning` plays the part that ranking may be tuned on, and lists its misses.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import threading
from contextlib import chdir
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, ClassVar

COMMIT = "fd1c5a9"
RECALL_TARGET = 0.85
INDEX_SECONDS, SEARCH_SECONDS = 60, 0.1
CONTEXTS = {"3,000 tokens": 8192, "2,000 tokens": 4020}  # vitro's limit, and half of a context
FILES, BYTES = 10_000, 100_000_000
LINES = Path(__file__).with_name("folder_questions.jsonl").read_text().splitlines()
QUESTIONS: list[dict[str, Any]] = [json.loads(line) for line in LINES]


class Server(BaseHTTPRequestHandler):
    """Keeps the last message of each request."""

    messages: ClassVar[list[str]] = []
    context = 0

    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        models = {"data": [{"id": "any", "max_model_len": self.context}]}
        self.wfile.write(json.dumps(models).encode())

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.messages.append(body["messages"][-1]["content"])
        chunk = {"choices": [{"delta": {"content": "Yes."}, "finish_reason": "stop"}]}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


def run(*command: str | Path, piped: bytes = b"") -> bytes:
    return subprocess.run(command, input=piped, capture_output=True, check=True).stdout


def make_corpora(folder: Path) -> None:
    (folder / "vitro").mkdir(parents=True)
    run("tar", "-xC", folder / "vitro", piped=run("git", "archive", COMMIT))
    left_out = "test", "tests", "idlelib", "*-packages", "__pycache__", "config-*", "lib-dynload"
    library = sysconfig.get_path("stdlib")
    shutil.copytree(library, folder / "python", True, shutil.ignore_patterns(*left_out))


def ask(vitro: Path, corpus: Path, questions: list[dict[str, Any]]) -> list[bool]:
    """Through a stand-in server, for which vitro takes 3 bytes as a token."""
    lines = "".join(f"/read {corpus.name}\n{each['question']}\n/new\n" for each in questions)
    Server.messages.clear()
    with HTTPServer(("127.0.0.1", 0), Server) as server, chdir(corpus.parent):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        run(vitro, "--api", url, "--plain", piped=lines.encode())
        server.shutdown()
    found = []
    for question, message in zip(questions, Server.messages, strict=True):
        passages = message.split(f"\n\n{corpus.name}/")
        found.append(
            any(
                passage.startswith(f"{file}:") and phrase in passage
                for file, phrase in question["answers"]
                for passage in passages
            )
        )
    return found


def recall(vitro: Path, corpora: Path, part: str) -> bool:
    shares: list[float] = []
    for budget, context in CONTEXTS.items():
        Server.context = context
        found = []
        for corpus in "vitro", "python":
            questions = [q for q in QUESTIONS if (q["part"], q["corpus"]) == (part, corpus)]
            results = ask(vitro, corpora / corpus, questions)
            print(f"{part}, {budget}, {corpus}: {sum(results)} of {len(results)}")
            found += results
            for question, result in zip(questions, results, strict=True):
                if not result and part == "tuning" and not shares:
                    print(f"  missed: {question['question']}")
        shares.append(sum(found) / len(found))
        print(f"{part}, {budget}: {shares[-1]:.1%} of {len(found)} (target {RECALL_TARGET:.0%})")
    return shares[0] >= RECALL_TARGET


def make_large_folder(corpora: Path, folder: Path) -> None:
    """The corpora's text, repeated and cut into files of one size."""
    paths = sorted(path for path in corpora.rglob("*") if path.suffix in {".py", ".c", ".h"})
    text = b"".join(path.read_bytes() for path in paths if not path.is_symlink())
    text *= BYTES // len(text) + 1
    size = BYTES // FILES
    for number in range(FILES):
        path = folder / f"{number // 100}/{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text[number * size : (number + 1) * size])


def speed(program: Path, corpora: Path, folder: Path) -> bool:
    def timed(*questions: str) -> list[list[float]]:
        lines = run(program, folder, *questions).splitlines()
        return [[float(word) for word in line.split()] for line in lines]

    make_large_folder(corpora, folder)
    rows = timed(*(each["question"] for each in QUESTIONS))
    indexing, _, files = rows[0]
    size = sum(path.stat().st_size for path in folder.parent.glob("home/vitro/index/*"))
    print(f"{files:.0f} files, {BYTES / 1e6:.0f} MB: indexed in {indexing:.1f} s", end=" ")
    print(f"(target {INDEX_SECONDS} s); the cache holds {size / 1e6:.0f} MB")
    checks, searches = [row[0] for row in rows[1:]], [row[1] for row in rows]
    for name, seconds in ("check for changes", checks), ("search", searches):
        print(f"{name}: median {statistics.median(seconds):.3f} s, slowest {max(seconds):.3f} s")
    (folder / "0/0.py").write_text("changed")
    print(f"refresh after an edit: {timed('changed')[0][0]:.2f} s")
    (folder / "0/1.py").unlink()
    print(f"refresh after a deletion, which rewrites the index: {timed('changed')[0][0]:.2f} s")
    return files == FILES and indexing <= INDEX_SECONDS and max(searches) <= SEARCH_SECONDS


def main() -> int:
    build, jobs = Path(sys.argv[1]).resolve(), sys.argv[2:] or ["speed", "tuning", "recall"]
    with tempfile.TemporaryDirectory(prefix="vitro-bench-") as name:
        folder, met = Path(name), True
        make_corpora(folder / "corpora")
        os.environ |= {f"XDG_{kind}_HOME": f"{name}/home" for kind in ("DATA", "CACHE", "CONFIG")}
        if "speed" in jobs:
            met &= speed(build / "tests/bench/folder_search", folder / "corpora", folder / "large")
        if "recall" in jobs:
            met &= recall(build / "vitro", folder / "corpora", "held-out")
        if "tuning" in jobs:
            met &= recall(build / "vitro", folder / "corpora", "tuning")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
