#include "engine/template/print.h"

#include <inttypes.h>
#include <stdio.h>
#include <utf8proc.h>

#include "engine/template/number.h"

enum {
    FIRST_ASTRAL = 0x10000,
    HIGH_SURROGATES = 0xD800,
    LOW_SURROGATES = 0xDC00,
};

struct value_printer {
    struct sandbox *sandbox;
    const struct json_style *json; /* null for Python's own notation */
    struct string out;
    size_t level;
};

/* An escape sequence; empty for a character that needs none. */
struct escape {
    char text[16];
};

static struct escape python_escape(int32_t character)
{
    struct escape escape = {""};
    char category = utf8proc_category_string(character)[0];
    if (character == ' ' || (category != 'C' && category != 'Z')) /* str.isprintable */
        return escape;
    if (character <= UINT8_MAX)
        snprintf(escape.text, sizeof escape.text, "\\x%02x", character);
    else if (character < FIRST_ASTRAL)
        snprintf(escape.text, sizeof escape.text, "\\u%04x", character);
    else
        snprintf(escape.text, sizeof escape.text, "\\U%08x", character);
    return escape;
}

static struct escape json_escape(int32_t character, bool ascii)
{
    struct escape escape = {""};
    if (character >= ' ' && (character <= '~' || !ascii))
        return escape;
    int32_t astral = character - FIRST_ASTRAL;
    if (astral < 0)
        snprintf(escape.text, sizeof escape.text, "\\u%04x", character);
    else
        snprintf(escape.text, sizeof escape.text, "\\u%04x\\u%04x",
                 HIGH_SURROGATES + (astral >> 10 & 0x3FF), LOW_SURROGATES + (astral & 0x3FF));
    return escape;
}

static struct escape escape_of(const struct json_style *json, int32_t character, char quote)
{
    static const char controls[] = "\n\r\t\b\f", letters[] = "nrtbf";
    if (character == quote || character == '\\')
        return (struct escape){{'\\', (char)character}};
    for (size_t i = 0; i < (json ? 5 : 3); i++) /* Python has no letter for the last two */
        if (character == controls[i])
            return (struct escape){{'\\', letters[i]}};
    return json ? json_escape(character, json->ascii) : python_escape(character);
}

static void put(struct value_printer *printer, const char *text)
{
    string_append_bytes(printer->sandbox, &printer->out, span_of(text), true);
}

static void put_quoted(struct value_printer *printer, struct string string)
{
    bool avoid_single = memchr(string.data, '\'', string.size) != NULL &&
                        memchr(string.data, '"', string.size) == NULL;
    const char *quote = printer->json || avoid_single ? "\"" : "'";
    put(printer, quote);
    for (size_t end = 0; end < string.size;) {
        size_t begin = end;
        int32_t character = string_next(printer->sandbox, string, &end);
        struct escape escape = escape_of(printer->json, character, quote[0]);
        if (escape.text[0])
            string_append_bytes(printer->sandbox, &printer->out, span_of(escape.text),
                                string.trusted[begin]);
        else
            string_append(printer->sandbox, &printer->out, string_part(string, begin, end));
    }
    put(printer, quote);
}

static void put_line_break(struct value_printer *printer)
{
    if (!printer->json || !printer->json->multiline)
        return;
    put(printer, "\n");
    sandbox_spend(printer->sandbox, printer->level);
    for (size_t i = 0; i < printer->level; i++)
        string_append(printer->sandbox, &printer->out, printer->json->indent);
}

static void put_value(struct value_printer *printer, struct value value);

static void put_key(struct value_printer *printer, struct value key)
{
    if (!printer->json) {
        put_value(printer, key);
        put(printer, ": ");
        return;
    }
    bool is_string = key.kind == VALUE_STRING;
    put_quoted(printer, is_string ? key.string : print_json(printer->sandbox, key, printer->json));
    string_append(printer->sandbox, &printer->out, printer->json->key_separator);
}

