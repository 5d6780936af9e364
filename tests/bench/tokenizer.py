"""Times vitro's tokenizer against the tokenizers package, each on one thread.

Usage: tokenizer.py VITRO VOCABULARY...

A vocabulary is a checkpoint folder or a SentencePiece GGUF file. vitro's time is that of a whole
`vitro tokenize`, with reading and printing, less that of an empty text. Each time is the best of
several. It fails if the ids differ, if vitro is slower, or if a run's time grows too fast.
"""

import json
import os
import subprocess
import sys
import timeit
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
REPETITIONS = 3
TEXT_SIZE = 1_000_000
RUN_LENGTH, RUN_FACTOR = 1_000_000, 4
MOST_GROWTH = 1.5 * RUN_FACTOR  # a quadratic tokenizer's would be RUN_FACTOR squared


def best_seconds(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, number=1, repeat=REPETITIONS))


def texts() -> dict[str, str]:
    def joined(pattern: str) -> str:
        return "".join(path.read_text() for path in sorted(ROOT.glob(pattern)))

    samples = {
        "prose": joined("man/*"),
        "code": joined("engine/**/*.c"),
        "scripts": "Быстрая лиса, 敏捷的狐狸跳过了懒狗。 γρήγορη αλεπού 🦊 नमस्ते दुनिया\n",
    }
    return {
        name: (text * (TEXT_SIZE // len(text) + 1))[:TEXT_SIZE] for name, text in samples.items()
    }


class Vitro:
    def __init__(self, program: str, vocabulary: Path) -> None:
        self.command = [program, "tokenize", "-m", str(vocabulary), "--ids", "--no-bos"]
        self.start_seconds = best_seconds(partial(self.run, b""))

    def run(self, text: bytes) -> bytes:
        return subprocess.check_output(self.command, input=text)

    def seconds(self, text: str) -> float:
        return best_seconds(partial(self.run, text.encode())) - self.start_seconds


def open_reference(vocabulary: Path) -> Any:
    if vocabulary.is_dir():
        return import_module("tokenizers").Tokenizer.from_file(str(vocabulary / "tokenizer.json"))
    return import_module("piece_vocabulary").sentencepiece_tokenizer(vocabulary)


def compare_speed(vitro: Vitro, reference: Any) -> bool:
    print("| text | vitro MB/s | tokenizers MB/s | ratio |\n| --- | --: | --: | --: |")
    passed = True
    for name, text in texts().items():
        encode = partial(reference.encode_batch_fast, [text], add_special_tokens=False)
        if json.loads(vitro.run(text.encode())) != encode()[0].ids:
            sys.exit(f"the ids of the {name} differ")
        size, ours, theirs = len(text.encode()) / 1e6, vitro.seconds(text), best_seconds(encode)
        print(f"| {name} | {size / ours:.1f} | {size / theirs:.1f} | {theirs / ours:.1f} |")
        passed &= ours <= theirs
    return passed


def measure_growth(vitro: Vitro) -> bool:
    lengths = RUN_LENGTH, RUN_FACTOR * RUN_LENGTH
    print(f"\n| run of | {lengths[0]:,} | {lengths[1]:,} | growth |\n| --- | --: | --: | --: |")
    passed = True
    for character in "a \n0=é世":
        short, long = (vitro.seconds(character * length) for length in lengths)
        print(f"| {character!r} | {short:.3f} s | {long:.3f} s | {long / short:.1f} |")
        passed &= long <= MOST_GROWTH * short
    return passed


def main(program: str, *vocabularies: str) -> int:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    passed = True
    for vocabulary in map(Path, vocabularies):
        print(f"\n{vocabulary}\n")
        vitro = Vitro(program, vocabulary)
        passed &= compare_speed(vitro, open_reference(vocabulary))
        passed &= measure_growth(vitro)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
