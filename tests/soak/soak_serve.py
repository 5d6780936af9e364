"""Sends `vitro serve` good requests, bad ones and abandoned ones, from many clients at once.

After each tenth of them the server falls idle, and its memory and descriptors are counted. It fails
if they grow, if a seed's reply changes, if a status is wrong or if a sanitizer reports.
"""

import argparse
import json
import os
import random
import re
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 50  # less than the server's, whose timeouts would hide a leak
CLIENTS = 12
PARTS = 10
MOST_GROWTH_KB = 2000  # what malloc keeps of large bodies comes and goes
CHAT = "/v1/chat/completions"
SCHEMA = {"type": "object", "properties": {"a": {"enum": [1, 2]}}, "additionalProperties": False}
EXTRAS: list[dict[str, Any]] = [
    {},
    {"stop": ["a", "b"]},
    {"logprobs": True, "top_logprobs": 5},
    {"regex": "[a-z]{9}"},
    {"response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}}},
]
BAD: list[tuple[str, bytes, dict[str, str], int]] = [
    (CHAT, b'{"messages": [{"role": "user", "content": "a"}], "n": 2}', {}, 400),
    (CHAT, b'{"messages": [{"role": "user", "content": "%s"}]}' % (b"a" * 5000), {}, 400),
    (CHAT, b'{"messages": [{"role": "user", "content": "a"}], "regex": "("}', {}, 400),
    (CHAT, b"[" * 5000, {}, 400),
    (CHAT, b" " * 4_000_001, {}, 413),
    (CHAT, b"{}", {"Origin": "null"}, 403),
    ("/v1/completions", b'{"prompt": [[1], [99999], [2]]}', {}, 400),
    ("/v1/none", b"{}", {}, 404),
]


def require(condition: bool, complaint: object) -> None:
    if not condition:
        raise AssertionError(complaint)


def good_body(dice: random.Random) -> dict[str, Any]:
    messages = [{"role": "user", "content": "word " * dice.choice((1, 8, 30))}]
    return {"messages": messages, "seed": dice.randrange(4), "max_tokens": 12} | dice.choice(EXTRAS)


class Soak:
    def __init__(self, port: int) -> None:
        self.port = port
        self.replies: dict[str, str] = {}

    def fetch(self, path: str, body: bytes | None, headers: dict[str, str]) -> tuple[int, str]:
        with closing(HTTPConnection("127.0.0.1", self.port, PATIENCE_SECONDS)) as connection:
            connection.request("POST" if body else "GET", path, body, headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def ask_well(self, dice: random.Random) -> None:
        body, streams = good_body(dice), dice.random() < 0.5
        status, text = self.fetch(CHAT, json.dumps(body | {"stream": streams}).encode(), {})
        require(status == 200, text)
        if streams:
            chunks = [json.loads(event[6:]) for event in text.split("\n\n")[:-2]]
            reply = "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)
        else:
            reply = json.loads(text)["choices"][0]["message"]["content"]
        require(self.replies.setdefault(json.dumps(body), reply) == reply, ("it changed", body))

    def score(self, dice: random.Random) -> None:
        prompts = [[dice.randrange(256) for _ in range(20)] for _ in range(3)]
        body = {"prompt": prompts, "echo": True, "logprobs": 1, "max_tokens": 1}
        status, text = self.fetch("/v1/completions", json.dumps(body).encode(), {})
        require(status == 200 and len(json.loads(text)["choices"]) == len(prompts), text)

    def ask_badly(self, dice: random.Random) -> None:
        path, body, headers, expected = dice.choice(BAD)
        status, text = self.fetch(path, body, headers)
        require(status == expected and "message" in json.loads(text)["error"], text)

    def leave(self, dice: random.Random) -> None:
        """Inside the request, or at some moment of the reply; with a close or with a reset."""
        body = json.dumps(good_body(dice) | {"max_tokens": None, "stream": dice.random() < 0.5})
        request = f"POST {CHAT} HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            cut = dice.randrange(len(request)) if dice.random() < 0.3 else len(request)
            connection.sendall(request[:cut])
            time.sleep(dice.choice((0, 0.002, 0.05)))
            if dice.random() < 0.5:
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def send_noise(self, dice: random.Random) -> None:
        with socket.create_connection(("127.0.0.1", self.port)) as noisy, suppress(ConnectionError):
            noisy.sendall(dice.randbytes(dice.choice((9, 900, 90_000))) + b"\r\n\r\n")

    def run(self, seed: int) -> None:
        dice = random.Random(seed)
        acts = self.ask_well, self.score, self.ask_badly, self.leave, self.send_noise
        dice.choices(acts, (50, 5, 20, 20, 5))[0](dice)

    def is_idle(self) -> bool:
        metrics = self.fetch("/metrics", None, {})[1]
        return re.findall(r"(?m)^vitro_num_requests_\w+ (\d+)", metrics) == ["0", "0"]


def settle(soak: Soak, pid: int, descriptors: int) -> int:
    """Waits until every job and every descriptor is given back. Returns the memory in kB."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not soak.is_idle():
        require(time.monotonic() < deadline, "a request never ended")
        time.sleep(0.05)
    while len(os.listdir(f"/proc/{pid}/fd")) > descriptors:
        require(time.monotonic() < deadline, "a descriptor was never closed")
        time.sleep(0.05)
    return int(re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def run_parts(server: subprocess.Popen[str], requests: int, seed: int) -> list[int]:
    assert server.stderr
    soak = Soak(int(re.findall(r"127\.0\.0\.1:(\d+)", server.stderr.readline())[0]))
    descriptors = len(os.listdir(f"/proc/{server.pid}/fd"))
    sizes = []
    with ThreadPoolExecutor(CLIENTS) as clients:
        for part in range(PARTS):
            first, end = (requests * at // PARTS for at in (part, part + 1))
            list(clients.map(soak.run, range(seed * requests + first, seed * requests + end)))
            sizes.append(settle(soak, server.pid, descriptors))
            print(f"{end} requests: {sizes[-1]} kB, {descriptors} descriptors", flush=True)
    return sizes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tiny_model")
    parser.add_argument("vitro")
    parser.add_argument("--requests", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sanitized", action="store_true", help="its memory is not judged")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        model = f"{home}/tiny.gguf"
        subprocess.run([options.tiny_model, model, "--context", "384"], check=True)
        command = [options.vitro, "serve", "-m", model, "--port", "0", "-np", "4"]
        with subprocess.Popen(
            command, env={"HOME": home}, stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                sizes = run_parts(server, options.requests, options.seed)
            finally:
                server.terminate()
            said = server.communicate(timeout=PATIENCE_SECONDS)[1]
    require(server.returncode == 0 and not said, said)
    growth = statistics.median(sizes[-3:]) - statistics.median(sizes[2:5])
    print(f"memory grew by {growth:.0f} kB after the first part of the run")
    return 0 if options.sanitized or growth <= MOST_GROWTH_KB else 1


if __name__ == "__main__":
    sys.exit(main())