/* `keys` is null for a list. */
static void put_items(struct value_printer *printer, const char *open, const struct list *keys,
                      struct list values, const char *close)
{
    sandbox_enter(printer->sandbox);
    put(printer, open);
    printer->level++;
    for (size_t i = 0; i < values.count; i++) {
        if (i > 0 && printer->json)
            string_append(printer->sandbox, &printer->out, printer->json->item_separator);
        else if (i > 0)
            put(printer, ", ");
        put_line_break(printer);
        if (keys)
            put_key(printer, list_at(printer->sandbox, *keys, i));
        put_value(printer, list_at(printer->sandbox, values, i));
    }
    printer->level--;
    if (values.count > 0)
        put_line_break(printer);
    put(printer, close);
    sandbox_leave(printer->sandbox);
}

static void put_dict(struct value_printer *printer, struct dict dict)
{
    if (printer->json && printer->json->sort_keys) {
        dict.values = list_sort(printer->sandbox, dict.values, dict.keys, false);
        dict.keys = list_sort(printer->sandbox, dict.keys, dict.keys, false);
    }
    put_items(printer, "{", &dict.keys, dict.values, "}");
}

static void put_value(struct value_printer *printer, struct value value)
{
    bool json = printer->json != NULL;
    if (value.kind == VALUE_STRING) {
        put_quoted(printer, value.string);
    } else if (value.kind == VALUE_INTEGER) {
        char digits[24];
        snprintf(digits, sizeof digits, "%" PRId64, value.integer);
        put(printer, digits);
    } else if (value.kind == VALUE_REAL) {
        sandbox_spend(printer->sandbox, NUMBER_PRINT_STEPS);
        put(printer, number_write_real(value.real).text);
    } else if (value.kind == VALUE_BOOLEAN) {
        put(printer, value.integer ? (json ? "true" : "True") : (json ? "false" : "False"));
    } else if (value.kind == VALUE_NONE) {
        put(printer, json ? "null" : "None");
    } else if (value.kind == VALUE_UNDEFINED && !json) {
        put(printer, "Undefined");
    } else if (value.kind == VALUE_TUPLE && !json) {
        put_items(printer, "(", NULL, value.list, value.list.count == 1 ? ",)" : ")");
    } else if (value.kind == VALUE_LIST || value.kind == VALUE_TUPLE) {
        put_items(printer, "[", NULL, value.list, "]");
    } else if (value.kind == VALUE_DICT) {
        put_dict(printer, *value.dict);
    } else {
        value_require_defined(printer->sandbox, value);
        sandbox_fail(printer->sandbox, "cannot print %s", value_kind_name(value));
    }
}

struct string print_json(struct sandbox *sandbox, struct value value,
                         const struct json_style *style)
{
    struct value_printer printer = {.sandbox = sandbox, .json = style, .out = string_empty()};
    put_value(&printer, value);
    return printer.out;
}

struct string print_text(struct sandbox *sandbox, struct value value)
{
    if (value.kind == VALUE_STRING)
        return value.string;
    return value.kind == VALUE_UNDEFINED ? string_empty() : print_repr(sandbox, value);
}

struct string print_joined(struct sandbox *sandbox, struct list items, struct value separator)
{
    struct string between = print_text(sandbox, separator), joined = string_empty();
    for (size_t i = 0; i < items.count; i++) {
        if (i > 0)
            string_append(sandbox, &joined, between);
        string_append(sandbox, &joined, print_text(sandbox, list_at(sandbox, items, i)));
    }
    return joined;
}

struct string print_repr(struct sandbox *sandbox, struct value value)
{
    return print_json(sandbox, value, NULL);
}

struct value print_markup(struct sandbox *sandbox, struct value value)
{
    static const char characters[] = "&<>'\"";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&#39;", "&#34;"};
    if (value.is_markup)
        return value;
    struct string text = print_text(sandbox, value), out = string_empty();
    sandbox_spend(sandbox, text.size);
    for (size_t i = 0; i < text.size; i++) {
        const char *found = memchr(characters, text.data[i], COUNT_OF(entities));
        struct span piece =
            found ? span_of(entities[found - characters]) : (struct span){text.data + i, 1};
        string_append_bytes(sandbox, &out, piece, text.trusted[i]);
    }
    return (struct value){VALUE_STRING, .is_markup = true, .string = out};
}
