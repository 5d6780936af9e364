"""Prints how near a forward pass comes to the ideal on many cores, in a model of their costs.

tests/support/tools/scaling.c says what is modelled. Nothing is timed, so every run is the same.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from shaped import write_hollow
from shaped_models import MODELS

# After this many layers, a model's kinds of layer repeat.
PERIODS = {
    "llama3.1-8b-q8_0": 1,
    "llama3.1-8b": 1,
    "qwen3-30b-a3b": 1,
    "gpt-oss-20b": 2,
    "gemma3-1b": 6,
    "qwen3.5-4b": 4,
}
MACHINES = ["v1-16", "v1-64", "x86-192"]
SWEEP = [
    (rows, depth)
    for depth, most in {0: 512, 512: 512, 2048: 256, 8192: 128, 32768: 128}.items()
    for rows in range(1, most + 1)
]
PASSES = [(1, 512), (1, 32768), (5, 8192), (12, 512), (32, 8192), (512, 0)]


@dataclass(frozen=True)
class Pass:
    rows: int
    depth: int
    seconds: float
    ideal_seconds: float
    dispatches: int
    local_share: float
    worst_op: str

    @property
    def share(self) -> float:
        return self.ideal_seconds / self.seconds


def simulate(tool: Path, name: str, machine: str, passes: Iterable[tuple[int, int]]) -> list[Pass]:
    """Each pass is its rows and its depth."""
    model, passes = MODELS[name], list(passes)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "hollow.gguf")
        write_hollow(replace(model, layers=PERIODS[name] + 1), path)
        command = [str(tool), str(path), str(model.layers), machine]
        output = subprocess.check_output(command + [f"{r}:{d}" for r, d in passes], text=True)
    lines = (line.split(maxsplit=4) for line in output.splitlines())
    return [
        Pass(rows, depth, float(seconds), float(ideal), int(dispatches), float(local), op)
        for (rows, depth), (seconds, ideal, dispatches, local, op) in zip(
            passes, lines, strict=True
        )
    ]


def print_table(tool: Path, names: list[str], machines: list[str]) -> None:
    print(f"{'ms (share of the ideal)':24}{'rows':>5}{'depth':>7}", *(f"{m:>16}" for m in machines))
    for name in names:
        for row in zip(*(simulate(tool, name, m, PASSES) for m in machines), strict=True):
            cells = (f"{1000 * cell.seconds:9.1f} ({cell.share:.2f})" for cell in row)
            print(f"{name:24}{row[0].rows:5}{row[0].depth:7}", *cells)


def print_least(tool: Path, names: list[str], machines: list[str]) -> None:
    for name, machine in product(names, machines):
        passes = simulate(tool, name, machine, SWEEP)
        print(f"{name} on {machine}")
        for least in sorted(passes, key=lambda each: each.share)[:5]:
            where = f"{least.rows} rows at depth {least.depth}"
            print(f"    {least.share:.3f}  {where}, most lost in {least.worst_op}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", type=Path)
    parser.add_argument("--models", nargs="+", choices=PERIODS, default=list(PERIODS))
    parser.add_argument("--machines", nargs="+", default=MACHINES)
    parser.add_argument("--least", action="store_true", help="the worst passes of a long sweep")
    options = parser.parse_args()
    (print_least if options.least else print_table)(options.tool, options.models, options.machines)


if __name__ == "__main__":
    main()
