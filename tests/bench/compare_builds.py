"""Runs one workload on each build and instruction set, and reports on all the profiles together.

Any other arguments go to vitro.
"""

import argparse
import subprocess
import sys
from pathlib import Path

ISAS = ("portable", "avx2", "avx-vnni", "avx512", "neon", "i8mm")
PROMPT = "Write a long story about a lighthouse keeper."
WORKLOAD = ["-p", PROMPT, "-n", "48", "-s", "0", "--draft", "off"]


def take_profile(build: Path, isa: str, flags: list[str]) -> Path | None:
    """None if the CPU lacks the instruction set."""
    path = build.with_name(f"{build.name}-{isa}.json")
    command = [str(build / "vitro"), *WORKLOAD, *flags, "--isa", isa, "--profile", str(path)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode == 0:
        print(f"  RAN  {path.stem}", file=sys.stderr)
        return path
    if isa != "portable" and b"--isa" in done.stderr:
        return None
    sys.exit(done.stderr.decode(errors="replace").strip())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--build", type=Path, action="append", required=True)
    given, flags = parser.parse_known_args()
    runs = [take_profile(build, isa, flags) for build in given.build for isa in ISAS]
    page = given.build[0].with_name("report.html")
    report = [given.build[0] / "vitro", "report", "--html", page, *filter(None, runs)]
    status = subprocess.run(report, check=False).returncode
    print(f"\nThe charts are in {page}")
    return status


if __name__ == "__main__":
    sys.exit(main())
