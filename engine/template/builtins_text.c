/* The filters and methods that search, cut, join and lay out text. A variant is the end of the
 * string to work from, or the alignment for format_pad. */
#include "engine/template/access.h"
#include "engine/template/builtin.h"
#include "engine/template/format.h"

/* How often to split or replace; absent or negative, without limit. */
static uint64_t limit_of(const struct call *call, struct value limit)
{
    int64_t count = value_is_given(limit) ? value_require_integer(call->sandbox, limit) : -1;
    return count < 0 ? UINT64_MAX : (uint64_t)count;
}

static struct value strip(const struct call *call)
{
    if (!value_is_given(call->arguments[0]))
        return value_string(
            string_strip(call->sandbox, builtin_subject_text(call), call->variant, NULL));
    struct string characters = value_require_string(call->sandbox, call->arguments[0]);
    return value_string(
        string_strip(call->sandbox, builtin_subject_text(call), call->variant, &characters));
}

/* The argument is a string, or a tuple of strings of which any will do. */
static struct value has_affix(const struct call *call)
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
        size_t begin = call->variant == STRING_START ? 0 : text.size - affix.size;
        if (string_compare(call->sandbox, string_part(text, begin, begin + affix.size), affix) == 0)
            return value_boolean(true);
    }
    return value_boolean(false);
}

static struct value remove_affix(const struct call *call)
{
    struct string text = call->subject.string;
    size_t size = value_require_string(call->sandbox, call->arguments[0]).size;
    if (!value_is_true(has_affix(call)))
        return call->subject;
    return value_string(call->variant == STRING_START ? string_part(text, size, text.size)
                                                      : string_part(text, 0, text.size - size));
}

/* The offset of the first or the last `part`, or STRING_NOT_FOUND. */
static size_t search(struct sandbox *sandbox, struct string text, struct string part,
                     enum string_ends from)
{
    size_t offset = string_find(sandbox, text, part, 0), next = offset;
    while (from == STRING_END && next < text.size &&
           (next = string_find(sandbox, text, part, next + 1)) != STRING_NOT_FOUND)
        offset = next;
    return offset;
}

static struct value find(const struct call *call)
{
    struct sandbox *sandbox = call->sandbox;
    struct value start = value_or(call->arguments[1], value_integer(0)), none = value_none();
    struct string before = access_slice(sandbox, call->subject, none, start, none).string;
    struct string text =
        access_slice(sandbox, call->subject, start, value_or(call->arguments[2], none), none)
            .string;
    size_t offset =
        search(sandbox, text, value_require_string(sandbox, call->arguments[0]), call->variant);
    if (offset == STRING_NOT_FOUND)
        return value_integer(-1);
    return value_integer((int64_t)(string_length(sandbox, before) +
                                   string_length(sandbox, string_part(text, 0, offset))));
}

static struct value index_of(const struct call *call)
{
    struct value index = find(call);
    if (index.integer < 0)
        sandbox_fail(call->sandbox, "the text is not in the string");
    return index;
}

