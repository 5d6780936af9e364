"""Times vitro and its peers in turn on the same files, and prints the ratios as Markdown.

A peer is any program with llama-bench's flags and JSON rows. One that knows -rtr runs both ways.
Each test is held against whichever peer has the best median on it. A ratio is taken within each
round, since a shared machine's speed drifts between rounds. Decode is also held against the
memory's bandwidth, which vitro measures just before it.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Row = dict[str, float]  # the numbers of one test: avg_ts, and for vitro of_bandwidth


@dataclass(frozen=True)
class Engine:
    name: str
    command: tuple[str, ...]
    has_depth: bool = True  # else it can start at a depth only when decoding, with -gp


def describe_peer(path: str) -> list[Engine]:
    usage = subprocess.run([path, "--help"], capture_output=True, text=True, check=False).stdout
    variants = [("-rtr", "0"), ("-rtr", "1")] if "-rtr" in usage else [()]
    return [
        Engine(" ".join((Path(path).name, *flags)), (path, *flags), "-gp" not in usage)
        for flags in variants
    ]


def run(engine: Engine, model: str, threads: int, *flags: object) -> list[Row]:
    command = [*engine.command, "-m", model, "-t", str(threads), "-r", "1", "-o", "json"]
    result = subprocess.run(
        [*command, *map(str, flags)], capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        sys.exit(f"{engine.name} failed on {model}:\n{result.stderr}")
    # Some peers print notes before their JSON.
    rows: list[Row] = json.loads(result.stdout[result.stdout.index("[") :])
    return rows


def measure(engine: Engine, model: str, options: argparse.Namespace) -> dict[str, Row]:
    """By the test's name."""
    prompt, count, depth = options.prompt, options.generate, options.depth
    at = f" @ d{depth}" if depth else ""
    if engine.has_depth or not depth:
        flags = ("-p", prompt, "-n", count, *(("-d", depth) if depth else ()))
        prefill, decode = run(engine, model, options.threads, *flags)
    else:
        # The prompt's time is the difference between two prefills.
        flags = ("-p", f"{depth},{depth + prompt}", "-n", 0, "-gp", f"{depth},{count}")
        short, long, decode = run(engine, model, options.threads, *flags)
        seconds = (depth + prompt) / long["avg_ts"] - depth / short["avg_ts"]
        prefill = {"avg_ts": prompt / seconds}
    return {f"pp{prompt}{at}": prefill, f"tg{count}{at}": decode}


def compare(
    vitro: Engine, peers: list[Engine], model: str, options: argparse.Namespace
) -> Iterator[tuple[str, float]]:
    """Prints a row for each test, and yields its name and ratio."""
    shares: dict[str, list[float]] = defaultdict(list)
    rates: dict[str, dict[Engine, list[float]]] = defaultdict(lambda: defaultdict(list))
    engines = [vitro, *peers]
    for _ in range(options.rounds):
        for engine in engines:
            for test, row in measure(engine, model, options).items():
                print(Path(model).name, engine.name, test, row["avg_ts"], file=sys.stderr)
                rates[test][engine].append(row["avg_ts"])
                if row.get("of_bandwidth"):
                    shares[test].append(row["of_bandwidth"])
        engines.reverse()
    for test, by_engine in rates.items():
        medians = {engine: statistics.median(runs) for engine, runs in by_engine.items()}
        best = max(peers, key=medians.__getitem__)
        ratios = [
            ours / theirs for ours, theirs in zip(by_engine[vitro], by_engine[best], strict=True)
        ]
        share = f"{statistics.median(shares[test]):.2f}" if shares[test] else ""
        print(
            f"| {Path(model).name} | {test} | {medians[vitro]:.2f} | {medians[best]:.2f} "
            f"| {best.name} | {statistics.median(ratios):.2f} "
            f"| {min(ratios):.2f} to {max(ratios):.2f} | {share} |",
            flush=True,
        )
        yield test, statistics.median(ratios)


def default_model(vitro: Path) -> str:
    """SmolLM2-360M as a GGUF file, kept beside the program."""
    path = vitro.with_name("SmolLM2-360M-Instruct-Q8_0.gguf")
    if not path.exists():
        subprocess.run(
            [vitro, "quantize", "HuggingFaceTB/SmolLM2-360M-Instruct", path, "Q8_0"], check=True
        )
    return str(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="GGUF files; SmolLM2-360M if none")
    parser.add_argument("--vitro", type=Path, required=True)
    parser.add_argument("--peer", action="append", required=True)
    parser.add_argument("--isa", help="vitro's kernels, to match a peer that was built for them")
    parser.add_argument("-p", "--prompt", type=int, default=512)
    parser.add_argument("-n", "--generate", type=int, default=32)
    parser.add_argument("-d", "--depth", type=int, default=0)
    parser.add_argument("-t", "--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("-r", "--rounds", type=int, default=3)
    options = parser.parse_args()
    if min(options.prompt, options.generate, options.threads, options.rounds) < 1:
        parser.error("-p, -n, -t and -r must be at least 1")
    for path in options.peer:
        if not os.access(path, os.X_OK):
            parser.error(f"the peer {path} is not a program")

    isa = ("--isa", options.isa) if options.isa else ()
    vitro = Engine("vitro", (str(options.vitro), "bench", "--bandwidth", *isa))
    peers = [engine for path in options.peer for engine in describe_peer(path)]
    models = options.models or [default_model(options.vitro)]
    print("| file | test | vitro, tok/s | best peer | which | ratio | spread | of bandwidth |")
    print("| --- | --- | ---: | ---: | --- | ---: | --- | ---: |", flush=True)
    ratios: dict[str, list[float]] = defaultdict(list)
    for model in models:
        for test, ratio in compare(vitro, peers, model, options):
            ratios[test].append(ratio)
    for test, values in ratios.items():
        print(f"| geometric mean | {test} | | | | {statistics.geometric_mean(values):.2f} | | |")


if __name__ == "__main__":
    main()
