"""What one vitro costs, for scale.py: run to its end, or while it serves or shows its screen."""

import json
import os
import pty
import re
import select
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import NamedTuple

VITRO, TINY_MODEL = (str(Path(name).resolve()) for name in sys.argv[1:3])
MODEL = ("-m", "tiny.gguf", "-t", "1")
SENTENCE = "The river runs north past the `green` house. "
PATIENCE_SECONDS = 120
PAUSE_SECONDS = 1  # keys that come right after a question do not answer it

# A child's peak memory starts at its parent's size, so a small process is put in between.
LAUNCHER = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


Costs = dict[str, Cost]


def cost(*arguments: str, piped: str = "") -> Cost:
    command = [sys.executable, "-S", "-c", LAUNCHER, VITRO, *arguments]
    result = subprocess.run(command, input=piped.encode(), capture_output=True)
    if result.returncode != 0:
        sys.exit(f"vitro {' '.join(arguments)[:200]}: {result.stderr.decode()[-500:]}")
    seconds, kilobytes = map(float, result.stderr.split()[-2:])
    return Cost(seconds, kilobytes * 1024 / 1e6)


def cost_so_far(process: subprocess.Popen[bytes]) -> Cost:
    folder = Path(f"/proc/{process.pid}")
    nanoseconds = sum(int(path.read_text().split()[0]) for path in folder.glob("task/*/schedstat"))
    kilobytes = int(re.findall(r"VmHWM:\s*(\d+)", (folder / "status").read_text())[0])
    return Cost(nanoseconds / 1e9, kilobytes * 1024 / 1e6)


def cost_on_screen(*arguments: str, steps: list[tuple[str, str]]) -> Cost:
    """Each step types keys, and waits for a word to be drawn."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    os.set_blocking(ours, False)
    env = os.environ | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8", "INPUTRC": os.devnull}
    command = [VITRO, *arguments, "--no-save"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        try:
            for keys, word in [("", "help"), *steps]:
                time.sleep(PAUSE_SECONDS)
                type_until(ours, keys.encode(), word.encode())
            return cost_so_far(process)
        finally:
            process.kill()
            os.close(ours)


def type_until(terminal: int, keys: bytes, word: bytes) -> None:
    shown = b""
    while keys or word not in shown:
        can_read, can_write, _ = select.select(
            [terminal], [terminal] if keys else [], [], PATIENCE_SECONDS
        )
        if not can_read and not can_write:
            sys.exit(f"{word!r} never appeared after {shown[-500:]!r}")
        shown += os.read(terminal, 1 << 16) if can_read else b""
        keys = keys[os.write(terminal, keys) if can_write else 0 :]


@contextmanager
def api(reply: str = "Finished.", call: dict[str, str] | None = None) -> Iterator[list[str]]:
    """The flags for a server that streams the reply, after making the call if there is one."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *arguments: object) -> None:
            pass

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            pieces: list[object] = [{"content": reply[i : i + 8]} for i in range(0, len(reply), 8)]
            end = "stop"
            if call and body["messages"][-1]["role"] != "tool":
                pieces, end = [{"tool_calls": [{"index": 0, "function": call}]}], "tool_calls"
            choices = [*({"delta": piece} for piece in pieces), {"delta": {}, "finish_reason": end}]
            events = [*(json.dumps({"choices": [choice]}) for choice in choices), "[DONE]"]
            self.send_response(200)
            self.end_headers()
            self.wfile.write("".join(f"data: {event}\n\n" for event in events).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield ["--api", f"http://127.0.0.1:{server.server_port}/v1", "-m", "served"]
        server.shutdown()
