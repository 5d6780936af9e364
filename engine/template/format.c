#include "engine/template/format.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "engine/template/access.h"
#include "engine/template/number.h"
#include "engine/template/print.h"

enum {
    PRECISION_MAX = 100,
    NUMBER_SIZE_MAX = 512, /* the largest float, with that many decimals */
    WIDTH_MAX = 1 << 30,
};

/* The format of one value. A character that is zero was not given. */
struct format_spec {
    struct string fill;
    char align, sign, type;
    int64_t width;
    int64_t precision; /* negative if not given */
};

struct format_cursor {
    struct sandbox *sandbox;
    struct string pattern;
    size_t offset;
};

static _Noreturn void fail_pattern(const struct format_cursor *cursor)
{
    sandbox_fail(cursor->sandbox, "the format '%.*s' is not supported",
                 STRING_ARGUMENTS(cursor->pattern));
}

static bool is_at_one_of(const struct format_cursor *cursor, const char *choices)
{
    const char *next = cursor->pattern.data + cursor->offset;
    sandbox_spend(cursor->sandbox, 1);
    return cursor->offset < cursor->pattern.size && *next && strchr(choices, *next);
}

/* Takes the next character if it is among `choices`, and returns it; otherwise zero. */
static char accept(struct format_cursor *cursor, const char *choices)
{
    if (!is_at_one_of(cursor, choices))
        return 0;
    return cursor->pattern.data[cursor->offset++];
}

static struct string take_until(struct format_cursor *cursor, const char *stops)
{
    size_t begin = cursor->offset;
    while (cursor->offset < cursor->pattern.size && !is_at_one_of(cursor, stops))
        cursor->offset++;
    return string_part(cursor->pattern, begin, cursor->offset);
}

static int64_t take_number(struct format_cursor *cursor)
{
    int64_t number = 0;
    for (char digit; (digit = accept(cursor, "0123456789"));)
        if ((number = number * 10 + (digit - '0')) > WIDTH_MAX)
            fail_pattern(cursor);
    return number;
}

static void take_sizes(struct format_cursor *cursor, struct format_spec *field)
{
    field->width = take_number(cursor);
    field->precision = accept(cursor, ".") ? take_number(cursor) : -1;
}

static void append_copies(struct sandbox *sandbox, struct string *out, struct string fill,
                          int64_t count)
{
    for (; count > 0; count--) {
        sandbox_spend(sandbox, 1);
        string_append(sandbox, out, fill);
    }
}

struct string format_pad(struct sandbox *sandbox, struct string text, int64_t width, char align,
                         struct string fill)
{
    int64_t length = (int64_t)string_length(sandbox, text);
    if (width <= length)
        return text;
    int64_t room = width - length, before = align == '<' ? 0 : align == '^' ? room / 2 : room;
    size_t sign_size =
        align == '=' && text.size > 0 && (text.data[0] == '-' || text.data[0] == '+');
    struct string out = string_part(text, 0, sign_size);
    append_copies(sandbox, &out, fill, before);
    string_append(sandbox, &out, string_part(text, sign_size, text.size));
    append_copies(sandbox, &out, fill, room - before);
    return out;
}

static struct string write_number(const struct format_cursor *cursor, struct value value,
                                  const struct format_spec *field)
{
    struct sandbox *sandbox = cursor->sandbox;
    double real = value_require_real(sandbox, value);
    if (field->precision > PRECISION_MAX)
        fail_pattern(cursor);
    int precision = field->precision < 0 ? 6 : (int)field->precision;
    char text[NUMBER_SIZE_MAX] = {(char)(real < 0 ? '-' : field->sign)};
    char *digits = text + strlen(text);
    sandbox_spend(sandbox, NUMBER_PRINT_STEPS);
    if (strchr("feg", field->type)) {
        snprintf(digits, sizeof text - 1,
                 field->type == 'f'   ? "%.*f"
                 : field->type == 'e' ? "%.*e"
                                      : "%.*g",
                 precision, fabs(real));
    } else {
        int64_t integer =
            (value_is_integral(value) ? value : number_truncate(sandbox, real)).integer;
        uint64_t size = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
        snprintf(digits, sizeof text - 1,
                 field->type == 'x'   ? "%" PRIx64
                 : field->type == 'X' ? "%" PRIX64
                                      : "%" PRIu64,
                 size);
    }
    return string_copy(sandbox, span_of(text), true);
}

static struct string write_field(const struct format_cursor *cursor, struct value value,
                                 const struct format_spec *field)
{
    struct sandbox *sandbox = cursor->sandbox;
    bool is_text = field->type == 's' || field->type == 'r';
    struct string text = !is_text             ? write_number(cursor, value, field)
                         : field->type == 'r' ? print_repr(sandbox, value)
                                              : print_text(sandbox, value);
    if (is_text && field->precision >= 0)
        text = access_slice(sandbox, value_string(text), value_none(),
                            value_integer(field->precision), value_none())
                   .string;
    struct string fill =
        field->fill.size > 0 ? field->fill : string_copy(sandbox, span_of(" "), true);
    return format_pad(sandbox, text, field->width, field->align, fill);
}

static struct value take_value(const struct format_cursor *cursor, struct list values, size_t index)
{
    if (index >= values.count)
        sandbox_fail(cursor->sandbox, "too few values for the format '%.*s'",
                     STRING_ARGUMENTS(cursor->pattern));
    return list_at(cursor->sandbox, values, index);
}

