/* The filters and methods of lists and dictionaries, and `default`. */
#include "engine/template/access.h"
#include "engine/template/builtins.h"
#include "engine/template/operators.h"
#include "engine/template/sort.h"

static struct list subject_items(const struct call *call)
{
    return value_items(call->sandbox, call->subject);
}

/* select and map take none, or any other false value, for an empty list. */
static struct list subject_items_if_any(const struct call *call)
{
    return value_is_true(call->subject) ? subject_items(call) : (struct list){0};
}

static struct value or_default(const struct call *call)
{
    bool missing = value_is_true(call->arguments[1]) ? !value_is_true(call->subject)
                                                     : call->subject.kind == VALUE_UNDEFINED;
    if (!missing)
        return call->subject;
    return value_or(call->arguments[0], value_string(string_empty()));
}

static struct value length(const struct call *call)
{
    if (call->subject.kind == VALUE_STRING)
        return value_integer((int64_t)string_length(call->sandbox, call->subject.string));
    return value_integer((int64_t)subject_items(call).count);
}

static struct value to_list(const struct call *call)
{
    return value_list(VALUE_LIST, subject_items(call));
}

static struct value first(const struct call *call)
{
    return access_member(call->sandbox, to_list(call), value_integer(0));
}

static struct value last(const struct call *call)
{
    return access_member(call->sandbox, to_list(call), value_integer(-1));
}

static struct value reverse(const struct call *call)
{
    struct value sequence = call->subject.kind == VALUE_STRING ? call->subject : to_list(call);
    return access_slice(call->sandbox, sequence, value_none(), value_none(), value_integer(-1));
}

/* Follows a path such as "function.name" into an item. Without a path, it is the item itself. */
static struct value attribute_of(struct sandbox *sandbox, struct value item, struct value path)
{
    if (path.kind != VALUE_STRING)
        return value_is_given(path) ? access_member(sandbox, item, path) : item;
    sandbox_spend(sandbox, path.string.size);
    for (size_t begin = 0, end = 0; end <= path.string.size; end++) {
        if (end == path.string.size || path.string.data[end] == '.') {
            item = access_member(sandbox, item, value_string(string_part(path.string, begin, end)));
            begin = end + 1;
        }
    }
    return item;
}

/* Takes the first argument, which names a filter or a test, and leaves those that are for it. */
static struct span take_name(struct sandbox *sandbox, struct arguments *arguments)
{
    struct list *positional = &arguments->positional;
    struct string name = value_require_string(sandbox, positional->items[0]);
    *positional = (struct list){.items = positional->items + 1, .count = positional->count - 1};
    return string_span(name);
}

/* Serves selectattr and rejectattr too, whose one parameter is the attribute. */
static struct value keep_items(const struct call *call, bool wanted)
{
    struct sandbox *sandbox = call->sandbox;
    struct arguments rest = call->rest;
    bool has_test = rest.positional.count > 0;
    struct span test = has_test ? take_name(sandbox, &rest) : span_of("");
    struct list items = subject_items_if_any(call);
    struct list kept = {0};
    for (size_t i = 0; i < items.count; i++) {
        struct value item = list_at(sandbox, items, i);
        struct value tested = attribute_of(sandbox, item, call->arguments[0]);
        if ((has_test ? builtin_test(sandbox, test, tested, rest) : value_is_true(tested)) ==
            wanted)
            list_append(sandbox, &kept, item);
    }
    return value_list(VALUE_GENERATOR, kept);
}

static struct value select_passing(const struct call *call)
{
    return keep_items(call, true);
}

static struct value reject_passing(const struct call *call)
{
    return keep_items(call, false);
}

/* map(attribute=..., default=...), for one item. */
static struct value map_attribute(const struct call *call)
{
    value_require_defined(call->sandbox, call->arguments[0]);
    struct value found = attribute_of(call->sandbox, call->subject, call->arguments[0]);
    bool missing = found.kind == VALUE_UNDEFINED && value_is_given(call->arguments[1]);
    return missing ? call->arguments[1] : found;
}

