/* A reply coloured by the probability of each token, with a cursor that shows a token's
 * alternatives and latency. It follows a reply that is still running. */
#include <stdlib.h>

#include "engine/base/text.h"
#include "ui/screen/overlay.h"
#include "ui/tokens.h"

enum { BAR_WIDTH = 12 };

static const double likely = 0.9, unlikely = 0.2;

struct inspector {
    struct overlay overlay;
    const struct display_callbacks *callbacks;
    size_t entry;
    struct rows tokens; /* one "row" a token */
    struct rows rows;   /* the same bytes, wrapped */
    int width;
    size_t cursor, alternative;
    size_t top;
};

static enum style style_of(struct display_choice choice)
{
    if (tokens_is_uncertain(choice))
        return choice.probability < unlikely ? STYLE_UNLIKELY : STYLE_UNCERTAIN;
    return choice.probability >= likely ? STYLE_LIKELY : STYLE_TEXT;
}

/* Newlines get a symbol, so that they have a colour and a place for the cursor. */
static void add_token(struct rows *tokens, const struct display_token *token)
{
    SCOPED_BUFFER text = {0};
    text_append_printable(&text, token->completed);
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '\n')
            styled_repeat(&tokens->styled, theme_symbols()->newline, 1, style_of(token->chosen));
        styled_append(&tokens->styled, (struct span){text.data + i, 1}, style_of(token->chosen));
    }
    rows_end_row(tokens);
}

static void fetch_new_tokens(struct inspector *inspector)
{
    struct rows *tokens = &inspector->tokens;
    struct display_token token;
    while (!styled_failed(&tokens->styled) &&
           tokens_get(inspector->callbacks, inspector->entry, tokens->count, &token))
        add_token(tokens, &token);
}

/* All zero past the last token. */
static struct display_token token_at(const struct inspector *inspector, size_t index)
{
    struct display_token token;
    return tokens_get(inspector->callbacks, inspector->entry, index, &token)
               ? token
               : (struct display_token){0};
}

/* The row of `rows` that holds a byte, or else the last. */
static size_t row_holding(const struct rows *rows, size_t offset)
{
    size_t row = 0;
    while (row + 1 < rows->count && rows->ends[row] <= offset)
        row++;
    return row;
}

static size_t cursor_row(const struct inspector *inspector)
{
    return row_holding(&inspector->rows, rows_start(&inspector->tokens, inspector->cursor));
}

static size_t step_within(size_t index, long step, size_t count)
{
    long moved = (long)index + step;
    return moved < 0 || count == 0 ? 0 : size_min((size_t)moved, count - 1);
}

static size_t token_rows_away(const struct inspector *inspector, int rows)
{
    size_t row = step_within(cursor_row(inspector), rows, inspector->rows.count + 1);
    return row_holding(&inspector->tokens, rows_start(&inspector->rows, row));
}

static size_t next_uncertain(const struct inspector *inspector, int step)
{
    for (size_t i = inspector->cursor + (size_t)step; i < inspector->tokens.count;
         i += (size_t)step)
        if (tokens_is_uncertain(token_at(inspector, i).chosen))
            return i;
    return inspector->cursor;
}

static size_t moved_cursor(const struct inspector *inspector, struct key key, int rows)
{
    if (rows != 0)
        return token_rows_away(inspector, rows);
    if (key.kind == PRESS_BACK_TAB || key_is(key, "\t"))
        return next_uncertain(inspector, key.kind == PRESS_BACK_TAB ? -1 : 1);
    return step_within(inspector->cursor, key_arrow(key).right, inspector->tokens.count);
}

static bool press(struct overlay *overlay, struct key key, int rows, struct input *input)
{
    struct inspector *inspector = (struct inspector *)overlay;
    size_t alternatives = token_at(inspector, inspector->cursor).alternative_count;
    size_t picked = key_is_enter(key) ? inspector->alternative : SIZE_MAX;
    if (key.kind == PRESS_EDIT && key.text.size == 1 && key.text.data[0] >= '1')
        picked = (size_t)(key.text.data[0] - '1');
    if (picked < alternatives) {
        *input = (struct input){INPUT_ALTERNATIVE, .entry = inspector->entry,
                                .token = inspector->cursor, .alternative = picked};
        return false;
    }
    size_t cursor = moved_cursor(inspector, key, rows);
    inspector->alternative =
        cursor == inspector->cursor
            ? step_within(inspector->alternative, key_arrow(key).down, alternatives)
            : 0;
    inspector->cursor = cursor;
    return !key_is(key, "q") && !key_is(key, "\033i");
}

