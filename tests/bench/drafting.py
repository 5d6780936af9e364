"""Times vitro with no flag and with --draft off, in turn, and prints the speed-ups.

The runs see only the models of one folder: the model in each format, and a small one to pair it
with. The whole run covers loading, prefill and decode; decode covers the drafter's prefill too. The
replies must be equal. A prompt with a JSON file beside it is answered in that schema.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Run:
    seconds: float
    reply: bytes
    profile: dict[str, Any]

    @property
    def decode_seconds(self) -> float:
        return float(self.profile["phases"]["decode"]["seconds"])


def run(command: list[str], home: Path) -> Run:
    """A home of its own hides the user's models and settings."""
    profile = home / "profile.json"
    began = time.monotonic()
    done = subprocess.run(
        [*command, "--profile", str(profile)],
        env={"HOME": str(home), "PATH": os.environ["PATH"], "HF_HUB_OFFLINE": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    seconds = time.monotonic() - began
    if done.returncode != 0:
        sys.exit(done.stderr.decode())
    return Run(seconds, done.stdout, json.loads(profile.read_text()))


def run_pair(command: list[str], seed: int, home: Path) -> tuple[Run, Run]:
    """Without drafting, and with it. They take turns at going first."""
    commands = [[*command, "--seed", str(seed), *flags] for flags in (["--draft", "off"], [])]
    runs = {index: run(commands[index], home) for index in ((0, 1), (1, 0))[seed % 2]}
    if runs[0].reply != runs[1].reply:
        sys.exit(f"drafting changed the reply of: {' '.join(commands[1])}")
    if not runs[1].profile["run"]["drafter"]:
        sys.exit(f"no drafter was paired in: {' '.join(commands[1])}")
    return runs[0], runs[1]


def spread(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def figures(pairs: list[tuple[Run, Run]]) -> str:
    decode = [plain.decode_seconds / drafting.decode_seconds for plain, drafting in pairs]
    whole = [plain.seconds / drafting.seconds for plain, drafting in pairs]
    accepted, drafted = (
        sum(drafting.profile["tokens"][key] for _, drafting in pairs)
        for key in ("accepted", "drafted")
    )
    return f"{spread(decode)} | {spread(whole)} | {accepted} of {drafted}"


def convert(vitro: str, source: str, quant: str, path: Path) -> Path:
    if not path.exists():
        subprocess.run([vitro, "quantize", source, str(path), quant], check=True)
    return path


def measure(options: argparse.Namespace, quant: str, home: Path) -> None:
    model = convert(options.vitro, options.model, quant, options.folder / f"model-{quant}.gguf")
    common = [options.vitro, "-m", str(model), "-n", str(options.tokens)]
    run([*common, "-p", "Warm the page cache, and measure the ceilings.", "-n", "1"], home)
    prose = []
    for prompt in options.prompts:
        schema = prompt.with_suffix(".json")
        command = [*common, "-f", str(prompt), *(["-jf", str(schema)] if schema.exists() else [])]
        pairs = [run_pair(command, seed, home) for seed in range(options.rounds)]
        prose += pairs if prompt.name.startswith("prose-") else []
        print(f"| {quant} | {prompt.stem} | {figures(pairs)} |", flush=True)
    if prose:
        print(f"| {quant} | all prose | {figures(prose)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vitro")
    parser.add_argument("prompts", nargs="+", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--drafter", required=True)
    parser.add_argument("--folder", required=True, type=Path, help="keeps the converted files")
    parser.add_argument("--formats", nargs="+", default=["Q8_0", "Q4_K_M"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tokens", type=int, default=200)
    options = parser.parse_args()

    options.folder.mkdir(parents=True, exist_ok=True)
    convert(options.vitro, options.drafter, "Q8_0", options.folder / "drafter.gguf")
    print("| format | prompt | decode | whole run | accepted |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="vitro-bench-") as home:
        for quant in options.formats:
            measure(options, quant, Path(home))


if __name__ == "__main__":
    main()
