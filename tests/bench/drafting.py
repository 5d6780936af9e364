"""Times whole runs of vitro with drafting and without, in turn, and prints the speed-ups.

The wall time covers all of the process: loading, prefill and decode. The replies must be equal.
A prompt with a JSON file beside it is answered in that schema.
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path


def run(command: list[str]) -> tuple[float, bytes]:
    began = time.monotonic()
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True)
    return time.monotonic() - began, done.stdout


def speedups(plain: list[str], drafting: list[str], rounds: int) -> list[float]:
    ratios = []
    for seed in range(rounds):
        commands = [[*command, "--seed", str(seed)] for command in (plain, drafting)]
        order = (0, 1) if seed % 2 == 0 else (1, 0)
        results = {index: run(commands[index]) for index in order}
        if results[0][1] != results[1][1]:
            sys.exit(f"drafting changed the reply of: {' '.join(commands[1])}")
        ratios.append(results[0][0] / results[1][0])
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vitro")
    parser.add_argument("prompts", nargs="+", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--drafter", required=True, help="for the prompts named write-*")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--tokens", type=int, default=200)
    options = parser.parse_args()

    common = [options.vitro, "-m", options.model, "-n", str(options.tokens)]
    run([*common, "-p", "Warm the page cache.", "-n", "1", "-md", options.drafter])
    print("| prompt | guesses from | speed-up | least | most |\n|---|---|---|---|---|")
    for prompt in options.prompts:
        command = [*common, "-f", str(prompt)]
        schema = prompt.with_suffix(".json")
        command += ["-jf", str(schema)] if schema.exists() else []
        with_model = prompt.name.startswith("write-")
        drafting = [*command, "-md", options.drafter] if with_model else command
        ratios = speedups([*command, "--draft", "off"], drafting, options.rounds)
        source = "text" + " and model" * with_model + " and schema" * schema.exists()
        print(
            f"| {prompt.stem} | {source} "
            f"| {statistics.median(ratios):.2f} | {min(ratios):.2f} | {max(ratios):.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
