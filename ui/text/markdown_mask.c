#include "ui/text/markdown_mask.h"

#include <ctype.h>

#include "ui/text/markdown_fence.h"
#include "ui/text/markdown_formula.h"

#define DIGITS "0123456789"

/* In the mask, a newline that add_padding will double. */
#define BLOCK_BREAK '\v'

enum {
    MIN_RULE = 3,
    MAX_HEADING_LEVEL = 6,
    MAX_ITEM_DIGITS = 9,
};

/* md4c needs an empty line on each side of a table. */
static void break_before(struct masker *masker, const char *at)
{
    const char *newline = memrchr(masker->text, '\n', (size_t)(at - masker->text));
    if (newline && !masker->after_blank)
        *mask_at(masker, newline) = BLOCK_BREAK;
}

static void close_table(struct masker *masker, const char *at)
{
    if (masker->table_columns > 0)
        break_before(masker, at);
    masker->table_columns = 0;
}

/* Quotes and list items. The mask_ functions return what follows the marker, or null. */

static bool is_bullet(const char *at)
{
    return *at && strchr("-*+", *at) && (at[1] == ' ' || is_line_end(at + 1));
}

static size_t item_number_size(const char *at)
{
    size_t digits = strspn(at, DIGITS);
    bool is_number = digits > 0 && digits <= MAX_ITEM_DIGITS &&
                     (at[digits] == '.' || at[digits] == ')') && at[digits + 1] == ' ';
    return is_number ? digits + 1 : 0;
}

static bool begins_with_quantity(const char *at)
{
    at = skip(at, BLANKS);
    return isdigit((unsigned char)*skip(at, "-+.$")) && item_number_size(at) == 0;
}

static bool has_letter(const char *at)
{
    while (!is_line_end(at) && !isalpha((unsigned char)*at) && !(*at & 0x80))
        at++;
    return !is_line_end(at);
}

static const char *mask_quote(struct masker *masker, const char *at)
{
    if (*at != '>')
        return NULL;
    bool is_quote = at[1] == ' ' && !is_blank(at + 1) && !begins_with_quantity(at + 1);
    if (!is_quote && !(masker->after_quote && (at[1] == ' ' || is_line_end(at + 1))))
        return NULL;
    *mask_at(masker, at) = '>';
    return at + 1 + (at[1] == ' ');
}

static const char *mask_item(struct masker *masker, const char *at)
{
    size_t size = is_bullet(at) ? 1 : item_number_size(at);
    const char *content = skip(at + size, " ");
    /* Two bullets in a row are more often a crontab or a dashed line than a list. */
    if (size == 0 || is_blank(content) || (size == 1 && is_bullet(content)))
        return NULL;
    if (size == 1) {
        /* A line of a sum keeps its place under the other lines. */
        if (masker->margin == 0 && !has_letter(content) && fence_size(content) == 0)
            return NULL;
        *mask_at(masker, at) = MASK_BULLET;
    } else {
        /* Only an item numbered 1 may interrupt a paragraph. */
        fill(masker, at, at + size, '0');
        *mask_at(masker, at + size - 2) = '1';
        *mask_at(masker, at + size - 1) = '.';
    }
    return content - (at + size) > CODE_INDENT ? at + size + 1 : content;
}

/* Returns where the line's own indentation begins, after the markers and margins of containers. */
static const char *mask_containers(struct masker *masker, const char *line)
{
    bool quoted = false;
    for (const char *at = line;;) {
        const char *marker = skip(at, BLANKS), *next = NULL;
        at =
            line + size_max((size_t)(at - line), size_min(masker->margin, (size_t)(marker - line)));
        bool may_be_marker = !masker->in_formula && !is_code_indent(at, marker);
        if (may_be_marker && (next = mask_quote(masker, marker))) {
            quoted = true;
        } else if (may_be_marker && (next = mask_item(masker, marker))) {
            masker->margin = (size_t)(next - line);
            close_table(masker, line);
        } else {
            masker->after_quote = quoted;
            return at;
        }
        at = next;
    }
}

/* Tables. */

/* Zero unless the line is a delimiter row. */
static size_t count_columns(const char *row)
{
    const char *end = skip(row, "|:-" BLANKS);
    if (!is_line_end(end) || !memchr(row, '|', (size_t)(end - row)) || is_bullet(row))
        return 0;
    size_t columns = 0;
    for (const char *at = row; at < end; at++)
        columns += at[0] == '-' && at[1] != '-';
    return columns;
}

static void open_table(struct masker *masker, const char *heading)
{
    const char *row = skip(next_line(heading), BLANKS ">");
    masker->table_columns = count_columns(row);
    if (masker->table_columns == 0)
        return;
    masker->delimiter_row = row;
    break_before(masker, heading);
}

/* Adds `paddings`, the empty lines around tables, and a space in each cell of no width, which md4c
 * would skip and so move the later cells to the wrong columns. The text gets only spaces, so that
 * its lines keep their numbers. */
