"""Runs test programs side by side, and adds up their results.

A path that ends in .py is a unittest module; any other is a cmocka program, which is started
through $TEST_LAUNCHER if that names an emulator. Each gets one line, and its output if it fails.
"""

import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TIME_LIMIT_SECONDS = 900
E2E_FOLDER = Path(__file__).resolve().parent / "e2e"


@dataclass
class Outcome:
    passed: int
    failed: int
    skipped: int
    details: str


def total(pattern: str, output: str) -> int:
    return sum(int(number) for number in re.findall(pattern, output, re.MULTILINE))


def read_cmocka(output: str) -> Outcome:
    passed, failed, skipped = (
        total(rf"^\[ +{word} +\] (?:\w+: )?(\d+) test\(s\)", output)
        for word in ("PASSED", "FAILED", "SKIPPED")
    )
    return Outcome(passed, failed, skipped, output if skipped else "")


def read_unittest(output: str) -> Outcome:
    verdict = output.rstrip().rpartition("\n")[2]
    failed = total(r"(?:failures|errors)=(\d+)", verdict)
    skipped = total(r"skipped=(\d+)", verdict)
    passed = max(total(r"^Ran (\d+) test", output) - failed - skipped, 0)
    reasons = re.findall(r"""^.*skipped ['"].*\n""", output, re.MULTILINE)
    return Outcome(passed, failed, skipped, "".join(reasons))


def run(path: Path) -> Outcome:
    is_python = path.suffix == ".py"
    if is_python:
        command = [sys.executable, "-B", "-m", "unittest", "-v", path.stem]
    else:
        command = [*shlex.split(os.environ.get("TEST_LAUNCHER", "")), str(path)]
    started = time.monotonic()
    process = subprocess.run(
        ["timeout", "--verbose", "--foreground", str(TIME_LIMIT_SECONDS), *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"PYTHONPATH": f"{path.parent.resolve()}:{E2E_FOLDER}"},
        errors="replace",
        check=False,
    )
    outcome = (read_unittest if is_python else read_cmocka)(process.stdout)
    # A crash, a sanitizer's report at exit and a program with no tests are failures too.
    if process.returncode != 0 or outcome.passed + outcome.skipped == 0:
        outcome.failed = max(outcome.failed, 1)
        outcome.details = f"{process.stdout}exit status {process.returncode}\n"
    verdict = "FAIL" if outcome.failed else "ok"
    seconds = time.monotonic() - started
    line = f"{verdict:4} {outcome.passed:4} passed {seconds:6.1f} s  {path}\n"
    print(line + outcome.details, end="", flush=True)
    return outcome


def main() -> int:
    # Many tests wait for a timeout or a terminal, which leaves time for one more.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0)) + 1) as pool:
        outcomes = list(pool.map(run, map(Path, sys.argv[1:])))
    passed = sum(outcome.passed for outcome in outcomes)
    failed = sum(outcome.failed for outcome in outcomes)
    skipped = sum(outcome.skipped for outcome in outcomes)
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed or not outcomes else 0


if __name__ == "__main__":
    sys.exit(main())
