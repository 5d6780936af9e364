#include "ui/draw/pen.h"

#include <curses.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "engine/base/env.h"
#include "ui/text/wrap.h"

enum {
    DEFAULT_COLOR = -1,
    PRINT_MAX = 512,
    MAX_WORDS = 512, /* with a joiner, on one screen */
    MAX_WORD_GLYPHS = 32,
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

static const short hues[HUE_COUNT] = {
    [HUE_PLAIN] = DEFAULT_COLOR, [HUE_CYAN] = COLOR_CYAN,   [HUE_YELLOW] = COLOR_YELLOW,
    [HUE_BLUE] = COLOR_BLUE,     [HUE_GREEN] = COLOR_GREEN, [HUE_MAGENTA] = COLOR_MAGENTA,
    [HUE_RED] = COLOR_RED,
};

static bool colored;

static short hue_pair(enum hue hue)
{
    return (short)(STYLE_COUNT + 1 + hue);
}

void pen_start_colors(void)
{
    colored =
        !env_get("NO_COLOR") && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (int style = 0; colored && style < STYLE_COUNT; style++)
        init_pair((short)(style + 1), styles[style].color, DEFAULT_COLOR);
    for (enum hue hue = 0; colored && hue < HUE_COUNT; hue++)
        init_pair(hue_pair(hue), hues[hue], DEFAULT_COLOR);
}

static void set_attributes(unsigned attributes)
{
    unsigned style = attributes % EMPHASIS_BOLD;
    attr_t emphasis = (attributes & EMPHASIS_BOLD ? A_BOLD : 0) |
                      (attributes & EMPHASIS_ITALIC ? A_ITALIC : 0) |
                      (attributes & EMPHASIS_UNDERLINE ? A_UNDERLINE : 0);
    attr_set(styles[style].attributes | emphasis, colored ? (short)(style + 1) : 0, NULL);
}

/* Words that hold U+200D, the zero-width joiner. Terminals disagree on how much narrower it makes a
 * word, which would move the rest of the row. So ncurses draws the word without it, and the whole
 * word is then printed over those cells. */

/* From the grapheme with the first joiner to the next space. */
struct joined_word {
    int row, column, width;
    attr_t attributes;
    int pair, glyph_count;
    wchar_t glyphs[MAX_WORD_GLYPHS + 1];
};

static struct joined_words {
    size_t count;
    struct joined_word words[MAX_WORDS];
} drawn, shown;

/* The word that a grapheme continues or begins, or null. */
static struct joined_word *word_for(int row, int column, const struct grapheme *grapheme,
                                    bool has_joiner)
{
    if (!has_joiner && (drawn.count == 0 || grapheme->glyphs[0] == ' '))
        return NULL;
    attr_t attributes;
    short pair;
    attr_get(&attributes, &pair, NULL);
    if (drawn.count > 0) {
        struct joined_word *last = &drawn.words[drawn.count - 1];
        if (last->row == row && last->column + last->width == column &&
            last->attributes == attributes && last->pair == pair &&
            last->glyph_count + grapheme->glyph_count <= MAX_WORD_GLYPHS)
            return last;
    }
    if (!has_joiner || drawn.count == MAX_WORDS)
        return NULL;
    drawn.words[drawn.count] =
        (struct joined_word){row, column, .attributes = attributes, .pair = pair};
    return &drawn.words[drawn.count++];
}

/* Draws in the current attributes, and records the grapheme if it is in such a word. */
static void draw_grapheme(int row, int column, const struct grapheme *grapheme)
{
    wchar_t unjoined[GRAPHEME_MAX_GLYPHS];
    int count = 0;
    for (int i = 0; i < grapheme->glyph_count; i++)
        if (grapheme->glyphs[i] != ZERO_WIDTH_JOINER)
            unjoined[count++] = grapheme->glyphs[i];
    mvaddnwstr(row, column, unjoined, count);

    struct joined_word *word = word_for(row, column, grapheme, count < grapheme->glyph_count);
    if (!word)
        return;
    wmemcpy(word->glyphs + word->glyph_count, grapheme->glyphs, (size_t)grapheme->glyph_count);
    word->glyph_count += grapheme->glyph_count;
    word->width += grapheme->width;
}

static void move_cursor(int row, int column)
{
    putp(tiparm(tigetstr("cup"), row, column));
}

static void print_word(const struct joined_word *word)
{
    vid_attr(word->attributes, (short)word->pair, NULL);
    move_cursor(word->row, word->column);
    printf("%*s", word->width, "");
    move_cursor(word->row, word->column);
    printf("%ls", word->glyphs);
}

void pen_refresh(void)
{
    /* ncurses does not know what the printed words left in their cells. */
    size_t size = drawn.count * sizeof *drawn.words;
    if (drawn.count != shown.count || memcmp(drawn.words, shown.words, size) != 0)
        for (size_t i = 0; i < shown.count; i++)
            wredrawln(stdscr, shown.words[i].row, 1);
    refresh();
    for (size_t i = 0; i < drawn.count; i++)
        print_word(&drawn.words[i]);
    if (drawn.count > 0) {
        vid_attr(A_NORMAL, 0, NULL);
        move_cursor(getcury(stdscr), getcurx(stdscr));
        fflush(stdout);
    }
    memcpy(shown.words, drawn.words, size);
    shown.count = drawn.count;
    drawn.count = 0;
}

void area_clear(struct area area)
{
    set_attributes(STYLE_TEXT);
    for (int row = 0; row < area.height; row++)
        mvhline(area.top + row, area.left, ' ', area.width);
}

struct area area_take_top(struct area *area, int height)
{
    struct area taken = *area;
    taken.height = int_min(height, area->height);
    area->top += taken.height;
    area->height -= taken.height;
    return taken;
}

struct area area_take_bottom(struct area *area, int height)
{
    struct area taken = *area;
    taken.height = int_min(height, area->height);
    area->height -= taken.height;
    taken.top += area->height;
    return taken;
}

struct pen pen_at(struct area area, int row)
{
    bool inside = row >= 0 && row < area.height;
    return (struct pen){area.top + row, area.left, area.left + (inside ? area.width : 0)};
}

void pen_skip(struct pen *pen, int cells)
{
    pen->column += int_max(int_min(cells, pen_room(pen)), 0);
}

struct pen pen_take_right(struct pen *pen, int cells)
{
    struct pen taken = *pen;
    pen->end -= int_min(cells, pen_room(pen));
    taken.column = pen->end;
    return taken;
}

/* In the current attributes. */
static void draw_text(struct pen *pen, struct span text)
{
    for (size_t offset = 0; offset < text.size && pen_room(pen) > 0;) {
        struct grapheme grapheme = grapheme_at(text, offset);
        if (grapheme.width > 0 && grapheme.width <= pen_room(pen))
            draw_grapheme(pen->row, pen->column, &grapheme);
        pen_skip(pen, grapheme.width);
        offset += grapheme.size;
    }
}

void pen_write(struct pen *pen, unsigned attributes, struct span text)
{
    set_attributes(attributes);
    draw_text(pen, text);
}

void pen_paint(struct pen *pen, enum hue hue, bool filled, const char *text)
{
    attr_set(filled ? A_REVERSE : A_NORMAL, colored ? hue_pair(hue) : 0, NULL);
    draw_text(pen, span_of(text));
}

void pen_styled(struct pen *pen, const struct styled *styled, size_t start, size_t end)
{
    for (size_t next = start; start < end; start = next) {
        unsigned attributes = styled_attributes(styled, start);
        while (next < end && styled_attributes(styled, next) == attributes)
            next++;
        pen_write(pen, attributes, (struct span){styled->text.data + start, next - start});
    }
}

void area_draw_rows(struct area area, const struct rows *rows, size_t first)
{
    size_t row = first;
    for (int line = 0; line < area.height && row < rows->count; line++, row++) {
        struct pen pen = pen_at(area, line);
        pen_styled(&pen, &rows->styled, rows_start(rows, row), rows->ends[row]);
    }
}

void pen_print(struct pen *pen, enum style style, const char *format, ...)
{
    char text[PRINT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pen_write(pen, style, span_of(text));
}

void pen_repeat(struct pen *pen, enum style style, const char *symbol, int count)
{
    for (int i = 0; i < count; i++)
        pen_write(pen, style, span_of(symbol));
}

void pen_item(struct pen *pen, enum style style, const char *format, ...)
{
    char text[PRINT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    struct span separator = span_of(theme_symbols()->separator);
    if (grapheme_measure(separator) + grapheme_measure(span_of(text)) > pen_room(pen))
        pen->end = pen->column;
    pen_write(pen, STYLE_FAINT, separator);
    pen_write(pen, style, span_of(text));
}

/* The nearest of `steps` steps, but never none for a fraction above zero. */
static int steps_of(double fraction, int steps)
{
    return fraction > 0 ? int_max((int)lround(fmin(fraction, 1) * steps), 1) : 0;
}

void pen_bar(struct pen *pen, enum style style, double fraction, int cells)
{
    int steps = steps_of(fraction, cells * THEME_STEPS);
    for (int cell = 0; cell < cells; cell++) {
        int filled = int_max(int_min(steps - cell * THEME_STEPS, THEME_STEPS), 0);
        pen_write(pen, style, span_of(theme_symbols()->widths[filled]));
    }
}

void pen_gauge(struct pen *pen, enum style style, double fraction, int cells)
{
    int filled = steps_of(fraction, cells);
    pen_repeat(pen, style, theme_symbols()->widths[THEME_STEPS], filled);
    pen_repeat(pen, STYLE_FAINT, theme_symbols()->track, cells - filled);
}

/* Never a whole cell, so that the sparklines of neighbouring rows stay apart. */
const char *pen_level_symbol(double fraction)
{
    return theme_symbols()->heights[int_max(steps_of(fraction, THEME_STEPS - 1), 1)];
}

void pen_level(struct pen *pen, enum style style, double fraction)
{
    pen_write(pen, style, span_of(pen_level_symbol(fraction)));
}
