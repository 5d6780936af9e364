"""Counts the false claims of vitro bench and vitro report, and the real slowdowns that they find.

Each comparison times three sides in turn: a model, the same again, and one with 15% more layers.
A comparison claims a difference if its verdict on prefill or on decode does. The targets hold for
rows of one bench run, and for folders; single files are shown for what they are worth.
"""

import argparse
import csv
import io
import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from shaped import write_model
from shaped_models import Q8_0, Model, qwen3

MODEL = Model("qwen3", 20, 512, 1536, 8, 4, 64, 512, qwen3, matrix_format=Q8_0)
SIDES = {"base": "model.gguf", "same": "model.gguf", "slow": "longer.gguf"}
TESTS = ("-p", "48", "-n", "12", "-o", "json")
PROMPT = "The ferry leaves the north pier at seven."
REPLY = ("-no-cnv", "-p", PROMPT, "-n", "33", "--temp", "0", "--draft", "off")
MOST_FALSE, LEAST_FOUND = 0.1, 0.9


@dataclass
class Verdict:
    ratio: float
    word: str


Comparison = list[Verdict]  # of prefill and of decode


@dataclass
class Runner:
    vitro: Path
    folder: Path

    def run(self, *arguments: str | Path) -> str:
        """A home of its own hides the user's settings."""
        done = subprocess.run(
            [self.vitro, *arguments],
            cwd=self.folder,
            env={"HOME": str(self.folder), "PATH": os.environ["PATH"]},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        if done.returncode != 0:
            sys.exit(done.stderr.decode(errors="replace"))
        return done.stdout.decode(errors="replace")

    def report(self, *paths: Path) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self.run("report", "-o", "csv", *paths))))

    def compare(self, base: Path, other: Path) -> Comparison:
        rows = self.report(base, other)
        if "verdict" in rows[0]:
            return [Verdict(float(row["ratio"]), row["verdict"]) for row in rows if row["verdict"]]
        latest = {(row["section"], row["figure"]): row for row in rows if not row["item"]}
        return [
            Verdict(float(latest[phase, "tokens_per_second"]["ratio"]), row["value"])
            for phase in ("prefill", "decode")
            for row in [latest[phase, "verdict"]]
        ]


def measure(runner: Runner, place: Path, files: int) -> None:
    place.mkdir(parents=True)
    (place / "rows.json").write_text(runner.run("bench", "-m", ",".join(SIDES.values()), *TESTS))
    for kind in "bench", "profile":
        for number in range(files):
            for side in list(SIDES)[:: -1 if number % 2 else 1]:
                path = place / kind / side / f"{number}.json"
                path.parent.mkdir(parents=True, exist_ok=True)
                if kind == "bench":
                    path.write_text(runner.run("bench", "-m", SIDES[side], "-r", "3", *TESTS))
                else:
                    runner.run("-m", SIDES[side], *REPLY, "--profile", path)


def within_one_run(place: Path, side: str) -> Comparison:
    first = 2 * list(SIDES).index(side)
    rows = json.loads((place / "rows.json").read_text())[first : first + 2]
    return [Verdict(row["ratio"], row["verdict"]) for row in rows]


def says(comparison: Comparison, *words: str) -> bool:
    return any(verdict.word in words for verdict in comparison)


def print_row(name: str, same: Iterable[Comparison], slow: Iterable[Comparison]) -> bool:
    """Whether both targets are met."""
    same, slow = list(same), list(slow)
    false = sum(says(each, "faster", "slower") for each in same)
    found = sum(says(each, "slower") and not says(each, "faster") for each in slow)
    phases = [
        f"{sum(each[phase].word == 'slower' for each in slow)}, "
        f"{statistics.median(1 / each[phase].ratio - 1 for each in slow):+.0%}"
        for phase in range(2)
    ]
    print(f"| {name} | {false} of {len(same)} | {found} of {len(slow)} | {' | '.join(phases)} |")
    return false <= MOST_FALSE * len(same) and found >= LEAST_FOUND * len(slow)


def judge(runner: Runner, places: list[Path]) -> bool:
    print("| compared | false claims | slowdowns found | in prefill, time | in decode, time |")
    print("|---|---|---|---|---|")
    others = "same", "slow"
    met = print_row(
        "rows of one bench run", *([within_one_run(at, side) for at in places] for side in others)
    )
    for kind in "bench", "profile":
        bases = [place / kind / "base" for place in places]
        met &= print_row(
            f"{kind} folders",
            *([runner.compare(base, base.with_name(side)) for base in bases] for side in others),
        )
        files = [path for base in bases for path in sorted(base.iterdir())]
        print_row(
            f"single {kind} files",
            *(
                [runner.compare(path, path.parents[1] / side / path.name) for path in files]
                for side in others
            ),
        )
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vitro", type=Path)
    parser.add_argument("folder", type=Path, help="keeps the models and every result")
    parser.add_argument("--comparisons", type=int, default=20)
    parser.add_argument("--files", type=int, default=5, help="on each side of a comparison")
    parser.add_argument("--judge", action="store_true", help="use the results in the folder")
    options = parser.parse_args()
    runner = Runner(options.vitro.resolve(), options.folder.resolve())
    results = runner.folder / "results"
    if not options.judge:
        shutil.rmtree(results, ignore_errors=True)
        results.mkdir(parents=True)
        write_model(MODEL, runner.folder / SIDES["base"])
        write_model(replace(MODEL, layers=23), runner.folder / SIDES["slow"])
        for number in range(options.comparisons):
            print(f"  RUN  {number + 1} of {options.comparisons}", file=sys.stderr)
            measure(runner, results / str(number), options.files)
    return 0 if judge(runner, sorted(results.iterdir())) else 1


if __name__ == "__main__":
    sys.exit(main())
