#include "ui/draw/theme.h"

#include <curses.h>
#include <stdlib.h>

enum {
    DEFAULT_COLOR = -1
};

static const struct {
    short color;
    attr_t attributes;
} styles[STYLE_COUNT] = {
    [STYLE_TEXT] = {DEFAULT_COLOR, A_NORMAL},
    [STYLE_STRONG] = {DEFAULT_COLOR, A_BOLD},
    [STYLE_FAINT] = {DEFAULT_COLOR, A_DIM},
    [STYLE_BRAND] = {COLOR_CYAN, A_BOLD | A_REVERSE},
    [STYLE_USER] = {COLOR_CYAN, A_BOLD},
    [STYLE_MODEL] = {COLOR_MAGENTA, A_BOLD},
    [STYLE_TERM] = {COLOR_CYAN, A_NORMAL},
    [STYLE_NOTICE] = {COLOR_YELLOW, A_NORMAL},
    [STYLE_ERROR] = {COLOR_RED, A_BOLD},
    [STYLE_WORK] = {COLOR_GREEN, A_NORMAL},
    [STYLE_WAIT] = {COLOR_YELLOW, A_NORMAL},
    [STYLE_LATENCY] = {COLOR_MAGENTA, A_NORMAL},
    [STYLE_SELECTED] = {DEFAULT_COLOR, A_BOLD | A_REVERSE},
    [STYLE_MATCH] = {COLOR_YELLOW, A_REVERSE},
    [STYLE_FRAME] = {DEFAULT_COLOR, A_DIM},
    [STYLE_HEADING] = {COLOR_CYAN, A_BOLD},
    [STYLE_KEYWORD] = {COLOR_MAGENTA, A_NORMAL},
    [STYLE_STRING] = {COLOR_GREEN, A_NORMAL},
    [STYLE_NUMBER] = {COLOR_YELLOW, A_NORMAL},
    [STYLE_COMMENT] = {DEFAULT_COLOR, A_DIM},
    [STYLE_ADDED] = {COLOR_GREEN, A_NORMAL},
    [STYLE_REMOVED] = {COLOR_RED, A_NORMAL},
    [STYLE_LIKELY] = {COLOR_GREEN, A_NORMAL},
    [STYLE_UNCERTAIN] = {COLOR_YELLOW, A_BOLD},
    [STYLE_UNLIKELY] = {COLOR_RED, A_BOLD | A_UNDERLINE},
};

_Static_assert((int)STYLE_COUNT <= EMPHASIS_BOLD, "styles must leave the bits of emphasis free");

static const struct symbols unicode_symbols = {
    .across = "─",
    .down = "│",
    .junction = "┴",
    .bullet = "•",
    .quote = "▎",
    .code = "▏",
    .newline = "↵",
    .ellipsis = "…",
    .separator = " · ",
    .caret = "▌",
    .track = "░",
    .widths = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"},
    .heights = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
};

static const struct symbols ascii_symbols = {
    .across = "-",
    .down = "|",
    .junction = "+",
    .bullet = "-",
    .quote = ">",
    .code = "|",
    .newline = "\\n",
    .ellipsis = "...",
    .separator = ", ",
    .caret = "_",
    .track = ".",
    .widths = {" ", ".", ".", ":", ":", ":", "#", "#", "#"},
    .heights = {" ", "_", ".", ":", "-", "=", "+", "*", "#"},
};

static const struct symbols *symbols = &ascii_symbols;
static bool colored;

void theme_start(bool unicode)
{
    symbols = unicode ? &unicode_symbols : &ascii_symbols;
    const char *no_color = getenv("NO_COLOR");
    colored = !(no_color && *no_color) && has_colors() && start_color() == OK &&
              use_default_colors() == OK;
    for (int style = 0; colored && style < STYLE_COUNT; style++)
        init_pair((short)(style + 1), styles[style].color, DEFAULT_COLOR);
}

void theme_use(unsigned attributes)
{
    unsigned style = attributes % EMPHASIS_BOLD;
    attr_t emphasis = (attributes & EMPHASIS_BOLD ? A_BOLD : 0) |
                      (attributes & EMPHASIS_ITALIC ? A_ITALIC : 0) |
                      (attributes & EMPHASIS_UNDERLINE ? A_UNDERLINE : 0);
    attr_set(styles[style].attributes | emphasis, colored ? (short)(style + 1) : 0, NULL);
}

const struct symbols *theme_symbols(void)
{
    return symbols;
}

bool theme_is_unicode(void)
{
    return symbols == &unicode_symbols;
}
