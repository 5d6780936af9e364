/* The filters and methods that work on text, or make it. */
#include <utf8proc.h>

#include "engine/template/builtins.h"
#include "engine/template/print.h"

/* A filter takes any value as the text that it prints. */
static struct string subject_text(const struct call *call)
{
    return print_text(call->sandbox, call->subject);
}

/* How often to split or replace; absent or negative, without limit. */
static uint64_t limit_of(const struct call *call, struct value limit)
{
    int64_t count = value_is_given(limit) ? value_require_integer(call->sandbox, limit) : -1;
    return count < 0 ? UINT64_MAX : (uint64_t)count;
}

static struct value to_string(const struct call *call)
{
    return value_string(subject_text(call));
}

static struct value strip_ends(const struct call *call, enum string_ends ends)
{
    if (!value_is_given(call->arguments[0]))
        return value_string(string_strip(call->sandbox, subject_text(call), ends, NULL));
    struct string characters = value_require_string(call->sandbox, call->arguments[0]);
    return value_string(string_strip(call->sandbox, subject_text(call), ends, &characters));
}

static struct value strip(const struct call *call)
{
    return strip_ends(call, STRING_BOTH_ENDS);
}

static struct value strip_start(const struct call *call)
{
    return strip_ends(call, STRING_START);
}

static struct value strip_end(const struct call *call)
{
    return strip_ends(call, STRING_END);
}

/* Maps the first character with one function and the others with another. */
static struct value change_case(const struct call *call, int32_t (*first)(int32_t),
                                int32_t (*others)(int32_t))
{
    struct string text = subject_text(call), changed = string_empty();
    for (size_t end = 0; end < text.size;) {
        size_t begin = end;
        int32_t character = (begin == 0 ? first : others)(string_next(call->sandbox, text, &end));
        string_append_character(call->sandbox, &changed, character, text.trusted[begin]);
    }
    return value_string(changed);
}

static struct value upper(const struct call *call)
{
    return change_case(call, utf8proc_toupper, utf8proc_toupper);
}

static struct value lower(const struct call *call)
{
    return change_case(call, utf8proc_tolower, utf8proc_tolower);
}

static struct value capitalize(const struct call *call)
{
    return change_case(call, utf8proc_totitle, utf8proc_tolower);
}

static struct value title(const struct call *call)
{
    struct string text = subject_text(call), changed = string_empty();
    bool in_word = false;
    for (size_t end = 0; end < text.size;) {
        size_t begin = end;
        int32_t character = string_next(call->sandbox, text, &end);
        string_append_character(call->sandbox, &changed,
                                (in_word ? utf8proc_tolower : utf8proc_totitle)(character),
                                text.trusted[begin]);
        in_word = utf8proc_tolower(character) != utf8proc_toupper(character);
    }
    return value_string(changed);
}

/* The argument is a string, or a tuple of strings of which any will do. */
static struct value has_affix(const struct call *call, enum string_ends end)
{
    struct string text = call->subject.string;
    struct value wanted = call->arguments[0];
    struct list affixes =
        wanted.kind == VALUE_TUPLE ? wanted.list : (struct list){.items = &wanted, .count = 1};
    for (size_t i = 0; i < affixes.count; i++) {
        struct string affix =
            value_require_string(call->sandbox, list_at(call->sandbox, affixes, i));
        if (affix.size > text.size)
            continue;
        size_t begin = end == STRING_START ? 0 : text.size - affix.size;
        if (string_compare(call->sandbox, string_part(text, begin, begin + affix.size), affix) == 0)
            return value_boolean(true);
    }
    return value_boolean(false);
}

static struct value starts_with(const struct call *call)
{
    return has_affix(call, STRING_START);
}

static struct value ends_with(const struct call *call)
{
    return has_affix(call, STRING_END);
}

static struct value find(const struct call *call)
{
    struct string text = call->subject.string;
    struct string part = value_require_string(call->sandbox, call->arguments[0]);
    size_t offset = string_find(call->sandbox, text, part, 0);
    if (offset == STRING_NOT_FOUND)
        return value_integer(-1);
    return value_integer((int64_t)string_length(call->sandbox, string_part(text, 0, offset)));
}

static struct list split_at(struct sandbox *sandbox, struct string text, struct string separator,
                            uint64_t limit)
{
    if (separator.size == 0)
        sandbox_fail(sandbox, "the text to split at or replace cannot be empty");
    struct list parts = {0};
    size_t begin = 0, end;
    while (parts.count < limit &&
           (end = string_find(sandbox, text, separator, begin)) != STRING_NOT_FOUND) {
        list_append(sandbox, &parts, value_string(string_part(text, begin, end)));
        begin = end + separator.size;
    }
    list_append(sandbox, &parts, value_string(string_part(text, begin, text.size)));
    return parts;
}

