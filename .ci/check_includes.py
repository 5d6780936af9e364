"""Checks that the layers depend on each other in one direction, and stay within their jobs."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each folder may include.
MAY_INCLUDE = {
    "app/": ("app/", "ui/", "engine/"),
    "ui/": ("ui/", "engine/base/", "engine/profile/"),
    "engine/": ("engine/", "kernels/"),
    "kernels/": ("kernels/",),
}

PROFILE_WRITERS = ("engine/profile/block.h", "engine/profile/counters.h")

# A library's headers, and the only paths that may include them.
CONFINED = {
    r"readline/.*": ("ui/input/",),
    r"(ncursesw/)?n?curses\.h|term\.h": ("ui/",),
    r"cblas\.h": ("kernels/blas.c",),
    r"curl/.*": ("app/hub/", "engine/remote/"),
    r"pthread\.h|threads\.h|time\.h|unistd\.h|fcntl\.h": ("app/", "ui/", "engine/"),
}

PRINTS_OR_EXITS = r"v?printf|puts|putchar|perror|exit|_exit|_Exit"
FORBIDDEN_CALLS = {
    "engine/": PRINTS_OR_EXITS,
    "kernels/": PRINTS_OR_EXITS + r"|malloc|calloc|realloc|aligned_alloc|fopen",
}


def faults_in(path: str, line: str) -> Iterator[str]:
    layer = path.partition("/")[0] + "/"
    if (own := re.match(r'#\s*include "(.*)"', line)) and not own[1].startswith(MAY_INCLUDE[layer]):
        yield f"{layer} may not include {own[1]}"
    if own and layer == "ui/" and own[1] in PROFILE_WRITERS:
        yield f"ui/ only reads the profile, and {own[1]} writes it"
    if system := re.match(r"#\s*include <(.*)>", line):
        for headers, places in CONFINED.items():
            if re.fullmatch(headers, system[1]) and not path.startswith(places):
                yield f"{system[1]} belongs in {', '.join(places)}"
    if layer in FORBIDDEN_CALLS and (
        call := re.search(rf"\b(({FORBIDDEN_CALLS[layer]})(?=\()|std(out|err)\b)", line)
    ):
        yield f"{layer} may not use {call[1]}"


def main() -> int:
    faults = [
        f"{path}:{number}: {fault}"
        for layer in MAY_INCLUDE
        for path in sorted(Path(layer).rglob("*.[ch]"))
        for number, line in enumerate(path.read_text().splitlines(), 1)
        for fault in faults_in(str(path), line)
    ]
    sys.stderr.writelines(fault + "\n" for fault in faults)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
