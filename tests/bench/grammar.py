"""Times vitro's masks and compilations against llguidance's, each on one thread.

Usage: grammar.py CHECKPOINT

Each valid instance of the real schemas is fed, token by token, to a fresh matcher of each engine.
Only instances that both take are counted, and each time is the best of several. vitro's time is of
the mask and of taking the token; llguidance's is of the mask alone, less the cost of a call from
Python. It fails if vitro's masks cost more, or if its median schema takes too long to compile.
"""

import ctypes
import statistics
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from time import perf_counter_ns
from typing import Any

REPETITIONS = 3
COMPILE_NS_MAX = 5_000_000

llguidance = import_module("llguidance")
probes = import_module("grammar_probe")


def best(runs: Iterable[list[int]]) -> list[int]:
    return [min(times) for times in zip(*runs, strict=True)]


class Reference:
    def __init__(self, checkpoint: Path) -> None:
        self.tokenizer = llguidance.LLTokenizer((checkpoint / "tokenizer.json").read_text())
        self.mask = (ctypes.c_uint32 * ((self.tokenizer.vocab_size + 31) // 32))()
        idle = self.compile({})[0].is_error
        self.call_ns = int(statistics.median(self.time(idle) for _ in range(10_000)))

    @staticmethod
    def time(function: Any, *arguments: int) -> int:
        start = perf_counter_ns()
        function(*arguments)
        return perf_counter_ns() - start

    def compile(self, schema: Any) -> tuple[Any, int]:
        text = probes.spell(schema)
        start = perf_counter_ns()
        grammar = llguidance.LLMatcher.grammar_from_json_schema(text)
        return llguidance.LLMatcher(self.tokenizer, grammar, log_level=0), perf_counter_ns() - start

    def time_masks(self, schema: Any, reply: list[int]) -> list[int]:
        """Empty if the schema or the reply is refused."""
        matcher, times = self.compile(schema)[0], []
        place = ctypes.addressof(self.mask), ctypes.sizeof(self.mask)
        for token in reply:
            times.append(self.time(matcher.unsafe_compute_mask_ptr, *place) - self.call_ns)
            if not matcher.consume_token(token):
                return []
        return times


def summary(times: list[int]) -> list[float]:
    return [
        statistics.mean(times),
        statistics.median(times),
        statistics.quantiles(times, n=100)[98],
    ]


def print_rows(title: str, ours: list[int], theirs: list[int]) -> None:
    print(
        f"\n| {len(ours):,} {title}, µs | mean | p50 | p99 | max |\n| --- | --: | --: | --: | --: |"
    )
    for name, times in ("vitro", ours), ("llguidance", theirs):
        cells = (f"{ns / 1000:,.1f}" for ns in [*summary(times), max(times)])
        print(f"| {name} | {' | '.join(cells)} |")


def main(checkpoint: str) -> int:
    reference = Reference(Path(checkpoint))
    masks: tuple[list[int], list[int]] = [], []
    compilations: tuple[list[int], list[int]] = [], []
    with probes.Probe(checkpoint) as probe:
        print(f"trie of {reference.tokenizer.vocab_size:,} tokens: {probe.trie_ns / 1e6:.0f} ms")
        for case in probes.real_schemas():
            schema = case["schema"]
            texts = [probes.spell(test["data"]) for test in case["tests"] if test["valid"]]
            replies = [reference.tokenizer.tokenize_str(text) for text in texts]
            answers = [probe.ask(schema=schema, replies=replies) for _ in range(REPETITIONS)]
            compiled = [reference.compile(schema) for _ in range(REPETITIONS)]
            if "error" in answers[0] or compiled[0][0].is_error():
                continue
            compilations[0].append(min(answer["compile_ns"] for answer in answers))
            compilations[1].append(min(ns for _, ns in compiled))
            for index, reply in enumerate(replies):
                theirs = best(reference.time_masks(schema, reply) for _ in range(REPETITIONS))
                if theirs and answers[0]["mask_ns"][index]:
                    masks[0].extend(best(answer["mask_ns"][index] for answer in answers))
                    masks[1].extend(theirs)
    if not masks[0]:
        sys.exit(f"needs the schemas in {probes.SCHEMAS}")
    print_rows("masks", *masks)
    print_rows("schemas", *compilations)
    is_cheaper = all(a <= b for a, b in zip(*map(summary, masks), strict=True))
    return 0 if is_cheaper and statistics.median(compilations[0]) < COMPILE_NS_MAX else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
