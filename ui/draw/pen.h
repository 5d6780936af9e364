/* Drawing along one row of a rectangle. Every pane draws through a pen, which clips at the edge and
 * can only ever produce visible characters. */
#pragma once

#include "engine/base/error.h"
#include "ui/text/styled.h"

/* In cells. One with no height or width is hidden. */
struct area {
    int top, left, height, width;
};

static inline int int_min(int a, int b)
{
    return a < b ? a : b;
}

static inline int int_max(int a, int b)
{
    return a > b ? a : b;
}

/* Call once ncurses has started. The colours are the terminal's own, so they suit light and dark
 * backgrounds; NO_COLOR turns them off. */
void pen_start_colors(void);

/* ncurses' refresh, after which the words with a zero-width joiner are printed again. */
void pen_refresh(void);

void area_clear(struct area area);

/* Draws as many rows as fit, from `first` on. */
void area_draw_rows(struct area area, const struct rows *rows, size_t first);

/* Cuts up to `height` rows off the top or the bottom of an area, and returns them. */
struct area area_take_top(struct area *area, int height);
struct area area_take_bottom(struct area *area, int height);

struct pen {
    int row, column;
    int end; /* the first column that it may not touch */
};

/* At the start of an area's row. Outside the area it has no room. */
struct pen pen_at(struct area area, int row);

static inline int pen_room(const struct pen *pen)
{
    return pen->end - pen->column;
}

void pen_skip(struct pen *pen, int cells);

/* Cuts up to `cells` off the pen's right end, and returns a pen for them. */
struct pen pen_take_right(struct pen *pen, int cells);

void pen_write(struct pen *pen, unsigned attributes, struct span text);
void pen_styled(struct pen *pen, const struct styled *styled, size_t start, size_t end);
PRINTF_LIKE(3) void pen_print(struct pen *pen, enum style style, const char *format, ...);
void pen_repeat(struct pen *pen, enum style style, const char *symbol, int count);

/* Adds a separator and an item to a list. If they do not fit, this and later items are left out. */
PRINTF_LIKE(3) void pen_item(struct pen *pen, enum style style, const char *format, ...);

/* The colours that tell a chart's series apart, where no style has the role. */
enum hue { HUE_PLAIN, HUE_CYAN, HUE_YELLOW, HUE_BLUE, HUE_GREEN, HUE_MAGENTA, HUE_RED, HUE_COUNT };

/* With `filled`, the hue is the background. */
void pen_paint(struct pen *pen, enum hue hue, bool filled, const char *text);

/* Fractions go from 0 to 1. A bar is exact to an eighth of a cell; a gauge shows its unfilled part;
 * a level is one cell of a sparkline. */
void pen_bar(struct pen *pen, enum style style, double fraction, int cells);
void pen_gauge(struct pen *pen, enum style style, double fraction, int cells);
void pen_level(struct pen *pen, enum style style, double fraction);

/* The symbol that pen_level draws. */
const char *pen_level_symbol(double fraction);
