"""Runs vitro alone and beside programs that take its CPU or the memory bus, and checks the advice.

A hog on other cores need not slow vitro: that depends on the machine's memory. So its advice is
required only where the weights were read a third slower than alone, and forbidden within a tenth.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SPIN = "print(flush=True)\nwhile True: pass"
STREAM = "a = bytearray(1 << 28); b = a[:]; print(flush=True)\nwhile True: a[:] = b"
WORKLOAD = ["-no-cnv", "-p", "Once upon a time", "-s", "0", "--draft", "off"]
FOR_CPU = {"competition", "throttled", "steal"}
FOR_MEMORY = {"memory-contention", "shared-cores"}


@dataclass
class Scenario:
    name: str
    own: list[int]  # vitro's CPUs
    hog: str = ""
    hogged: tuple[int, ...] = ()  # each gets a hog
    delay: float = 0  # of the hogs, in seconds


def start_on(cpus: list[int], *command: str | Path, **options: Any) -> subprocess.Popen[bytes]:
    pinned = ["taskset", "-c", ",".join(map(str, cpus)), *command]
    return subprocess.Popen(pinned, stdin=subprocess.DEVNULL, **options)


@contextmanager
def hogs(scenario: Scenario) -> Iterator[None]:
    with ExitStack() as stack:
        for cpu in scenario.hogged:
            hog = start_on([cpu], sys.executable, "-c", scenario.hog, stdout=subprocess.PIPE)
            stack.enter_context(hog)
            stack.callback(hog.kill)
            assert hog.stdout
            hog.stdout.readline()
        yield


def profile_of(command: list[str], scenario: Scenario, home: Path) -> dict[str, Any]:
    path = home / "profile.json"
    environment = os.environ | {"XDG_CACHE_HOME": str(home), "XDG_CONFIG_HOME": str(home)}
    with ExitStack() as stack:
        if not scenario.delay:
            stack.enter_context(hogs(scenario))
        vitro = start_on(
            scenario.own, *command, "--profile", path, stdout=subprocess.DEVNULL, env=environment
        )
        if scenario.delay:
            time.sleep(scenario.delay)
            stack.enter_context(hogs(scenario))
        if vitro.wait() != 0:
            sys.exit("vitro failed")
    profile: dict[str, Any] = json.loads(path.read_text())
    return profile


def is_right(scenario: Scenario, first: str, of_alone: float) -> bool:
    if set(scenario.hogged) & set(scenario.own):
        return first == "competition"
    if first in FOR_MEMORY:
        return bool(scenario.hog) and of_alone < 0.9
    return first not in FOR_CPU and of_alone > 2 / 3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vitro")
    parser.add_argument("model", help="a GGUF file in Q8_0, larger than the last cache")
    parser.add_argument("--tokens", default="200")
    given = parser.parse_args()
    command = [given.vitro, "-m", given.model, "-n", given.tokens, *WORKLOAD]
    cpus = sorted(os.sched_getaffinity(0))
    half, rest = cpus[: len(cpus) // 2], tuple(cpus[len(cpus) // 2 :])
    scenarios = [
        Scenario("quiet, all cores", cpus),
        Scenario("a CPU hog on one of them", cpus, SPIN, (cpus[-1],)),
        Scenario("quiet, half of the cores", half),
        Scenario("CPU hogs on the other half", half, SPIN, rest),
        Scenario("memory hogs on the other half", half, STREAM, rest),
        Scenario("the same, from 2 s on", half, STREAM, rest, delay=2),
    ]
    print("| scenario | tok/s | GB/s | of alone | others' CPUs | first advice | right |")
    print("|---|--:|--:|--:|--:|---|---|")
    verdicts, alone = [], 0.0
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as other_home:
        for scenario in scenarios:
            profile = profile_of(command, scenario, Path(home))
            decode, system = profile["phases"]["decode"], profile["system"]
            rate = system["stream_rate"]
            alone = alone if scenario.hog else rate
            first = profile["advice"][0]["id"] if profile["advice"] else "none"
            verdicts.append(is_right(scenario, first, rate / alone))
            print(
                f"| {scenario.name} | {decode['tokens'] / decode['seconds']:.1f} "
                f"| {rate * 1e-9:.1f} | {rate / alone:.2f} | {system['other_cpus']:.2f} "
                f"| {first} | {'yes' if verdicts[-1] else 'NO'} |",
                flush=True,
            )
        profile_of([*command, "-n", "8"], scenarios[4], Path(other_home))
        quiet, busy = (len(list(Path(at).glob("vitro/ceilings/*"))) for at in (home, other_home))
    print(f"ceilings stored: {quiet} while quiet (wanted: some), {busy} beside hogs (wanted: 0)")
    return 0 if all(verdicts) and quiet and not busy else 1


if __name__ == "__main__":
    sys.exit(main())
