#include "engine/template/access.h"

#include "engine/template/number.h"

/* Undefined where the index is out of range. */
static struct value item_or_undefined(struct sandbox *sandbox, struct list list, int64_t index)
{
    if (index < 0 || (size_t)index >= list.count)
        return (struct value){0};
    return list_at(sandbox, list, (size_t)index);
}

static struct value loop_attribute(struct sandbox *sandbox, const struct loop *loop,
                                   struct span name)
{
    int64_t index = (int64_t)loop->index, length = (int64_t)loop->items.count;
    if (span_equals(name, "index0"))
        return value_integer(index);
    if (span_equals(name, "index"))
        return value_integer(index + 1);
    if (span_equals(name, "first"))
        return value_boolean(index == 0);
    if (span_equals(name, "last"))
        return value_boolean(index == length - 1);
    if (span_equals(name, "length"))
        return value_integer(length);
    if (span_equals(name, "revindex0"))
        return value_integer(length - index - 1);
    if (span_equals(name, "revindex"))
        return value_integer(length - index);
    if (span_equals(name, "depth0"))
        return value_integer((int64_t)loop->depth);
    if (span_equals(name, "depth"))
        return value_integer((int64_t)loop->depth + 1);
    if (span_equals(name, "previtem"))
        return item_or_undefined(sandbox, loop->items, index - 1);
    if (span_equals(name, "nextitem"))
        return item_or_undefined(sandbox, loop->items, index + 1);
    return value_undefined(name);
}

static struct list select_items(struct sandbox *sandbox, struct list list, struct list indices)
{
    struct list selected = {0};
    for (size_t i = 0; i < indices.count; i++) {
        size_t index = (size_t)list_at(sandbox, indices, i).integer;
        list_append(sandbox, &selected, list_at(sandbox, list, index));
    }
    return selected;
}

/* The characters from `first` on. It makes no list of them, since a message may be megabytes. */
static struct string substring(struct sandbox *sandbox, struct string string, size_t first,
                               size_t count)
{
    size_t begin = 0;
    for (size_t i = 0; i < first; i++)
        string_next(sandbox, string, &begin);
    size_t end = begin;
    for (size_t i = 0; i < count; i++)
        string_next(sandbox, string, &end);
    return string_part(string, begin, end);
}

static struct string select_characters(struct sandbox *sandbox, struct string string,
                                       struct list indices)
{
    if (indices.step == 1)
        return substring(sandbox, string, (size_t)indices.first, indices.count);
    struct list kept = select_items(sandbox, value_items(sandbox, value_string(string)), indices);
    struct string selected = string_empty();
    for (size_t i = 0; i < kept.count; i++)
        string_append(sandbox, &selected, kept.items[i].string);
    return selected;
}

static bool is_sequence(struct value value)
{
    return value.kind == VALUE_STRING || value.kind == VALUE_LIST || value.kind == VALUE_TUPLE;
}

static int64_t sequence_length(struct sandbox *sandbox, struct value sequence)
{
    return (int64_t)(sequence.kind == VALUE_STRING ? string_length(sandbox, sequence.string)
                                                   : sequence.list.count);
}

static struct value sequence_item(struct sandbox *sandbox, struct value sequence, int64_t index)
{
    int64_t length = sequence_length(sandbox, sequence);
    if (index < 0)
        index += length;
    if (sequence.kind != VALUE_STRING)
        return item_or_undefined(sandbox, sequence.list, index);
    if (index < 0 || index >= length)
        return (struct value){0};
    return value_string(substring(sandbox, sequence.string, (size_t)index, 1));
}

struct value access_member(struct sandbox *sandbox, struct value subject, struct value key)
{
    value_require_defined(sandbox, subject);
    struct span name = key.kind == VALUE_STRING ? string_span(key.string) : span_of("");
    if (subject.kind == VALUE_DICT || subject.kind == VALUE_NAMESPACE) {
        const struct value *found = dict_find(sandbox, subject.dict, key);
        return found ? *found : value_undefined(name);
    }
    if (subject.kind == VALUE_LOOP)
        return loop_attribute(sandbox, subject.loop, name);
    if (is_sequence(subject) && value_is_integral(key))
        return sequence_item(sandbox, subject, key.integer);
    return value_undefined(name);
}

struct list access_range(struct sandbox *sandbox, int64_t start, int64_t stop, int64_t step)
{
    if (step == 0)
        sandbox_fail(sandbox, "a step cannot be zero");
    struct list range = {.first = start, .step = step};
    if (step > 0 ? start >= stop : start <= stop)
        return range;
    int64_t distance;
    if (__builtin_sub_overflow(stop, start, &distance) || distance == INT64_MIN)
        sandbox_fail(sandbox, "the range is too large");
    range.count = (size_t)(distance / step + (distance % step != 0));
    return range;
}

/* A negative bound counts from the end. The result is clamped to `lowest` and `highest`. */
static int64_t slice_bound(struct sandbox *sandbox, struct value bound, int64_t length,
                           int64_t lowest, int64_t highest)
{
    int64_t index = value_require_integer(sandbox, bound);
    if (index < 0)
        index += length;
    return index < lowest ? lowest : index > highest ? highest : index;
}

struct value access_slice(struct sandbox *sandbox, struct value subject, struct value start,
                          struct value stop, struct value step)
{
    value_require_defined(sandbox, subject);
    if (!is_sequence(subject))
        sandbox_fail(sandbox, "cannot slice %s", value_kind_name(subject));
    int64_t length = sequence_length(sandbox, subject);
    int64_t stride = step.kind == VALUE_NONE ? 1 : value_require_integer(sandbox, step);
    int64_t lowest = stride > 0 ? 0 : -1, highest = lowest + length;
    int64_t from = stride > 0 ? lowest : highest, to = stride > 0 ? highest : lowest;
    if (start.kind != VALUE_NONE)
        from = slice_bound(sandbox, start, length, lowest, highest);
    if (stop.kind != VALUE_NONE)
        to = slice_bound(sandbox, stop, length, lowest, highest);

    struct list indices = access_range(sandbox, from, to, stride);
    if (subject.kind == VALUE_STRING)
        return value_string(select_characters(sandbox, subject.string, indices));
    if (stride == 1 && subject.list.items)
        return value_list(subject.kind, (struct list){.items = subject.list.items + from,
                                                      .count = indices.count});
    return value_list(subject.kind, select_items(sandbox, subject.list, indices));
}

/* As in Jinja, a part of a path that is all digits is an index. */
static struct value path_key(struct string part)
{
    for (size_t i = 0; i < part.size; i++)
        if (part.data[i] < '0' || part.data[i] > '9')
            return value_string(part);
    return value_or(number_read_integer(string_span(part), 10), value_string(part));
}

struct value access_path(struct sandbox *sandbox, struct value item, struct value path)
{
    if (path.kind != VALUE_STRING)
        return value_is_given(path) ? access_member(sandbox, item, path) : item;
    sandbox_spend(sandbox, path.string.size);
    for (size_t begin = 0, end = 0; end <= path.string.size; end++) {
        if (end == path.string.size || path.string.data[end] == '.') {
            item = access_member(sandbox, item, path_key(string_part(path.string, begin, end)));
            begin = end + 1;
        }
    }
    return item;
}
