/* The filters and methods that make text of values, and lay it out. */
#include "engine/template/access.h"
#include "engine/template/format.h"

static struct value to_string(const struct call *call)
{
    return call->subject.is_markup ? call->subject : value_string(builtin_subject_text(call));
}

static struct value mark_safe(const struct call *call)
{
    return (struct value){VALUE_STRING, .is_markup = true, .string = builtin_subject_text(call)};
}

static struct value escape(const struct call *call)
{
    return print_markup(call->sandbox, call->subject);
}

static struct value format_filter(const struct call *call)
{
    struct dict named = call->rest.named;
    struct value values = named.keys.count > 0 ? (struct value){VALUE_DICT, .dict = &named}
                                               : value_list(VALUE_TUPLE, call->rest.positional);
    return value_string(format_percent(call->sandbox, builtin_subject_text(call), values));
}

static struct value format_method(const struct call *call)
{
    return value_string(format_braces(call->sandbox, call->subject.string, call->rest));
}

static struct value pad(const struct call *call, struct string text, int64_t width, char align)
{
    struct string fill = value_is_given(call->arguments[1])
                             ? value_require_string(call->sandbox, call->arguments[1])
                             : string_copy(call->sandbox, span_of(align == '=' ? "0" : " "), true);
    return value_string(format_pad(call->sandbox, text, width, align, fill));
}

static int64_t width_of(const struct call *call)
{
    return value_require_integer(call->sandbox, call->arguments[0]);
}

static struct value pad_end(const struct call *call)
{
    return pad(call, call->subject.string, width_of(call), '<');
}

static struct value pad_start(const struct call *call)
{
    return pad(call, call->subject.string, width_of(call), '>');
}

static struct value pad_with_zeros(const struct call *call)
{
    return pad(call, call->subject.string, width_of(call), '=');
}

/* Python puts the odd character of padding first if the width is odd. */
static struct value center(const struct call *call)
{
    int64_t width = value_is_given(call->arguments[0]) ? width_of(call) : 80;
    struct value even = pad(call, builtin_subject_text(call), width & ~INT64_C(1), '^');
    return pad(call, even.string, width, '>');
}

static int64_t integer_or(const struct call *call, size_t parameter, int64_t otherwise)
{
    struct value given = call->arguments[parameter];
    int64_t integer =
        value_is_given(given) ? value_require_integer(call->sandbox, given) : otherwise;
    if (integer < 0)
        sandbox_fail(call->sandbox, "a length cannot be negative");
    return integer;
}

static struct value truncate_text(const struct call *call)
{
    struct sandbox *sandbox = call->sandbox;
    struct string text = builtin_subject_text(call);
    struct string ending = value_is_given(call->arguments[2])
                               ? value_require_string(sandbox, call->arguments[2])
                               : string_copy(sandbox, span_of("..."), true);
    int64_t length = integer_or(call, 0, 255), leeway = integer_or(call, 3, 5);
    if ((int64_t)string_length(sandbox, text) - leeway <= length)
        return value_string(text);
    struct value kept = value_integer(length - (int64_t)string_length(sandbox, ending));
    text = access_slice(sandbox, value_string(text), value_none(), kept, value_none()).string;
    const char *space =
        value_is_true(call->arguments[1]) ? NULL : memrchr(text.data, ' ', text.size);
    if (space)
        text = string_part(text, 0, (size_t)(space - text.data));
    string_append(sandbox, &text, ending);
    return value_string(text);
}

/* An indent is a string, or a number of spaces. */
static struct string indent_of(struct sandbox *sandbox, struct value width)
{
    if (width.kind == VALUE_STRING)
        return width.string;
    return format_pad(sandbox, string_empty(), value_require_integer(sandbox, width), '<',
                      string_copy(sandbox, span_of(" "), true));
}

static struct value indent(const struct call *call)
{
    struct sandbox *sandbox = call->sandbox;
    struct value width = value_is_given(call->arguments[0]) ? call->arguments[0] : value_integer(4);
    bool indents_first = value_is_true(call->arguments[1]);
    bool indents_blank = value_is_true(call->arguments[2]);
    struct string margin = indent_of(sandbox, width), out = string_empty();
    struct string newline = string_copy(sandbox, span_of("\n"), false);
    struct string text = builtin_subject_text(call);
    string_append(sandbox, &text, newline);
    struct list lines =
        builtin_method(sandbox, span_of("splitlines"), value_string(text), (struct arguments){0})
            .list;
    for (size_t i = 0; i < lines.count; i++) {
        struct string line = lines.items[i].string;
        if (i > 0)
            string_append(sandbox, &out, newline);
        if (i == 0 ? indents_first : line.size > 0 || indents_blank)
            string_append(sandbox, &out, margin);
        string_append(sandbox, &out, line);
    }
    return value_string(out);
}

static struct value to_json(const struct call *call)
{
    struct sandbox *sandbox = call->sandbox;
    struct json_style style = {.ascii = value_is_true(call->arguments[0]),
                               .multiline = value_is_given(call->arguments[1]),
                               .sort_keys = value_is_true(call->arguments[3])};
    if (style.multiline)
        style.indent = indent_of(sandbox, call->arguments[1]);
    if (value_is_given(call->arguments[2])) {
        struct list separators = value_items(sandbox, call->arguments[2]);
        if (separators.count != 2)
            sandbox_fail(sandbox, "'tojson' takes two separators, not %zu", separators.count);
        style.item_separator = value_require_string(sandbox, list_at(sandbox, separators, 0));
        style.key_separator = value_require_string(sandbox, list_at(sandbox, separators, 1));
    } else {
        style.item_separator = string_copy(sandbox, span_of(style.multiline ? "," : ", "), true);
        style.key_separator = string_copy(sandbox, span_of(": "), true);
    }
    return value_string(print_json(sandbox, call->subject, &style));
}

const struct builtin layout_builtins[] = {
    {"string", to_string, .uses = USE_FILTER},
    {"safe", mark_safe, .uses = USE_FILTER},
    {"escape", escape, .uses = USE_FILTER},
    {"e", escape, .uses = USE_FILTER},
    {"format", format_filter, USE_FILTER, .takes_rest = true},
    {"format", format_method, USE_STRING_METHOD, .takes_rest = true},
    {"ljust", pad_end, USE_STRING_METHOD, .parameters = {"width", "fillchar"}},
    {"rjust", pad_start, USE_STRING_METHOD, .parameters = {"width", "fillchar"}},
    {"zfill", pad_with_zeros, USE_STRING_METHOD, .parameters = {"width"}},
    {"center", center, USE_FILTER | USE_STRING_METHOD, .parameters = {"width", "fillchar"}},
    {"truncate", truncate_text, USE_FILTER, .parameters = {"length", "killwords", "end", "leeway"}},
    {"indent", indent, USE_FILTER, .parameters = {"width", "first", "blank"}},
    {"tojson", to_json, USE_FILTER,
     .parameters = {"ensure_ascii", "indent", "separators", "sort_keys"}},
    {0},
};
