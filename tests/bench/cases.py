"""`vitro replay --cases` against a run for each case, with a shared system prompt of 500 tokens.

Both use the default flags. The separate runs take minutes, so only --separate of the cases, spread
evenly, are run that way, and their time is scaled to all. Their replies must be the same bytes.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

TARGET = 10
SYSTEM_TOKENS = 500
ITEMS = "lamp kettle phone chair printer jacket bicycle camera blender tent".split()
EVENTS = (
    "arrived broken",
    "never arrived",
    "was charged twice",
    "is the wrong colour",
    "makes a strange noise",
)
TIMES = "yesterday", "on Monday", "last week", "in March"
TEAMS = "billing", "shipping", "repairs", "returns"
TASK = "You sort support tickets. Answer with one word: billing, shipping, repairs or returns."


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    turns: list[dict[str, Any]]


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def play(command: list[str]) -> Run:
    began, cpu_began = time.monotonic(), cpu_seconds()
    results = json.loads(subprocess.check_output([*command, "-o", "json"]))
    turns = [script["turns"][0] for script in results["scripts"]]
    return Run(time.monotonic() - began, cpu_seconds() - cpu_began, turns)


def system_prompt(vitro: str, model: str) -> str:
    """Rules are added until it is long enough in this model's tokens."""
    rules: list[str] = []
    while True:
        rules += [
            f"A {ITEMS[i % 10]} that {EVENTS[i // 10 % 5]} goes to {TEAMS[i % 4]}."
            for i in range(len(rules), len(rules) + 2)
        ]
        text = " ".join([*rules, TASK])
        ids = subprocess.check_output([vitro, "tokenize", "-m", model, "--ids", "-p", text])
        if len(json.loads(ids)) >= SYSTEM_TOKENS:
            return text


def ticket(number: int) -> str:
    item, event, when = ITEMS[number % 10], EVENTS[number // 10 % 5], TIMES[number // 50 % 4]
    return f"The {item} that I ordered {when} {event}. Which team?"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vitro", required=True)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--separate", type=int, default=20, help="cases that also run alone")
    parser.add_argument("-n", default="16", help="the most tokens in a reply")
    parser.add_argument("--flags", default="", help="more for both, as in --flags='-t 1'")
    parser.add_argument("model")
    arguments = parser.parse_args()
    count = arguments.cases
    command = [arguments.vitro, "replay", "-m", arguments.model, *arguments.flags.split()]
    start = (
        f"/set n-predict {arguments.n}\n/system {system_prompt(arguments.vitro, arguments.model)}\n"
    )
    sampled = sorted({i * count // arguments.separate for i in range(arguments.separate)})
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "ticket.replay"), Path(folder, "tickets.csv")
        table.write_text("\n".join(["ticket", *map(ticket, range(count))]))
        script.write_text(start + "{{ticket}}\n")
        together = play([*command, str(script), "--cases", str(table)])
        alone = []
        for number in sampled:
            script.write_text(start + ticket(number))
            alone.append(play([*command, str(script)]))
            if alone[-1].turns[0]["reply"] != together.turns[number]["reply"]:
                sys.exit(f"the replies to case {number + 1} differ")
    seconds = sum(run.seconds for run in alone) * count / len(alone)
    cpu = sum(run.cpu_seconds for run in alone) * count / len(alone)
    prompt, reused, reply = (
        sum(turn[field] for turn in together.turns)
        for field in ("prompt_tokens", "reused_tokens", "reply_tokens")
    )
    ratio = seconds / together.seconds
    print(f"{count} cases: {prompt} prompt tokens, {prompt - reused} computed; {reply} in replies")
    print(f"together    {together.seconds:7.1f} s, {together.cpu_seconds:7.1f} s of CPU")
    print(
        f"separately  {seconds:7.1f} s, {cpu:7.1f} s of CPU, from {len(alone)} with equal replies"
    )
    print(
        f"{ratio:.1f}x as fast, {cpu / together.cpu_seconds:.1f}x by CPU; the target is {TARGET}x"
    )
    return 0 if ratio >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
