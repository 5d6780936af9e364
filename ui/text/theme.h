/* Text styles and drawing symbols, named by role. ui/draw/pen.c maps the styles to colours. */
#pragma once

#include <stdbool.h>

enum style {
    STYLE_TEXT,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_BRAND,
    STYLE_USER,
    STYLE_MODEL,
    STYLE_TERM,
    STYLE_NOTICE,
    STYLE_ERROR,
    STYLE_WORK,
    STYLE_WAIT,
    STYLE_LATENCY,
    STYLE_SELECTED,
    STYLE_MATCH,
    STYLE_FRAME, /* rules and margins, which are no part of the text */
    STYLE_HEADING,
    STYLE_KEYWORD,
    STYLE_STRING,
    STYLE_NUMBER,
    STYLE_COMMENT,
    STYLE_ADDED,
    STYLE_REMOVED,
    STYLE_LIKELY,
    STYLE_UNCERTAIN,
    STYLE_UNLIKELY,
    STYLE_COUNT,
};

/* Text attributes are a style combined with any of these bits, and fit in a byte. */
enum {
    EMPHASIS_BOLD = 32,
    EMPHASIS_ITALIC = 64,
    EMPHASIS_UNDERLINE = 128,
};

enum { THEME_STEPS = 8 };

struct symbols {
    const char *across, *down, *junction;
    const char *bullet, *quote, *code; /* before a list's item, and in the margins of blocks */
    const char *newline, *ellipsis;
    const char *separator;                /* between the items of a row */
    const char *caret;                    /* at the end of a running reply */
    const char *track;                    /* the unfilled part of a gauge */
    const char *widths[THEME_STEPS + 1];  /* a cell filled from the left, by eighths */
    const char *heights[THEME_STEPS + 1]; /* and from the bottom */
};

/* The symbols are ASCII until this is called. */
void theme_set_unicode(bool unicode);
const struct symbols *theme_symbols(void);
bool theme_is_unicode(void);
