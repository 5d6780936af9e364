#include "app/cases/fill.h"

#include <stdlib.h>

#include "app/cases/number.h"
#include "engine/base/json_file.h"
#include "engine/base/reply_layout.h"
#include "ui/text/excerpt.h"

enum { NAME_SHOWN = 40 };

struct placeholder {
    size_t start, end;
    struct span name;
    bool is_literal; /* the name is the text between its quotes */
};

static struct span after(struct span text, size_t size)
{
    return (struct span){text.data + size, text.size - size};
}

/* The size of the text before the first of the characters. */
static size_t size_before(struct span text, const char *characters)
{
    size_t size = 0;
    while (size < text.size && !strchr(characters, text.data[size]))
        size++;
    return size;
}

/* `inside` follows two opening braces. A name holds no brace and no quote, so the braces of nested
 * JSON and of code are not a placeholder. */
static bool read_placeholder(struct span inside, struct placeholder *found)
{
    size_t size = 0;
    while (size < inside.size && inside.data[size] == ' ')
        size++;
    found->is_literal = span_starts_with(after(inside, size), span_of("\""));
    size += found->is_literal;
    struct span name = after(inside, size);
    name.size = size_before(name, found->is_literal ? "\"\n" : "{}\"\n");
    size += name.size;
    if (found->is_literal && !span_starts_with(after(inside, size), span_of("\"")))
        return false;
    for (size += found->is_literal; size < inside.size && inside.data[size] == ' ';)
        size++;
    found->name = found->is_literal ? name : span_trim(name);
    found->end = found->start + strlen("{{") + size + strlen("}}");
    return found->name.size > 0 && span_starts_with(after(inside, size), span_of("}}"));
}

/* If there is none, it starts and ends at the end of the text. */
static struct placeholder find_placeholder(struct span text)
{
    for (struct placeholder found = {0}; found.start < text.size; found.start++)
        if (span_starts_with(after(text, found.start), span_of("{{")) &&
            read_placeholder(after(text, found.start + strlen("{{")), &found))
            return found;
    return (struct placeholder){text.size, text.size, .is_literal = true};
}

size_t fill_literal_size(struct span text)
{
    return find_placeholder(text).start;
}

size_t fill_find(struct span text, struct test_case row, const char *characters)
{
    for (size_t at = 0; row.cases && at < text.size;) {
        struct placeholder next = find_placeholder(after(text, at));
        size_t size = size_before((struct span){text.data + at, next.start}, characters);
        if (size < next.start)
            return at + size;
        at += next.end;
    }
    return row.cases ? text.size : size_before(text, characters);
}

bool fill_list_columns(struct span text, struct cases *columns, struct error *error)
{
    while (text.size > 0) {
        struct placeholder next = find_placeholder(text);
        if (!next.is_literal && !cases_add_column(columns, next.name, &(size_t){0}, error))
            return false;
        text = after(text, next.end);
    }
    return true;
}

/* Quotes the value between \Q and \E, allowing for a \Q that the pattern has left open and for a \E
 * in the value. A quantifier after the placeholder applies to the whole value. */
static bool append_to_pattern(struct buffer *out, struct span value, struct span rest,
                              struct error *error)
{
    bool is_quoting = false;
    for (const char *at = buffer_text(out); (at = strchr(at, '\\')); at++) {
        if (!at[1] && !is_quoting)
            return FAIL(error, "a backslash before it would make its value a pattern");
        if (at[1] == 'E' || !is_quoting)
            is_quoting = *++at == 'Q';
    }
    bool is_repeated =
        !is_quoting && rest.size > 0 && strchr("?*+{", *rest.data) && fill_literal_size(rest) > 0;
    buffer_printf(out, "%s%s\\Q", is_quoting ? "\\E" : "", is_repeated ? "(?:" : "");
    for (size_t i = 0; i < value.size; i++) {
        bool would_end = i > 0 && value.data[i - 1] == '\\' && value.data[i] == 'E';
        buffer_append_text(out, would_end ? "\\E\\Q" : "");
        buffer_append(out, value.data + i, 1);
    }
    buffer_printf(out, "\\E%s%s", is_repeated ? ")" : "", is_quoting ? "\\Q" : "");
    return value.size > 0 || FAIL(error, "its value is empty, which any reply would match");
}

static void append_to_json(struct buffer *out, struct span value)
{
    json_auto_t *string = json_of_span(value);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);
    out->failed |= !quoted;
    if (quoted)
        buffer_append(out, quoted + 1, strlen(quoted) - 2);
    free(quoted);
}

bool fill_check_columns(struct span text, const struct cases *cases, struct error *error)
{
    for (struct placeholder next; text.size > 0; text = after(text, next.end)) {
        next = find_placeholder(text);
        if (next.is_literal || cases_find_column(cases, next.name) < cases->column_count)
            continue;
        SCOPED_BUFFER names = {0};
        for (size_t i = 0; i < cases->column_count; i++) {
            buffer_append_text(&names, i > 0 ? ", " : "");
            append_excerpt(&names, buffer_text(&cases->columns[i].name), NAME_SHOWN);
        }
        return FAIL(error, "%s has no column '%.*s'; its columns are: %s", cases->name,
                    SPAN_ARGUMENTS(next.name), buffer_text(&names));
    }
    return true;
}

/* `mark` is the decimal mark, if the column's values agree on one. */
static bool look_up(struct test_case row, struct span name, struct span *value, char *mark,
                    struct error *error)
{
    size_t index = cases_find_column(row.cases, name);
    const char *text = case_value(row, index);
    if (!text)
        return FAIL(error, "the case has no such field");
    const struct case_column *column = &row.cases->columns[index];
    if (column->has_decimal_point != column->has_decimal_comma)
        *mark = column->has_decimal_point ? '.' : ',';
    *value = span_of(text);
    return true;
}

static bool append_value(struct placeholder placeholder, struct span rest, struct test_case row,
                         enum fill_form form, struct buffer *out, struct error *error)
{
    struct span value = placeholder.name;
    struct written_number number;
    char mark = '\0';
    if (!placeholder.is_literal && !look_up(row, placeholder.name, &value, &mark, error))
        return false;
    switch (form) {
    case FILL_TEXT:
        buffer_append(out, value.data, value.size);
        break;
    case FILL_PATTERN:
        return append_to_pattern(out, value, rest, error);
    case FILL_JSON:
        append_to_json(out, value);
        break;
    case FILL_NUMBER:
        if (!number_parse(value, mark, &number, error))
            return false;
        buffer_append_text(out, number.plain);
        break;
    }
    return true;
}

bool fill(struct span text, struct test_case row, enum fill_form form, struct buffer *out,
          struct error *error)
{
    for (struct placeholder next; row.cases && (next = find_placeholder(text)).start < text.size;) {
        buffer_append(out, text.data, next.start);
        text = after(text, next.end);
        if (!append_value(next, text, row, form, out, error))
            return FAIL_IN(error, "{{%.*s}}", SPAN_ARGUMENTS(next.name));
    }
    buffer_append(out, text.data, text.size);
    return !out->failed || FAIL_MEMORY(error);
}