static struct value partition(const struct call *call)
{
    struct string text = call->subject.string,
                  part = value_require_string(call->sandbox, call->arguments[0]);
    size_t begin = search(call->sandbox, text, part, call->variant), end = begin + part.size;
    if (begin == STRING_NOT_FOUND)
        begin = end = call->variant == STRING_START ? text.size : 0;
    const size_t edges[] = {0, begin, end, text.size};
    struct list parts = {0};
    for (size_t i = 1; i < COUNT_OF(edges); i++)
        list_append(call->sandbox, &parts, value_string(string_part(text, edges[i - 1], edges[i])));
    return value_list(VALUE_TUPLE, parts);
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

static struct value reversed(struct sandbox *sandbox, struct value sequence)
{
    return access_slice(sandbox, sequence, value_none(), value_none(), value_integer(-1));
}

/* rsplit: splits the reversed text, and reverses the parts. */
static struct value split_from_end(const struct call *call)
{
    struct sandbox *sandbox = call->sandbox;
    struct call mirrored = *call;
    mirrored.subject = reversed(sandbox, call->subject);
    if (value_is_given(call->arguments[0]))
        mirrored.arguments[0] = reversed(sandbox, call->arguments[0]);
    struct value parts = reversed(sandbox, split(&mirrored));
    for (size_t i = 0; i < parts.list.count; i++)
        parts.list.items[i] = reversed(sandbox, parts.list.items[i]);
    return parts;
}

static struct value count_parts(const struct call *call)
{
    struct string part = value_require_string(call->sandbox, call->arguments[0]);
    return value_integer(
        (int64_t)split_at(call->sandbox, call->subject.string, part, UINT64_MAX).count - 1);
}

static bool breaks_line(int32_t character)
{
    return (character >= '\n' && character <= '\r') || (character >= 0x1C && character <= 0x1E) ||
           character == 0x85 || character == 0x2028 || character == 0x2029;
}

static struct value split_lines(const struct call *call)
{
    struct string text = call->subject.string;
    bool keeps_ends = value_is_true(call->arguments[0]);
    struct list lines = {0};
    for (size_t begin = 0, next = 0; next < text.size;) {
        size_t end = next;
        int32_t character = string_next(call->sandbox, text, &next);
        next += character == '\r' && next < text.size && text.data[next] == '\n';
        if (!breaks_line(character) && next < text.size)
            continue;
        end = keeps_ends || !breaks_line(character) ? next : end;
        list_append(call->sandbox, &lines, value_string(string_part(text, begin, end)));
        begin = next;
    }
    return value_list(VALUE_LIST, lines);
}

static struct value join_method(const struct call *call)
{
    return value_string(
        print_joined(call->sandbox, value_items(call->sandbox, call->arguments[0]), call->subject));
}

static struct value replace(const struct call *call)
{
    struct string old = print_text(call->sandbox, call->arguments[0]);
    uint64_t limit = limit_of(call, call->arguments[2]);
    return value_string(
        print_joined(call->sandbox, split_at(call->sandbox, builtin_subject_text(call), old, limit),
                     call->arguments[1]));
}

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

static struct value justify(const struct call *call)
{
    return pad(call, call->subject.string, width_of(call), (char)call->variant);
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
    struct list lines = split_lines(&(struct call){sandbox, .subject = value_string(text)}).list;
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
    {"trim", strip, USE_FILTER, STRING_BOTH_ENDS, .parameters = {"chars"}},
    {"strip", strip, USE_STRING_METHOD, STRING_BOTH_ENDS, .parameters = {"chars"}},
    {"lstrip", strip, USE_STRING_METHOD, STRING_START, .parameters = {"chars"}},
    {"rstrip", strip, USE_STRING_METHOD, STRING_END, .parameters = {"chars"}},
    {"startswith", has_affix, USE_STRING_METHOD, STRING_START, .parameters = {"prefix"}},
    {"endswith", has_affix, USE_STRING_METHOD, STRING_END, .parameters = {"suffix"}},
    {"removeprefix", remove_affix, USE_STRING_METHOD, STRING_START, .parameters = {"prefix"}},
    {"removesuffix", remove_affix, USE_STRING_METHOD, STRING_END, .parameters = {"suffix"}},
    {"find", find, USE_STRING_METHOD, STRING_START, .parameters = {"sub", "start", "end"}},
    {"rfind", find, USE_STRING_METHOD, STRING_END, .parameters = {"sub", "start", "end"}},
    {"index", index_of, USE_STRING_METHOD, STRING_START, .parameters = {"sub", "start", "end"}},
    {"count", count_parts, USE_STRING_METHOD, .parameters = {"sub"}},
    {"partition", partition, USE_STRING_METHOD, STRING_START, .parameters = {"sep"}},
    {"rpartition", partition, USE_STRING_METHOD, STRING_END, .parameters = {"sep"}},
    {"splitlines", split_lines, USE_STRING_METHOD, .parameters = {"keepends"}},
    {"rsplit", split_from_end, USE_STRING_METHOD, .parameters = {"sep", "maxsplit"}},
    {"split", split, USE_STRING_METHOD, .parameters = {"sep", "maxsplit"}},
    {"join", join_method, USE_STRING_METHOD, .parameters = {"iterable"}},
    {"replace", replace, USE_FILTER | USE_STRING_METHOD, .parameters = {"old", "new", "count"}},
    {"string", to_string, .uses = USE_FILTER},
    {"safe", mark_safe, .uses = USE_FILTER},
    {"escape", escape, .uses = USE_FILTER},
    {"e", escape, .uses = USE_FILTER},
    {"format", format_filter, USE_FILTER, .takes_rest = true},
    {"format", format_method, USE_STRING_METHOD, .takes_rest = true},
    {"ljust", justify, USE_STRING_METHOD, '<', .parameters = {"width", "fillchar"}},
    {"rjust", justify, USE_STRING_METHOD, '>', .parameters = {"width", "fillchar"}},
    {"zfill", justify, USE_STRING_METHOD, '=', .parameters = {"width"}},
    {"center", center, USE_FILTER | USE_STRING_METHOD, .parameters = {"width", "fillchar"}},
    {"truncate", truncate_text, USE_FILTER, .parameters = {"length", "killwords", "end", "leeway"}},
    {"indent", indent, USE_FILTER, .parameters = {"width", "first", "blank"}},
    {"tojson", to_json, USE_FILTER,
     .parameters = {"ensure_ascii", "indent", "separators", "sort_keys"}},
    {0},
};
