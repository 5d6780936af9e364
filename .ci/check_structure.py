"""Checks the structure of the source: the order of folders, that modules form no cycle, that each
library stays in its place, that tags are unique, and that the unit tests mirror the tree.

A module is a .c file with its header. One depends on another if it includes its header or uses a
symbol of its object file. The argument is the folder that holds the object files.
"""

import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# A file may depend only on its own folder and on those before it.
FOLDERS = """
    kernels/quant kernels kernels/portable kernels/vector
    kernels/avx2 kernels/avxvnni kernels/avx512 kernels/neon kernels/i8mm
    engine/base engine/profile engine/threads engine/gguf engine/template engine/tokenizer
    engine/model engine/import engine/grammar engine/sample engine/chat engine/backend engine/local
    engine/remote engine/bench engine
    ui/text ui ui/input ui/draw ui/monitor ui/plain ui/screen
    app/base app/options app/hub app/profile app/report app/mcp app/tools app/index app/session
    app/store app/bench app/chat app/cases app/replay app/serve app/commands app
""".split()

# What each layer may include, within that order.
MAY_INCLUDE = {
    "app": ("app/", "ui/", "engine/"),
    "ui": ("ui/", "engine/base/", "engine/profile/"),
    "engine": ("engine/", "kernels/"),
    "kernels": ("kernels/",),
}

PROFILE_WRITERS = ("engine/profile/block.h", "engine/profile/counters.h")

# A library's headers, and the only paths that may include them.
CONFINED = {
    r"readline/.*": ("ui/input/",),
    r"(ncursesw/)?n?curses\.h|term\.h": ("ui/",),
    r"cblas\.h": ("kernels/blas.c",),
    r"csv\.h": ("app/cases/",),
    r"microhttpd\.h": ("app/serve/http_",),
    r"curl/.*": ("app/hub/", "app/mcp/", "engine/remote/"),
    r"pthread\.h|threads\.h|time\.h|unistd\.h|fcntl\.h": ("app/", "ui/", "engine/"),
}

PRINTS_OR_EXITS = r"v?printf|puts|putchar|perror|exit|_exit|_Exit"
FORBIDDEN_CALLS = {
    "engine": PRINTS_OR_EXITS,
    "kernels": PRINTS_OR_EXITS + r"|malloc|calloc|realloc|aligned_alloc|fopen",
}

# Each instruction set defines its own.
PER_ISA_TAGS = {"dot"}

SOURCES = {
    path: path.read_text() for top in MAY_INCLUDE for path in sorted(Path(top).rglob("*.[ch]"))
}


def includes(text: str) -> list[Path]:
    return [Path(name) for name in re.findall(r'(?m)^#\s*include "(.*)"', text)]


def folder_faults() -> Iterator[str]:
    rank = {Path(folder): index for index, folder in enumerate(FOLDERS)}
    for path, text in SOURCES.items():
        if path.parent not in rank:
            yield f"{path}: its folder has no place in {Path(__file__).name}"
            continue
        layer = path.parts[0]
        for header in includes(text):
            if not str(header).startswith(MAY_INCLUDE[layer]):
                yield f"{path}: {layer} may not include {header}"
            elif rank.get(header.parent, 0) > rank[path.parent]:
                yield f"{path}: {header} is in a higher folder"
            elif layer == "ui" and str(header) in PROFILE_WRITERS:
                yield f"{path}: ui only reads the profile, and {header} writes it"


def library_faults() -> Iterator[str]:
    for path, text in SOURCES.items():
        for header in re.findall(r"(?m)^#\s*include <(.*)>", text):
            for pattern, places in CONFINED.items():
                if re.fullmatch(pattern, header) and not str(path).startswith(places):
                    yield f"{path}: {header} belongs in {', '.join(places)}"
        if calls := FORBIDDEN_CALLS.get(path.parts[0]):
            for call in re.findall(rf"\b((?:{calls})(?=\()|std(?:out|err)\b)", text):
                yield f"{path}: {path.parts[0]} may not use {call}"


def linked_modules(build: Path) -> Iterator[tuple[Path, Path]]:
    """Pairs of a module and one whose function or data it uses."""
    objects = [build / path.with_suffix(".o") for path in SOURCES if path.suffix == ".c"]
    listing = subprocess.check_output(
        [
            "nm",
            "--extern-only",
            "--portability",
            "--print-file-name",
            *filter(Path.exists, objects),
        ],
        text=True,
    )
    symbols = [
        (Path(file).relative_to(build), name, kind)
        for file, name, kind in re.findall(r"(?m)^(.*)\.o: (\S+) (\w)", listing)
    ]
    owners = {name: module for module, name, kind in symbols if kind != "U"}
    return ((module, owners[name]) for module, name, _ in symbols if name in owners)


def cycle_faults(build: Path) -> Iterator[str]:
    uses: dict[Path, set[Path]] = defaultdict(set)
    included = ((path, header) for path, text in SOURCES.items() for header in includes(text))
    for user, used in (*included, *linked_modules(build)):
        uses[user.with_suffix("")] |= {used.with_suffix("")} - {user.with_suffix("")}
    while True:
        try:
            graphlib.TopologicalSorter(uses).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            yield "a cycle of modules: " + " -> ".join(map(str, cycle))
            uses[cycle[0]].remove(cycle[1])


def tag_faults() -> Iterator[str]:
    places: dict[str, list[str]] = defaultdict(list)
    for path, text in SOURCES.items():
        for tag in re.findall(r"\b(?:struct|union|enum) (\w+) \{", text):
            places[tag].append(str(path))
    for tag, paths in places.items():
        if len(paths) > 1 and tag not in PER_ISA_TAGS:
            yield f"the tag {tag} has several meanings: {', '.join(paths)}"


def test_faults() -> Iterator[str]:
    for path in sorted(Path("tests").rglob("test_*.c")):
        if str(path.parent.relative_to("tests")) not in FOLDERS:
            yield f"{path}: the source has no such folder"


def main() -> int:
    faults = [
        *folder_faults(),
        *library_faults(),
        *cycle_faults(Path(sys.argv[1])),
        *tag_faults(),
        *test_faults(),
    ]
    sys.stderr.writelines(fault + "\n" for fault in faults)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