static void wrap_tokens(struct inspector *inspector, int width)
{
    struct rows *rows = &inspector->rows;
    rows_truncate(rows, width == inspector->width && rows->count > 0 ? rows->count - 1 : 0);
    styled_copy(&rows->styled, &inspector->tokens.styled, rows->styled.text.size,
                inspector->tokens.styled.text.size);
    rows_wrap(rows, width);
    inspector->width = width;
}

static void draw_reply(struct inspector *inspector, struct area area)
{
    const struct rows *rows = &inspector->rows;
    size_t row = cursor_row(inspector), height = (size_t)area.height;
    inspector->top = size_min(size_max(inspector->top + height, row + 1) - height, row);
    size_t cursor_start = rows_start(&inspector->tokens, inspector->cursor);
    size_t cursor_end = rows_start(&inspector->tokens, inspector->cursor + 1);

    for (row = inspector->top; row < size_min(rows->count, inspector->top + height); row++) {
        struct pen pen = pen_at(area, (int)(row - inspector->top));
        size_t start = rows_start(rows, row), end = rows->ends[row];
        size_t from = size_min(size_max(cursor_start, start), end);
        size_t to = size_min(size_max(cursor_end, start), end);
        pen_styled(&pen, &rows->styled, start, from);
        pen_write(&pen, STYLE_SELECTED, (struct span){rows->styled.text.data + from, to - from});
        pen_styled(&pen, &rows->styled, to, end);
    }
}

static void draw_legend(struct pen pen)
{
    static const struct {
        enum style style;
        const char *range;
    } legend[] = {{STYLE_LIKELY, "90%+"},
                  {STYLE_TEXT, "50%+"},
                  {STYLE_UNCERTAIN, "20%+"},
                  {STYLE_UNLIKELY, "less"}};
    for (size_t i = 0; i < COUNT_OF(legend); i++) {
        pen_repeat(&pen, STYLE_FRAME, theme_symbols()->across, 2);
        pen_print(&pen, legend[i].style, "%s", legend[i].range);
    }
    pen_repeat(&pen, STYLE_FRAME, theme_symbols()->across, pen_room(&pen));
}

static void draw_token(const struct inspector *inspector, const struct display_token *token,
                       struct area area)
{
    struct choice_text text = tokens_describe(token->chosen);
    struct pen pen = pen_at(area, 0);
    pen_print(&pen, STYLE_STRONG, "token %zu/%zu", inspector->cursor + 1, inspector->tokens.count);
    pen_item(&pen, STYLE_TEXT, "%s", text.quoted);
    pen_item(&pen, style_of(token->chosen), "%s", text.percent);
    if (token->latency > 0)
        pen_item(&pen, STYLE_LATENCY, "%.1f ms", token->latency * 1e3);

    for (size_t i = 0; i < token->alternative_count; i++) {
        struct display_choice choice = token->alternatives[i];
        text = tokens_describe(choice);
        pen = pen_at(area, (int)i + 1);
        pen_print(&pen, STYLE_TERM, "%s %zu", i == inspector->alternative ? ">" : " ", i + 1);
        pen_print(&pen, STYLE_TEXT, " %7s ", text.percent);
        pen_bar(&pen, STYLE_WORK, choice.probability, BAR_WIDTH);
        pen_skip(&pen, 1);
        pen_print(&pen, i == inspector->alternative ? STYLE_SELECTED : STYLE_TEXT, "%s",
                  text.quoted);
        if (strcmp(choice.text, token->chosen.text) == 0)
            pen_print(&pen, STYLE_FAINT, " chosen");
    }
}

static void draw(struct overlay *overlay, struct area area)
{
    struct inspector *inspector = (struct inspector *)overlay;
    fetch_new_tokens(inspector);
    if (inspector->tokens.count == 0)
        return;
    wrap_tokens(inspector, area.width);
    struct display_token token = token_at(inspector, inspector->cursor);
    int height = int_min((int)token.alternative_count + 1, area.height - 1);
    draw_token(inspector, &token, area_take_bottom(&area, height));
    draw_legend(pen_at(area_take_bottom(&area, area.height > 1), 0));
    area_take_top(&area, area.height > 2);
    draw_reply(inspector, area);
}

static void release(struct overlay *overlay)
{
    rows_free(&((struct inspector *)overlay)->tokens);
    rows_free(&((struct inspector *)overlay)->rows);
}

struct overlay *inspector_open(const struct display_callbacks *callbacks, size_t entry)
{
    struct inspector *inspector = malloc(sizeof *inspector);
    if (!inspector)
        return NULL;
    *inspector = (struct inspector){
        .overlay = {press, draw, release,
                    "Left, Right, Tab move; Up, Down choose; Enter branches there; Esc closes.",
                    .shows_entries = true},
        .callbacks = callbacks,
        .entry = entry,
    };
    fetch_new_tokens(inspector);
    return &inspector->overlay;
}