static struct value map(const struct call *call)
{
    static const struct builtin by_attribute = {"map", map_attribute,
                                                .parameters = {"attribute", "default"}};
    struct sandbox *sandbox = call->sandbox;
    struct arguments rest = call->rest;
    bool has_filter = rest.positional.count > 0;
    struct span filter = has_filter ? take_name(sandbox, &rest) : span_of("");
    struct list items = subject_items_if_any(call);
    struct list mapped = {0};
    for (size_t i = 0; i < items.count; i++) {
        struct value item = list_at(sandbox, items, i);
        list_append(sandbox, &mapped,
                    has_filter ? builtin_filter(sandbox, filter, item, rest)
                               : builtin_call(sandbox, &by_attribute, item, rest));
    }
    return value_list(VALUE_GENERATOR, mapped);
}

/* Each item's attribute, or the item itself. The filters that compare ignore case by default. */
static struct list keys_of(struct sandbox *sandbox, struct list items, struct value attribute,
                           struct value case_sensitive)
{
    struct list keys = {0};
    for (size_t i = 0; i < items.count; i++) {
        struct value key = attribute_of(sandbox, list_at(sandbox, items, i), attribute);
        if (key.kind == VALUE_STRING && !value_is_true(case_sensitive))
            key = builtin_filter(sandbox, span_of("lower"), key, (struct arguments){0});
        list_append(sandbox, &keys, key);
    }
    return keys;
}

static struct value sort(const struct call *call)
{
    struct list items = subject_items(call);
    struct list keys = keys_of(call->sandbox, items, call->arguments[2], call->arguments[1]);
    bool descending = value_is_true(call->arguments[0]);
    return value_list(VALUE_LIST, sort_by_keys(call->sandbox, items, keys, descending));
}

static struct value extreme(const struct call *call, bool greatest)
{
    struct list items = subject_items(call);
    struct list keys = keys_of(call->sandbox, items, call->arguments[1], call->arguments[0]);
    struct list sorted = sort_by_keys(call->sandbox, items, keys, greatest);
    return sorted.count > 0 ? sorted.items[0] : (struct value){0};
}

static struct value minimum(const struct call *call)
{
    return extreme(call, false);
}

static struct value maximum(const struct call *call)
{
    return extreme(call, true);
}

static struct value sum(const struct call *call)
{
    struct list terms =
        keys_of(call->sandbox, subject_items(call), call->arguments[0], value_boolean(true));
    const struct operation *plus = operation_find(span_of("+"));
    struct value total = value_or(call->arguments[1], value_integer(0));
    for (size_t i = 0; i < terms.count; i++)
        total = plus->apply(call->sandbox, total, terms.items[i]);
    return total;
}

static struct value join(const struct call *call)
{
    struct list items =
        keys_of(call->sandbox, subject_items(call), call->arguments[1], value_boolean(true));
    return value_string(print_joined(call->sandbox, items, call->arguments[0]));
}

static struct value batch(const struct call *call)
{
    struct sandbox *sandbox = call->sandbox;
    struct list items = subject_items(call), batches = {0};
    int64_t size = value_require_integer(sandbox, call->arguments[0]);
    if (size <= 0)
        sandbox_fail(sandbox, "a batch must hold at least one item");
    for (size_t i = 0; i < items.count;) {
        struct list row = {0};
        while (row.count < (size_t)size && (i < items.count || value_is_given(call->arguments[1])))
            list_append(sandbox, &row,
                        i < items.count ? list_at(sandbox, items, i++) : call->arguments[1]);
        list_append(sandbox, &batches, value_list(VALUE_LIST, row));
    }
    return value_list(VALUE_GENERATOR, batches);
}

static struct value index_of(const struct call *call)
{
    for (size_t i = 0; i < call->subject.list.count; i++)
        if (value_equals(call->sandbox, list_at(call->sandbox, call->subject.list, i),
                         call->arguments[0]))
            return value_integer((int64_t)i);
    sandbox_fail(call->sandbox, "the item is not in the list");
}

static struct value count_equal(const struct call *call)
{
    int64_t count = 0;
    for (size_t i = 0; i < call->subject.list.count; i++)
        count += value_equals(call->sandbox, list_at(call->sandbox, call->subject.list, i),
                              call->arguments[0]);
    return value_integer(count);
}

/* Nothing can change a list or a dictionary, so it is its own copy. */
static struct value copy(const struct call *call)
{
    return call->subject;
}

static struct value cycle(const struct call *call)
{
    struct list choices = call->rest.positional;
    if (choices.count == 0)
        sandbox_fail(call->sandbox, "'cycle' needs items");
    return choices.items[call->subject.loop->index % choices.count];
}

