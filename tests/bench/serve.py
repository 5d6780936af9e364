"""Decode throughput of `vitro serve`: eight clients against one, vitro -p and peers.

Each rate is of streamed replies whose prompts are cached, with drafting off. The runs alternate.
A peer whose name holds "server" is driven as llama-server, by the same clients. Any other is run as
llama-batched-bench, which does not sample, and whose S_TG is taken.
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

TOPICS = ("rivers", "bread", "chess", "glass", "bees", "maps", "tides", "clocks")
PROMPTS = [f"{topic.title()}: write an essay of 2000 words on their history." for topic in TOPICS]
CLIENTS = len(PROMPTS)
SLOT_CONTEXT = 1024
SEED = 1
BATCH_TARGET, PEER_TARGET, ALONE_TARGET = 4.0, 1.5, 0.97


def is_healthy(port: int) -> bool:
    with suppress(ConnectionError), closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


@contextmanager
def serving(command: list[str]) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
    command = [*command, "--host", "127.0.0.1", "--port", str(port), "-np", str(CLIENTS)]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as server,
    ):
        try:
            while not is_healthy(port):
                if server.poll() is not None:
                    log.seek(0)
                    sys.exit(log.read()[-2000:])
                time.sleep(0.2)
            yield port
        finally:
            server.terminate()


def ask(port: int, prompt: str, tokens: int) -> str:
    """The reply's text. It is parsed only at its end, so as to leave the cores to the server."""
    body = {"messages": [{"role": "user", "content": prompt}], "max_tokens": tokens}
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        request = json.dumps(body | {"seed": SEED, "stream": True})
        connection.request("POST", "/v1/chat/completions", request)
        stream = connection.getresponse().read().decode(errors="replace")
    chunks = [json.loads(line[6:]) for line in stream.split("\n") if line.startswith("data: {")]
    choices = [choice for chunk in chunks for choice in chunk.get("choices", ())]
    if not choices or choices[-1]["finish_reason"] != "length":
        sys.exit(f"a reply ended before {tokens} tokens; try a smaller -n: {stream[-300:]}")
    return "".join(choice["delta"].get("content") or "" for choice in choices)


def time_clients(port: int, count: int, tokens: int) -> tuple[float, str]:
    """Tokens a second, and the first client's reply."""
    with ThreadPoolExecutor(count) as clients:
        list(clients.map(lambda prompt: ask(port, prompt, 2), PROMPTS[:count]))
        began = time.perf_counter()
        replies = list(clients.map(lambda prompt: ask(port, prompt, tokens), PROMPTS[:count]))
        return count * tokens / (time.perf_counter() - began), replies[0]


def time_single_answer(command: list[str], tokens: int) -> float:
    """From its first byte to its last. With a profile, vitro loads every weight beforehand."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-p", PROMPTS[0], "-s", str(SEED), "-n", str(tokens), "--profile", f"{folder}/p"]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            [*command, *flags], stdin=quiet, stdout=subprocess.PIPE, stderr=quiet
        ) as answer:
            assert answer.stdout
            output = answer.stdout.fileno()
            times = [time.perf_counter() for _ in iter(lambda: os.read(output, 4096), b"")]
    if answer.returncode != 0 or len(times) < 2:
        sys.exit("vitro -p failed")
    return (tokens - 1) / (times[-1] - times[0])


def time_peer(peer: Path, flags: list[str], tokens: int) -> float:
    command = [str(peer), *flags, "-c", str(CLIENTS * SLOT_CONTEXT)]
    if "server" in peer.name:
        with serving(command) as port:
            return time_clients(port, CLIENTS, tokens)[0]
    command += ["-npp", "32", "-ntg", str(tokens), "-npl", str(CLIENTS)]
    output = subprocess.check_output(command, stderr=subprocess.STDOUT).decode(errors="replace")
    rows = [line.split("|") for line in output.splitlines() if line.startswith("|")]
    return float(rows[-1][[cell.strip() for cell in rows[0]].index("S_TG t/s")])


def report(name: str, ratios: list[float], target: float) -> bool:
    median = statistics.median(ratios)
    print(
        f"{name}: {median:.3f}x [{min(ratios):.3f}, {max(ratios):.3f}],"
        f" target {target}x: {'met' if median >= target else 'missed'}"
    )
    return median >= target


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vitro")
    parser.add_argument("model")
    parser.add_argument("--peer", type=Path, action="append", default=[])
    parser.add_argument("-n", "--tokens", type=int, default=128)
    parser.add_argument("-r", "--rounds", type=int, default=3)
    parser.add_argument("-t", "--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    shared = ["-m", options.model, "-t", str(options.threads)]
    flags = [*shared, "-c", str(SLOT_CONTEXT), "--draft", "off"]
    ratios: dict[tuple[str, float], list[float]] = defaultdict(list)
    for _ in range(options.rounds):
        with serving([options.vitro, "serve", *flags]) as port:
            one, alone = time_clients(port, 1, options.tokens)
            eight, under_load = time_clients(port, CLIENTS, options.tokens)
        if alone != under_load:
            sys.exit("a reply differs under load")
        single = time_single_answer([options.vitro, *flags], options.tokens)
        print(f"tok/s: eight clients {eight:.1f}, one {one:.1f}, vitro -p {single:.1f}", flush=True)
        ratios["eight clients against one", BATCH_TARGET].append(eight / one)
        ratios["one client against vitro -p", ALONE_TARGET].append(one / single)
        for peer in options.peer:
            rate = time_peer(peer, shared, options.tokens)
            print(f"       {peer} {rate:.1f}", flush=True)
            ratios[f"eight clients against {peer}", PEER_TARGET].append(eight / rate)
    met = [report(name, values, target) for (name, target), values in ratios.items()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