static struct value take_named(const struct format_cursor *cursor, const struct dict *values,
                               struct string name)
{
    const struct value *found = dict_find(cursor->sandbox, values, value_string(name));
    if (!found)
        sandbox_fail(cursor->sandbox, "the format has no value for '%.*s'", STRING_ARGUMENTS(name));
    return *found;
}

static struct format_spec take_percent_field(struct format_cursor *cursor)
{
    struct format_spec field = {.align = '>'};
    bool zeros = false;
    for (char flag; (flag = accept(cursor, "-+ 0"));) {
        if (flag == '-')
            field.align = '<';
        else if (flag == '0')
            zeros = true;
        else
            field.sign = flag;
    }
    take_sizes(cursor, &field);
    field.type = accept(cursor, "srdixXfeg");
    if (!field.type || (field.precision >= 0 && strchr("dixX", field.type)))
        fail_pattern(cursor);
    if (zeros && field.align == '>' && !strchr("sr", field.type)) {
        field.fill = string_copy(cursor->sandbox, span_of("0"), true);
        field.align = '=';
    }
    return field;
}

struct string format_percent(struct sandbox *sandbox, struct string pattern, struct value values)
{
    struct format_cursor cursor = {sandbox, pattern, 0};
    struct list list =
        values.kind == VALUE_TUPLE ? values.list : (struct list){.items = &values, .count = 1};
    struct string out = take_until(&cursor, "%");
    size_t used = 0;
    for (; accept(&cursor, "%"); string_append(sandbox, &out, take_until(&cursor, "%"))) {
        if (accept(&cursor, "%")) {
            string_append(sandbox, &out, string_part(pattern, cursor.offset - 1, cursor.offset));
            continue;
        }
        bool is_named = values.kind == VALUE_DICT && accept(&cursor, "(");
        struct value value = is_named ? take_named(&cursor, values.dict, take_until(&cursor, ")"))
                                      : take_value(&cursor, list, used++);
        if (is_named)
            accept(&cursor, ")");
        struct format_spec field = take_percent_field(&cursor);
        string_append(sandbox, &out, write_field(&cursor, value, &field));
    }
    if (used < list.count && values.kind != VALUE_DICT)
        sandbox_fail(sandbox, "too many values for the format '%.*s'", STRING_ARGUMENTS(pattern));
    return out;
}

/* What follows the colon: [[FILL]ALIGN][SIGN][0][WIDTH][.PRECISION][TYPE]. */
static void take_specification(struct format_cursor *cursor, struct format_spec *field)
{
    struct format_cursor ahead = *cursor;
    if (ahead.offset < ahead.pattern.size && ahead.pattern.data[ahead.offset] != '}')
        string_next(ahead.sandbox, ahead.pattern, &ahead.offset);
    field->align = accept(&ahead, "<>^=");
    if (field->align) {
        field->fill = string_part(cursor->pattern, cursor->offset, ahead.offset - 1);
        *cursor = ahead;
    } else {
        field->align = accept(cursor, "<>^=");
    }
    field->sign = accept(cursor, "+ ");
    if (!field->align && accept(cursor, "0")) {
        field->fill = string_part(cursor->pattern, cursor->offset - 1, cursor->offset);
        field->align = '=';
    }
    take_sizes(cursor, field);
    field->type = accept(cursor, "sdxXfeg");
}

/* From after the value's name to after "}". */
static struct string write_brace_field(struct format_cursor *cursor, struct value value)
{
    if (accept(cursor, "!")) {
        char conversion = accept(cursor, "rs");
        if (!conversion)
            fail_pattern(cursor);
        value = value_string((conversion == 'r' ? print_repr : print_text)(cursor->sandbox, value));
    }
    struct format_spec field = {.precision = -1};
    if (accept(cursor, ":"))
        take_specification(cursor, &field);
    if (!accept(cursor, "}") ||
        (!field.type && value.kind == VALUE_REAL && (field.precision >= 0 || field.sign)))
        fail_pattern(cursor);
    if (!field.type)
        field.type = value.kind == VALUE_INTEGER || (value_is_integral(value) && field.width > 0)
                         ? 'd'
                         : 's';
    if (!field.align)
        field.align = value_is_number(value) ? '>' : '<';
    return write_field(cursor, value, &field);
}

struct string format_braces(struct sandbox *sandbox, struct string pattern,
                            struct arguments arguments)
{
    struct format_cursor cursor = {sandbox, pattern, 0};
    struct string out = take_until(&cursor, "{}");
    size_t used = 0;
    for (char brace; (brace = accept(&cursor, "{}"));
         string_append(sandbox, &out, take_until(&cursor, "{}"))) {
        if (accept(&cursor, (char[]){brace, '\0'})) {
            string_append(sandbox, &out, string_part(pattern, cursor.offset - 1, cursor.offset));
            continue;
        }
        if (brace == '}')
            fail_pattern(&cursor);
        struct string name = take_until(&cursor, "!:}");
        struct value index = name.size > 0 ? number_read_integer(string_span(name), 10)
                                           : value_integer((int64_t)used++);
        struct value value = value_is_given(index)
                                 ? take_value(&cursor, arguments.positional, (size_t)index.integer)
                                 : take_named(&cursor, &arguments.named, name);
        string_append(sandbox, &out, write_brace_field(&cursor, value));
    }
    return out;
}