static void add_padding(struct masked_text *masked, const struct buffer *paddings)
{
    const char *text = buffer_text(&masked->text), *mask = buffer_text(&masked->mask);
    const struct padding *padding = (const struct padding *)paddings->data;
    size_t left = paddings->size / sizeof *padding;
    if (left == 0 && !strchr(mask, BLOCK_BREAK) && !strstr(mask, "||"))
        return;
    struct masked_text padded = {0};
    for (size_t i = 0; mask[i]; i++) {
        for (; left > 0 && padding->offset == i; padding++, left--) {
            buffer_printf(&padded.text, "%*s", (int)padding->size, "");
            buffer_printf(&padded.mask, "%*s", (int)padding->size, "");
        }
        bool is_break = mask[i] == BLOCK_BREAK;
        size_t size = is_break || (mask[i] == '|' && mask[i + 1] == '|') ? 2 : 1;
        buffer_append(&padded.text, (char[]){text[i], ' '}, size);
        buffer_append(&padded.mask, is_break ? "\n\n" : (char[]){mask[i], ' '}, size);
    }
    buffer_free(&masked->text);
    buffer_free(&masked->mask);
    *masked = padded;
}

/* Other lines. */

/* Beside text, a row of dashes underlines a title, ends a sum or begins a YAML document. */
static bool mask_rule(struct masker *masker, const char *at)
{
    size_t size = strchr("-*_", *at) ? run_size(at) : 0;
    const char *next = skip(next_line(at), BLANKS ">");
    if (size < MIN_RULE || !is_blank(at + size) || !masker->after_blank ||
        !(is_line_end(next) || *next == '#' || *next == '*'))
        return false;
    fill(masker, at, at + size, '_');
    return true;
}

static bool mask_heading(struct masker *masker, const char *at)
{
    size_t level = strspn(at, "#");
    const char *title = at + level;
    if (level == 0 || level > MAX_HEADING_LEVEL || *title != ' ' || is_blank(title))
        return false;
    /* The sign can also mean "number". */
    if (level == 1 && (begins_with_quantity(title) || strncmp(title, " of ", 4) == 0))
        return false;
    fill(masker, at, title, '#');
    struct span text = {title, (size_t)(line_end(title) - title)};
    markdown_mask_inline(text, 0, mask_at(masker, title));
    return true;
}

/* Whether LaTeX's display mode is on after the line. */
static bool ends_in_formula(const char *at, bool in_formula)
{
    for (; !is_line_end(at); at++) {
        if (at[0] == '\\' && at[1] == '\\')
            at++;
        else if (at[0] == '\\' && (at[1] == '[' || at[1] == ']'))
            in_formula = at[1] == '[';
        else if (at[0] == '$' && at[1] == '$' && at[2] != '$')
            in_formula = !in_formula;
    }
    return in_formula;
}

/* A formula that opens a line may go on over the next lines, except in a quote. */
static bool mask_display_formula(struct masker *masker, const char *indent, const char *at)
{
    if (masker->in_formula || masker->after_quote || masker->table_columns > 0 ||
        !(*at == '\\' || (at[0] == '$' && at[1] == '$')))
        return false;
    struct span rest = {at, (size_t)(masker->end - at)};
    const char *end = at + formula_mask(rest, 0, mask_at(masker, at));
    if (end == at)
        return false;
    fill(masker, indent, at, MASK_TEXT);
    markdown_mask_inline((struct span){end, (size_t)(line_end(end) - end)}, 0,
                         mask_at(masker, end));
    masker->formula_end = end;
    return true;
}

static void mask_text_line(struct masker *masker, const char *indent, const char *at)
{
    struct span text = {at, (size_t)(line_end(at) - at)};
    char *mask = mask_at(masker, at);
    if (at == masker->delimiter_row) {
        memcpy(mask, at, text.size);
        return;
    }
    if (!memchr(at, '|', text.size))
        close_table(masker, at);
    else if (masker->table_columns == 0 && !masker->in_formula)
        open_table(masker, at);
    if (mask_display_formula(masker, indent, at))
        return;
    if (!masker->in_formula)
        markdown_mask_inline(text, masker->table_columns, mask);
    if (masker->table_columns > 0)
        return;
    fill(masker, indent, at, MASK_TEXT);
    if (masker->in_formula || strncmp(at, "$$", 2) == 0 || strncmp(at, "\\[", 2) == 0)
        masker->in_formula = ends_in_formula(at, masker->in_formula);
}

static void mask_line(struct masker *masker, const char *line)
{
    const char *indent = mask_containers(masker, line), *at = skip(indent, BLANKS);
    bool blank = is_line_end(at), indented = is_code_indent(indent, at);
    masker->in_indented_code = indented && (masker->after_blank || masker->in_indented_code);
    if (!blank)
        masker->margin = size_min(masker->margin, (size_t)(at - line));
    if (blank || masker->in_indented_code ||
        (!indented &&
         (fence_open(masker, line, at) || mask_rule(masker, at) || mask_heading(masker, at)))) {
        close_table(masker, at);
        masker->in_formula = false;
    } else {
        mask_text_line(masker, indent, at);
    }
    masker->after_blank = blank;
}

bool markdown_mask(struct span text, bool open_ended, struct masked_text *out)
{
    buffer_append(&out->text, text.data, text.size);
    buffer_append(&out->mask, text.data, text.size);
    if (out->text.failed || out->mask.failed)
        return false;
    for (size_t i = 0; i < text.size; i++)
        if (!strchr(BLANKS "\n", text.data[i]))
            out->mask.data[i] = MASK_TEXT;

    const char *start = buffer_text(&out->text);
    struct masker masker = {start,          start + text.size, start,
                            out->mask.data, open_ended,        .after_blank = true};
    for (const char *line = start; *line; line = next_line(line))
        if (line >= masker.formula_end && (!masker.fence.marks || !fence_mask_line(&masker, line)))
            mask_line(&masker, line);
    add_padding(out, &masker.paddings);
    bool failed = masker.paddings.failed || out->text.failed || out->mask.failed;
    buffer_free(&masker.paddings);
    return !failed;
}
