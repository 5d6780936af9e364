#include "app/cases/cases_json.h"

#include "engine/base/json_file.h"
#include "engine/base/reply_layout.h"

/* Jansson keeps no number's spelling, so each member is parsed by itself, to learn its extent. */
struct json_cursor {
    struct span rest;
    size_t line;
};

static void advance(struct json_cursor *cursor, size_t size)
{
    for (size_t i = 0; i < size; i++)
        cursor->line += cursor->rest.data[i] == '\n';
    cursor->rest = (struct span){cursor->rest.data + size, cursor->rest.size - size};
}

static void skip_spaces(struct json_cursor *cursor)
{
    while (cursor->rest.size > 0 && byte_is_space(*cursor->rest.data))
        advance(cursor, 1);
}

/* Takes the character, if it is next. */
static bool take(struct json_cursor *cursor, char character)
{
    skip_spaces(cursor);
    bool is_next = cursor->rest.size > 0 && *cursor->rest.data == character;
    advance(cursor, is_next);
    return is_next;
}

static json_t *take_value(struct json_cursor *cursor, struct span *spelling, struct error *error)
{
    skip_spaces(cursor);
    json_error_t end;
    json_t *value =
        json_loadb(cursor->rest.data, cursor->rest.size,
                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &end);
    if (!value)
        return json_error_code(&end) == json_error_null_character
                   ? FAIL_NULL(error, "a value cannot hold \\u0000")
                   : FAIL_NULL(error, "not valid JSON: %s", end.text);
    *spelling = (struct span){cursor->rest.data, (size_t)end.position};
    advance(cursor, spelling->size);
    return value;
}

static bool take_member(struct cases *cases, struct json_cursor *cursor, struct error *error)
{
    struct span text;
    json_auto_t *name = take_value(cursor, &text, error);
    if (!name)
        return false;
    if (!json_is_string(name) || !take(cursor, ':'))
        return FAIL(error, "not valid JSON: a name in quotes and a colon were expected");
    json_auto_t *value = take_value(cursor, &text, error);
    size_t column;
    if (!value || !cases_add_column(cases, json_span(name), &column, error))
        return false;
    if (case_value((struct test_case){cases, cases->count - 1}, column))
        return FAIL(error, "two fields are named '%.100s'; rename one", json_string_value(name));
    text = json_is_string(value) ? json_span(value) : json_is_null(value) ? span_of("") : text;
    return cases_add_value(cases, column, text, error);
}

static bool take_case(struct cases *cases, struct json_cursor *cursor, struct error *error)
{
    if (!take(cursor, '{'))
        return FAIL(error, "a case must be a JSON object, as in {\"question\": \"Why?\"}");
    size_t line = cursor->line;
    if (take(cursor, '}'))
        return true;
    bool taken = cases_add_row(cases, line, error);
    do
        taken = taken && take_member(cases, cursor, error);
    while (taken && take(cursor, ','));
    if (!taken || take(cursor, '}'))
        return taken;
    cursor->line = line;
    return FAIL(error, "not valid JSON: this object lacks a comma or its closing brace");
}

static bool take_cases(struct cases *cases, struct json_cursor *cursor, struct error *error)
{
    bool is_array = take(cursor, '[');
    for (skip_spaces(cursor); cursor->rest.size > 0; skip_spaces(cursor)) {
        if (is_array && take(cursor, ']'))
            is_array = false;
        else if (!take_case(cases, cursor, error))
            return false;
        take(cursor, ',');
    }
    return !is_array || FAIL(error, "not valid JSON: the array is never closed");
}

bool cases_parse_json(struct cases *cases, struct span text, struct error *error)
{
    struct json_cursor cursor = {text, 1};
    return take_cases(cases, &cursor, error) || FAIL_IN(error, "%s:%zu", cases->name, cursor.line);
}
