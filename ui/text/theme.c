#include "ui/text/theme.h"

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

void theme_set_unicode(bool unicode)
{
    symbols = unicode ? &unicode_symbols : &ascii_symbols;
}

const struct symbols *theme_symbols(void)
{
    return symbols;
}

bool theme_is_unicode(void)
{
    return symbols == &unicode_symbols;
}
