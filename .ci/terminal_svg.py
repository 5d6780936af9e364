"""Draws the output of `tmux capture-pane -e` as an SVG.

The reader's font is unknown. So each character is placed in its cell, and blocks and lines, which
have to meet their neighbours, are drawn as shapes.
"""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from xml.sax.saxutils import escape

WIDTH, HEIGHT, BASELINE, FONT_SIZE, MARGIN = 8, 17, 13, 13, 12
FONTS = "ui-monospace,Menlo,Consolas,'DejaVu Sans Mono','Liberation Mono',monospace"
BACKGROUND, FOREGROUND = "#14171c", "#d8dde4"
PALETTE = "#14171c #f0717a #7fcf7a #e8c46a #6cb0f5 #cf92f0 #5ccfdb #d8dde4".split()
DIM_OPACITY, SHADE_OPACITY = 0.58, 0.25
ATTRIBUTES = {1: "bold", 2: "dim", 3: "italic", 4: "underline", 7: "reverse"}
ATTRIBUTES_ENDED = {22: {"bold", "dim"}, 23: {"italic"}, 24: {"underline"}, 27: {"reverse"}}
TEXT_STYLES = {
    "bold": ' font-weight="bold"',
    "italic": ' font-style="italic"',
    "underline": ' text-decoration="underline"',
}

Rectangle = tuple[float, float, float, float]  # left, top, width and height within a cell
UP, DOWN = (4, 0, 1, 9), (4, 8, 1, 9)
LEFT, RIGHT = (0, 8, 5, 1), (4, 8, 4, 1)
# Blocks leave a gap between rows, so that bars stay apart.
SHAPES: dict[str, list[Rectangle]] = {
    **{block: [(0, 16 - 2 * n, WIDTH, 2 * n)] for n, block in enumerate("▁▂▃▄▅▆▇", 1)},
    **{block: [(0, 1, n, 15)] for n, block in enumerate("▎▍▌▋▊▉█", 2)},
    "▏": [(0, 0, 1, HEIGHT)],  # also the margin of code
    "░": [(0, 1, WIDTH, 15)],
    "│": [(4, 0, 1, HEIGHT)],
    "─": [(0, 8, WIDTH, 1)],
    "┌": [DOWN, RIGHT],
    "┐": [DOWN, LEFT],
    "└": [UP, RIGHT],
    "┘": [UP, LEFT],
    "├": [UP, DOWN, RIGHT],
    "┴": [UP, LEFT, RIGHT],
}


@dataclass(frozen=True)
class Style:
    color: str = FOREGROUND
    attributes: frozenset[str] = frozenset()

    def after(self, code: int) -> "Style":
        """Applies one parameter of Select Graphic Rendition."""
        if code == 0:
            return Style()
        if code in ATTRIBUTES:
            return replace(self, attributes=self.attributes | {ATTRIBUTES[code]})
        if code in ATTRIBUTES_ENDED:
            return replace(self, attributes=self.attributes - ATTRIBUTES_ENDED[code])
        if 30 <= code <= 37 or code == 39:
            return replace(self, color=FOREGROUND if code == 39 else PALETTE[code - 30])
        if code == 49:
            return self
        raise ValueError(f"the screen uses the attribute {code}, which cannot be drawn")

    def paint(self, opacity: float = 1) -> str:
        opacity *= DIM_OPACITY if "dim" in self.attributes else 1
        return f'fill="{self.color}"' + (f' opacity="{opacity:.2}"' if opacity < 1 else "")


@dataclass
class Cell:
    x: int
    y: int
    character: str
    style: Style


def read_cells(screen: str) -> Iterator[Cell]:
    style = Style()
    for row, line in enumerate(screen.splitlines()):
        column = 0
        for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                yield Cell(column * WIDTH, row * HEIGHT, character, style)
                column += 2 if unicodedata.east_asian_width(character) in "WF" else 1
            else:
                for code in codes.split(";"):
                    style = style.after(int(code or 0))


def draw_shapes(cells: list[Cell]) -> Iterator[str]:
    """One path for each colour, so that no seam shows between cells."""
    paths: dict[str, str] = defaultdict(str)
    for cell in cells:
        paint = cell.style.paint(SHADE_OPACITY if cell.character == "░" else 1)
        is_reversed = "reverse" in cell.style.attributes
        shapes = [(0, 0, WIDTH, HEIGHT)] if is_reversed else SHAPES.get(cell.character, [])
        for left, top, width, height in shapes:
            paths[paint] += f"M{cell.x + left} {cell.y + top}h{width}v{height}h-{width}z"
    return (f'<path {paint} d="{path}"/>' for paint, path in paths.items())


def draw_text(cells: list[Cell]) -> Iterator[str]:
    letters = (cell for cell in cells if cell.character not in {" ", *SHAPES})
    for (y, style), group in itertools.groupby(letters, lambda cell: (cell.y, cell.style)):
        run = list(group)
        ink = replace(style, color=BACKGROUND) if "reverse" in style.attributes else style
        font = "".join(text for name, text in TEXT_STYLES.items() if name in style.attributes)
        places = " ".join(str(cell.x) for cell in run)
        text = escape("".join(cell.character for cell in run))
        yield f'<text x="{places}" y="{y + BASELINE}" {ink.paint()}{font}>{text}</text>'


def draw(screen: str, columns: int, title: str) -> str:
    cells = list(read_cells(screen))
    width, height = columns * WIDTH + 2 * MARGIN, len(screen.splitlines()) * HEIGHT + 2 * MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" role="img">',
        f"<title>{escape(title)}</title>",
        f'<rect width="{width}" height="{height}" rx="8" fill="{BACKGROUND}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})" font-family="{FONTS}"'
        f' font-size="{FONT_SIZE}" style="font-variant-ligatures:none">',
        *draw_shapes(cells),
        *draw_text(cells),
        "</g></svg>\n",
    ]
    return "\n".join(lines)
