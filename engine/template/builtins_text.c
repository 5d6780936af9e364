/* The filters and methods that search, cut and join text. */
#include "engine/template/access.h"
#include "engine/template/builtins.h"

/* How often to split or replace; absent or negative, without limit. */
static uint64_t limit_of(const struct call *call, struct value limit)
{
    int64_t count = value_is_given(limit) ? value_require_integer(call->sandbox, limit) : -1;
    return count < 0 ? UINT64_MAX : (uint64_t)count;
}

static struct value strip_ends(const struct call *call, enum string_ends ends)
{
    if (!value_is_given(call->arguments[0]))
        return value_string(string_strip(call->sandbox, builtin_subject_text(call), ends, NULL));
    struct string characters = value_require_string(call->sandbox, call->arguments[0]);
    return value_string(string_strip(call->sandbox, builtin_subject_text(call), ends, &characters));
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

static struct value remove_affix(const struct call *call, enum string_ends end)
{
    struct string text = call->subject.string;
    size_t size = value_require_string(call->sandbox, call->arguments[0]).size;
    if (!value_is_true(has_affix(call, end)))
        return call->subject;
    return value_string(end == STRING_START ? string_part(text, size, text.size)
                                            : string_part(text, 0, text.size - size));
}

static struct value remove_prefix(const struct call *call)
{
    return remove_affix(call, STRING_START);
}

static struct value remove_suffix(const struct call *call)
{
    return remove_affix(call, STRING_END);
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

static struct value find_from(const struct call *call, enum string_ends from)
{
    struct sandbox *sandbox = call->sandbox;
    struct value start = value_or(call->arguments[1], value_integer(0)), none = value_none();
    struct string before = access_slice(sandbox, call->subject, none, start, none).string;
    struct string text =
        access_slice(sandbox, call->subject, start, value_or(call->arguments[2], none), none)
            .string;
    size_t offset = search(sandbox, text, value_require_string(sandbox, call->arguments[0]), from);
    if (offset == STRING_NOT_FOUND)
        return value_integer(-1);
    return value_integer((int64_t)(string_length(sandbox, before) +
                                   string_length(sandbox, string_part(text, 0, offset))));
}

static struct value find(const struct call *call)
{
    return find_from(call, STRING_START);
}

static struct value find_last(const struct call *call)
{
    return find_from(call, STRING_END);
}

static struct value index_of(const struct call *call)
{
    struct value index = find(call);
    if (index.integer < 0)
        sandbox_fail(call->sandbox, "the text is not in the string");
    return index;
}

static struct value partition_from(const struct call *call, enum string_ends from)
{
    struct string text = call->subject.string,
                  part = value_require_string(call->sandbox, call->arguments[0]);
    size_t begin = search(call->sandbox, text, part, from), end = begin + part.size;
    if (begin == STRING_NOT_FOUND)
        begin = end = from == STRING_START ? text.size : 0;
    const size_t edges[] = {0, begin, end, text.size};
    struct list parts = {0};
    for (size_t i = 1; i < COUNT_OF(edges); i++)
        list_append(call->sandbox, &parts, value_string(string_part(text, edges[i - 1], edges[i])));
    return value_list(VALUE_TUPLE, parts);
}

static struct value partition(const struct call *call)
{
    return partition_from(call, STRING_START);
}

static struct value partition_at_last(const struct call *call)
{
    return partition_from(call, STRING_END);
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

/* It splits the text's mirror image. */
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

const struct builtin text_builtins[] = {
    {"trim", strip, USE_FILTER, .parameters = {"chars"}},
    {"strip", strip, USE_STRING_METHOD, .parameters = {"chars"}},
    {"lstrip", strip_start, USE_STRING_METHOD, .parameters = {"chars"}},
    {"rstrip", strip_end, USE_STRING_METHOD, .parameters = {"chars"}},
    {"startswith", starts_with, USE_STRING_METHOD, .parameters = {"prefix"}},
    {"endswith", ends_with, USE_STRING_METHOD, .parameters = {"suffix"}},
    {"removeprefix", remove_prefix, USE_STRING_METHOD, .parameters = {"prefix"}},
    {"removesuffix", remove_suffix, USE_STRING_METHOD, .parameters = {"suffix"}},
    {"find", find, USE_STRING_METHOD, .parameters = {"sub", "start", "end"}},
    {"rfind", find_last, USE_STRING_METHOD, .parameters = {"sub", "start", "end"}},
    {"index", index_of, USE_STRING_METHOD, .parameters = {"sub", "start", "end"}},
    {"count", count_parts, USE_STRING_METHOD, .parameters = {"sub"}},
    {"partition", partition, USE_STRING_METHOD, .parameters = {"sep"}},
    {"rpartition", partition_at_last, USE_STRING_METHOD, .parameters = {"sep"}},
    {"splitlines", split_lines, USE_STRING_METHOD, .parameters = {"keepends"}},
    {"rsplit", split_from_end, USE_STRING_METHOD, .parameters = {"sep", "maxsplit"}},
    {"split", split, USE_STRING_METHOD, .parameters = {"sep", "maxsplit"}},
    {"join", join_method, USE_STRING_METHOD, .parameters = {"iterable"}},
    {"replace", replace, USE_FILTER | USE_STRING_METHOD, .parameters = {"old", "new", "count"}},
    {0},
};