/* Where the run of white space, or of anything else, that starts at `offset` ends. */
static size_t end_of_run(struct sandbox *sandbox, struct string text, size_t offset, bool of_space)
{
    size_t next = offset;
    while (next < text.size && character_is_space(string_next(sandbox, text, &next)) == of_space)
        offset = next;
    return offset;
}

static struct list split_words(struct sandbox *sandbox, struct string text, uint64_t limit)
{
    struct list words = {0};
    for (size_t begin, end = 0; (begin = end_of_run(sandbox, text, end, true)) < text.size;) {
        end = words.count < limit ? end_of_run(sandbox, text, begin, false) : text.size;
        list_append(sandbox, &words, value_string(string_part(text, begin, end)));
    }
    return words;
}

static struct value split(const struct call *call)
{
    uint64_t limit = limit_of(call, call->arguments[1]);
    if (!value_is_given(call->arguments[0]))
        return value_list(VALUE_LIST, split_words(call->sandbox, call->subject.string, limit));
    struct string separator = value_require_string(call->sandbox, call->arguments[0]);
    return value_list(VALUE_LIST, split_at(call->sandbox, call->subject.string, separator, limit));
}

static struct value join(struct sandbox *sandbox, struct list items, struct value separator)
{
    struct string between = print_text(sandbox, separator), joined = string_empty();
    for (size_t i = 0; i < items.count; i++) {
        if (i > 0)
            string_append(sandbox, &joined, between);
        string_append(sandbox, &joined, print_text(sandbox, list_at(sandbox, items, i)));
    }
    return value_string(joined);
}

static struct value join_filter(const struct call *call)
{
    return join(call->sandbox, value_items(call->sandbox, call->subject), call->arguments[0]);
}

static struct value join_method(const struct call *call)
{
    return join(call->sandbox, value_items(call->sandbox, call->arguments[0]), call->subject);
}

static struct value replace(const struct call *call)
{
    struct string old = print_text(call->sandbox, call->arguments[0]);
    uint64_t limit = limit_of(call, call->arguments[2]);
    return join(call->sandbox, split_at(call->sandbox, subject_text(call), old, limit),
                call->arguments[1]);
}

/* An indent is a string, or a number of spaces. */
static struct string indent_of(struct sandbox *sandbox, struct value width)
{
    if (width.kind == VALUE_STRING)
        return width.string;
    struct string spaces = string_empty();
    for (int64_t count = value_require_integer(sandbox, width); count > 0; count--) {
        sandbox_spend(sandbox, 1);
        string_append_trusted(sandbox, &spaces, " ");
    }
    return spaces;
}

static struct value indent(const struct call *call)
{
    struct sandbox *sandbox = call->sandbox;
    struct value width = value_is_given(call->arguments[0]) ? call->arguments[0] : value_integer(4);
    bool indents_first = value_is_true(call->arguments[1]);
    bool indents_blank = value_is_true(call->arguments[2]);
    struct string margin = indent_of(sandbox, width), out = string_empty();
    struct string newline = string_copy(sandbox, span_of("\n"), false);
    struct list lines = split_at(sandbox, subject_text(call), newline, UINT64_MAX);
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

const struct builtin text_builtins[] = {
    {"string", to_string, .uses = USE_FILTER},
    {"safe", to_string, .uses = USE_FILTER},
    {"trim", strip, USE_FILTER, .parameters = {"chars"}},
    {"strip", strip, USE_STRING_METHOD, .parameters = {"chars"}},
    {"lstrip", strip_start, USE_STRING_METHOD, .parameters = {"chars"}},
    {"rstrip", strip_end, USE_STRING_METHOD, .parameters = {"chars"}},
    {"upper", upper, .uses = USE_FILTER | USE_STRING_METHOD},
    {"lower", lower, .uses = USE_FILTER | USE_STRING_METHOD},
    {"capitalize", capitalize, .uses = USE_FILTER | USE_STRING_METHOD},
    {"title", title, .uses = USE_STRING_METHOD},
    {"startswith", starts_with, USE_STRING_METHOD, .parameters = {"prefix"}},
    {"endswith", ends_with, USE_STRING_METHOD, .parameters = {"suffix"}},
    {"find", find, USE_STRING_METHOD, .parameters = {"sub"}},
    {"split", split, USE_STRING_METHOD, .parameters = {"sep", "maxsplit"}},
    {"join", join_filter, USE_FILTER, .parameters = {"d"}},
    {"join", join_method, USE_STRING_METHOD, .parameters = {"iterable"}},
    {"replace", replace, USE_FILTER | USE_STRING_METHOD, .parameters = {"old", "new", "count"}},
    {"indent", indent, USE_FILTER, .parameters = {"width", "first", "blank"}},
    {"tojson", to_json, USE_FILTER,
     .parameters = {"ensure_ascii", "indent", "separators", "sort_keys"}},
    {0},
};