static struct value unique(const struct call *call)
{
    struct sandbox *sandbox = call->sandbox;
    struct list items = subject_items(call);
    struct list keys = keys_of(sandbox, items, call->arguments[1], call->arguments[0]);
    struct dict seen = {0};
    for (size_t i = 0; i < keys.count; i++)
        if (!dict_find(sandbox, &seen, keys.items[i]))
            dict_set(sandbox, &seen, keys.items[i], list_at(sandbox, items, i));
    return value_list(VALUE_GENERATOR, seen.values);
}

static struct value pairs(const struct call *call)
{
    struct list all = {0};
    if (call->subject.kind == VALUE_UNDEFINED)
        return value_list(VALUE_LIST, all);
    if (call->subject.kind != VALUE_DICT)
        sandbox_fail(call->sandbox, "expected a dictionary, not %s",
                     value_kind_name(call->subject));
    const struct dict *dict = call->subject.dict;
    for (size_t i = 0; i < dict->keys.count; i++) {
        struct list pair = {0};
        list_append(call->sandbox, &pair, dict->keys.items[i]);
        list_append(call->sandbox, &pair, dict->values.items[i]);
        list_append(call->sandbox, &all, value_list(VALUE_TUPLE, pair));
    }
    return value_list(VALUE_LIST, all);
}

static struct value sort_pairs(const struct call *call)
{
    struct value by = call->arguments[1];
    bool by_value = by.kind == VALUE_STRING && span_equals(string_span(by.string), "value");
    struct list items = pairs(call).list;
    struct list keys = keys_of(call->sandbox, items, value_integer(by_value), call->arguments[0]);
    bool descending = value_is_true(call->arguments[2]);
    return value_list(VALUE_LIST, sort_by_keys(call->sandbox, items, keys, descending));
}

static struct value values(const struct call *call)
{
    return value_list(VALUE_LIST, call->subject.dict->values);
}

static struct value get(const struct call *call)
{
    const struct value *found = dict_find(call->sandbox, call->subject.dict, call->arguments[0]);
    return found ? *found : value_or(call->arguments[1], value_none());
}

const struct builtin collection_builtins[] = {
    {"default", or_default, USE_FILTER, .parameters = {"default_value", "boolean"}},
    {"d", or_default, USE_FILTER, .parameters = {"default_value", "boolean"}},
    {"length", length, .uses = USE_FILTER},
    {"count", length, .uses = USE_FILTER},
    {"list", to_list, .uses = USE_FILTER},
    {"first", first, .uses = USE_FILTER},
    {"last", last, .uses = USE_FILTER},
    {"reverse", reverse, .uses = USE_FILTER},
    {"select", select_passing, USE_FILTER, .takes_rest = true},
    {"reject", reject_passing, USE_FILTER, .takes_rest = true},
    {"selectattr", select_passing, USE_FILTER, .takes_rest = true, .parameters = {"attribute"}},
    {"rejectattr", reject_passing, USE_FILTER, .takes_rest = true, .parameters = {"attribute"}},
    {"map", map, USE_FILTER, .takes_rest = true},
    {"sort", sort, USE_FILTER, .parameters = {"reverse", "case_sensitive", "attribute"}},
    {"unique", unique, USE_FILTER, .parameters = {"case_sensitive", "attribute"}},
    {"min", minimum, USE_FILTER, .parameters = {"case_sensitive", "attribute"}},
    {"max", maximum, USE_FILTER, .parameters = {"case_sensitive", "attribute"}},
    {"sum", sum, USE_FILTER, .parameters = {"attribute", "start"}},
    {"join", join, USE_FILTER, .parameters = {"d", "attribute"}},
    {"batch", batch, USE_FILTER, .parameters = {"linecount", "fill_with"}},
    {"index", index_of, USE_LIST_METHOD, .parameters = {"value"}},
    {"count", count_equal, USE_LIST_METHOD, .parameters = {"value"}},
    {"copy", copy, .uses = USE_LIST_METHOD | USE_DICT_METHOD},
    {"cycle", cycle, USE_LOOP_METHOD, .takes_rest = true},
    {"dictsort", sort_pairs, USE_FILTER, .parameters = {"case_sensitive", "by", "reverse"}},
    {"items", pairs, .uses = USE_FILTER | USE_DICT_METHOD},
    {"keys", to_list, .uses = USE_DICT_METHOD},
    {"values", values, .uses = USE_DICT_METHOD},
    {"get", get, USE_DICT_METHOD, .parameters = {"key", "default"}},
    {0},
};
