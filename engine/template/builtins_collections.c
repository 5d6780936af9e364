/* The filters and methods of lists and dictionaries, and `default`. */
#include "engine/template/access.h"
#include "engine/template/builtin.h"
#include "engine/template/builtins_letters.h"
#include "engine/template/operators.h"

static struct list subject_items(const struct call *call)
{
    return value_items(call->sandbox, call->subject);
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

/* The variant is the index. */
static struct value item_at(const struct call *call)
{
    return access_member(call->sandbox, to_list(call), value_integer(call->variant));
}

static struct value reverse(const struct call *call)
{
    struct value sequence = call->subject.kind == VALUE_STRING ? call->subject : to_list(call);
    return access_slice(call->sandbox, sequence, value_none(), value_none(), value_integer(-1));
}

/* Each item's attribute, or the item itself. The filters that compare ignore case by default. */
static struct list keys_of(struct sandbox *sandbox, struct list items, struct value attribute,
                           struct value case_sensitive)
{
    struct list keys = {0};
    for (size_t i = 0; i < items.count; i++) {
        struct value key = access_path(sandbox, list_at(sandbox, items, i), attribute);
        if (key.kind == VALUE_STRING && !value_is_true(case_sensitive))
            key = value_string(string_lowercase(sandbox, key.string));
        list_append(sandbox, &keys, key);
    }
    return keys;
}

static struct value sort(const struct call *call)
{
    struct list items = subject_items(call);
    struct list keys = keys_of(call->sandbox, items, call->arguments[2], call->arguments[1]);
    bool descending = value_is_true(call->arguments[0]);
    return value_list(VALUE_LIST, list_sort(call->sandbox, items, keys, descending));
}

/* The variant is true for max. */
static struct value extreme(const struct call *call)
{
    struct list items = subject_items(call);
    struct list keys = keys_of(call->sandbox, items, call->arguments[1], call->arguments[0]);
    struct list sorted = list_sort(call->sandbox, items, keys, call->variant);
    return sorted.count > 0 ? sorted.items[0] : (struct value){0};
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
    return value_list(VALUE_LIST, list_sort(call->sandbox, items, keys, descending));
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
    {"first", item_at, USE_FILTER, .variant = 0},
    {"last", item_at, USE_FILTER, .variant = -1},
    {"reverse", reverse, .uses = USE_FILTER},
    {"sort", sort, USE_FILTER, .parameters = {"reverse", "case_sensitive", "attribute"}},
    {"unique", unique, USE_FILTER, .parameters = {"case_sensitive", "attribute"}},
    {"min", extreme, USE_FILTER, false, .parameters = {"case_sensitive", "attribute"}},
    {"max", extreme, USE_FILTER, true, .parameters = {"case_sensitive", "attribute"}},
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
