"""Models the speed of the Arm kernels with llvm-mca.

Each kernel is called once under qemu, which lists the instructions that ran. llvm-mca then times
the whole call, and its inner loop by itself. It assumes that every load hits the L1 cache and every
branch is predicted, so the figures are upper bounds. Its M1 is its model of the older Apple A7.
"""

import argparse
import os
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

CPUS = {"V1": "neoverse-v1", "N1": "neoverse-n1", "N2": "neoverse-n2", "M1": "apple-m1"}
WITH_I8MM = ("V1", "N2")
FORMATS = ("Q8_0", "Q4_0", "Q4_K", "Q6_K")
LOOP_INSTRUCTIONS = 20_000  # a loop is repeated for this many, so that its start does not count

# The multiply-adds in one instruction, for the kernels of integers and of floats.
INTEGER_PRODUCTS = {"sdot": 16, "smmla": 32}
FLOAT_PRODUCTS = {"fmla": 4}


@dataclass(frozen=True)
class Case:
    isa: str
    title: str
    arguments: tuple[str | int, ...]  # of one_call, after the instruction set
    multiply_adds: int
    products: dict[str, int]

    @property
    def name(self) -> str:
        return f"{self.isa} {self.title}"


def matmul(isa: str, kind: str, quant: str, tokens: int) -> Case:
    rows, columns = 32, 512 if tokens > 8 else 2048
    title = f"{quant}{' stored' * (kind == 'stored')}, {tokens} token{'s' * (tokens > 1)}"
    arguments = (kind, quant, rows, columns, tokens)
    return Case(isa, title, arguments, rows * columns * tokens, INTEGER_PRODUCTS)


def attention(queries: int) -> Case:
    head_size, positions = 128, 256
    title = f"attention, {queries} quer{'ies' if queries > 1 else 'y'}"
    multiply_adds = 2 * queries * head_size * positions
    return Case("neon", title, ("attend", head_size, queries), multiply_adds, FLOAT_PRODUCTS)


def all_cases() -> list[Case]:
    weights = [*(("matmul", quant) for quant in FORMATS), ("stored", "Q8_0")]
    batches = [("i8mm", 128), ("neon", 128), ("i8mm", 9), ("neon", 9), ("neon", 4), ("neon", 1)]
    return [
        *(matmul(isa, kind, quant, tokens) for isa, tokens in batches for kind, quant in weights),
        *(attention(queries) for queries in (12, 4, 1)),
    ]


class Program:
    def __init__(self, path: Path) -> None:
        self.path = path
        listing = subprocess.check_output(
            ["aarch64-linux-gnu-objdump", "--disassemble", "--no-show-raw-insn", path], text=True
        )
        self.mark = int(re.findall(r"(?m)^(\w+) <trace_mark>:", listing)[0], 16)
        self.instructions = {
            int(address, 16): self.assembly(text)
            for address, text in re.findall(r"(?m)^ +(\w+):\t(.*)", listing)
        }

    @staticmethod
    def assembly(text: str) -> str:
        """llvm-mca follows no branch, so any target will do. It charges 100 cycles for a call, and
        warns of a return, so both become plain branches."""
        if re.match(r"(bl|blr|ret)\b", text):
            return "b start"
        return re.sub(r"\w+ <.*", "start", text)

    def trace(self, case: Case) -> list[int]:
        """The address of each instruction that the kernel runs."""
        command = ["qemu-aarch64", "-cpu", "max", "-d", "exec,nochain", "-D", "/dev/stdout"]
        log = subprocess.check_output(
            [*command, str(self.path), case.isa, *map(str, case.arguments)],
            env=os.environ | {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"},  # old and new
            text=True,
        )
        addresses = [int(address, 16) for address in re.findall(r"\[\w+/(\w+)/", log)]
        begin = addresses.index(self.mark) + 1
        return addresses[begin : addresses.index(self.mark, begin)]

    def multiply_adds(self, case: Case, address: int) -> int:
        return case.products.get(self.instructions[address].split()[0], 0)

    def inner_loop(self, case: Case, trace: list[int]) -> tuple[int, ...]:
        """The commonest path from the most used multiply back to itself."""
        counts = Counter(trace)
        hottest = max((at for at in counts if self.multiply_adds(case, at)), key=counts.__getitem__)
        visits = [index for index, address in enumerate(trace) if address == hottest]
        return Counter(tuple(trace[a:b]) for a, b in pairwise(visits)).most_common(1)[0][0]

    def cycles(self, addresses: list[int] | tuple[int, ...], cpu: str, repeats: int) -> float:
        options = [f"-mcpu={CPUS[cpu]}", f"-iterations={repeats}", "-all-views=0", "-summary-view"]
        report = subprocess.check_output(
            ["llvm-mca-19", "-mtriple=aarch64", *options],
            input="\n".join(["start:", *(self.instructions[at] for at in addresses), ""]),
            text=True,
        )
        return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / repeats


def model(program: Program, case: Case, cpus: list[str], show_loop: bool) -> str:
    trace = program.trace(case)
    loop = program.inner_loop(case, trace)
    in_loop = sum(program.multiply_adds(case, address) for address in loop)
    line = f"{case.name:32}"
    for cpu in cpus:
        if case.isa == "i8mm" and cpu not in WITH_I8MM:
            line += f"{'none':>14}"
            continue
        inner = in_loop / program.cycles(loop, cpu, 1 + LOOP_INSTRUCTIONS // len(loop))
        whole = case.multiply_adds / program.cycles(trace, cpu, 1)
        line += f"{f'{inner:.1f} ({whole:.1f})':>14}"
    return "\n\t".join([line, *(program.instructions[at] for at in loop if show_loop)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="one_call, built for aarch64")
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--cpu", action="append", choices=CPUS, help="may be repeated (all)")
    parser.add_argument("--show-loop", action="store_true", help="list each inner loop")
    options = parser.parse_args()
    cpus = options.cpu or list(CPUS)
    cases = [case for case in all_cases() if re.search(options.only, case.name)]
    if not cases:
        sys.exit(f"no case's name matches {options.only}")

    program = Program(options.program)
    print("Multiply-adds a cycle in the inner loop (and in the whole call)")
    print(" " * 32 + "".join(f"{cpu:>14}" for cpu in cpus))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for line in pool.map(lambda case: model(program, case, cpus, options.show_loop), cases):
            print(line, flush=True)


if __name__ == "__main__":
    main()
