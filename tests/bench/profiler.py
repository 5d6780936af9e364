"""Holds the profiler to its targets: little unexplained time, agreement with perf, and low cost."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

WORKLOAD = ["-no-cnv", "-p", "Once upon a time", "-s", "0", "--draft", "off", "--no-save"]
PRODUCTS = ("qkv", "attn out", "ffn gate+up", "ffn down", "logits")


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True)
    return done.stdout.decode(errors="replace")


def phases_of(command: list[str], folder: Path) -> dict[str, Any]:
    output_of(*command, "--profile", folder / "profile.json")
    phases: dict[str, Any] = json.loads((folder / "profile.json").read_text())["phases"]
    return phases


def sampled_place(stack: str) -> str:
    """All products share their code, so the address that called one tells them apart."""
    frames = [line.split()[:2] for line in stack.splitlines()[1:]]
    names = [frame[-1] for frame in frames]
    if "projection_run" in names[:-1]:
        return "product at " + frames[names.index("projection_run") + 1][0]
    return "attention" if "attend" in names else "the rest"


def shares_beside_perf(command: list[str], folder: Path) -> list[tuple[str, float, float]]:
    """One thread, so that every stack shows its caller. Products are paired off by their size."""
    data = str(folder / "perf.data")
    record = ["perf", "record", "-q", "-g", "-e", "cpu-clock:u", "-F", "2000", "-o", data]
    phases = phases_of([*record, *command, "-t", "1"], folder).values()
    total = sum(phase["seconds"] for phase in phases)
    ours = dict.fromkeys((*PRODUCTS, "attention", "the rest"), 0.0)
    for row in (row for phase in phases for row in phase["kernels"]):
        ours[row["name"] if row["name"] in ours else "the rest"] += 100 * row["seconds"] / total

    script = output_of("perf", "script", "-i", data, "-F", "comm,ip,sym", "--no-inline")
    stacks = [stack.strip() for stack in script.split("\n\n")]
    samples = Counter(sampled_place(stack) for stack in stacks if stack.startswith("vitro-engine"))
    sites = [place for place, _ in samples.most_common() if place.startswith("product")]
    places = dict(zip(sorted(PRODUCTS, key=lambda name: -ours[name]), sites, strict=False))
    return [
        (name, share, 100 * samples[places.get(name, name)] / samples.total())
        for name, share in ours.items()
    ]


def judge(what: str, value: float, target: float) -> bool:
    print(f"{what}: {value:.2f} (target: under {target}){'' if value < target else '  MISSED'}")
    return value < target


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vitro", required=True)
    parser.add_argument("--counter-cost", required=True)
    parser.add_argument("--tokens", default="400")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("model", help="a GGUF file")
    parser.add_argument("--pairs", default="2001", help="of tokens, with and without counters")
    parser.add_argument("--short", action="store_true", help="3 rounds of 250 tokens and 501 pairs")
    given = parser.parse_args()
    if given.short:
        given.rounds, given.tokens, given.pairs = 3, "250", "501"
    command = [given.vitro, "-m", given.model, "-n", given.tokens, *WORKLOAD]
    with tempfile.TemporaryDirectory() as folder:
        decodes = [phases_of(command, Path(folder))["decode"] for _ in range(given.rounds)]
        shares = shares_beside_perf(command, Path(folder))
    print(f"{'% of the time':14}{'vitro':>7}{'perf':>7}")
    for name, ours, theirs in shares:
        print(f"{name:14}{ours:7.1f}{theirs:7.1f}")
    rows = [row for decode in decodes for row in decode["kernels"]]
    other = median(row["share"] for row in rows if row["name"] == "other")
    counter_cost = (given.counter_cost, given.model, given.pairs)
    cost = median(float(output_of(*counter_cost)) for _ in range(given.rounds))
    plan = median(row["share"] for row in rows if row["name"] == "plan")
    print(f"planning, % of thread 0's decoding: {100 * plan * len(decodes[0]['threads']):.2f}")
    verdicts = [
        judge("largest difference, points", max(abs(a - b) for _, a, b in shares), 3),
        judge(f"other, % of decoding {decodes[0]['tokens']} tokens", 100 * other, 2),
        judge("counters, % of a token", cost, 1),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
