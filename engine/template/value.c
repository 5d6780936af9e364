#include "engine/template/value.h"

struct value value_dict(struct sandbox *sandbox, enum value_kind kind)
{
    return (struct value){kind, .dict = sandbox_allocate(sandbox, 1, sizeof(struct dict))};
}

bool value_is_true(struct value value)
{
    switch (value.kind) {
    case VALUE_UNDEFINED:
    case VALUE_NONE:
        return false;
    case VALUE_BOOLEAN:
    case VALUE_INTEGER:
        return value.integer != 0;
    case VALUE_REAL:
        return value.real != 0;
    case VALUE_STRING:
        return value.string.size > 0;
    case VALUE_LIST:
    case VALUE_TUPLE:
        return value.list.count > 0;
    case VALUE_DICT:
        return value.dict->keys.count > 0;
    default:
        return true;
    }
}

/* How many items the lists have in common at their start. */
static size_t common_prefix(struct sandbox *sandbox, struct list left, struct list right)
{
    size_t count = 0;
    sandbox_enter(sandbox);
    while (count < size_min(left.count, right.count) &&
           value_equals(sandbox, list_at(sandbox, left, count), list_at(sandbox, right, count)))
        count++;
    sandbox_leave(sandbox);
    return count;
}

static bool dicts_equal(struct sandbox *sandbox, const struct dict *left, const struct dict *right)
{
    bool equal = left->keys.count == right->keys.count;
    sandbox_enter(sandbox);
    for (size_t i = 0; equal && i < left->keys.count; i++) {
        const struct value *other = dict_find(sandbox, right, left->keys.items[i]);
        equal = other && value_equals(sandbox, left->values.items[i], *other);
    }
    sandbox_leave(sandbox);
    return equal;
}

bool value_equals(struct sandbox *sandbox, struct value left, struct value right)
{
    if (value_is_number(left) && value_is_number(right))
        return value_compare(sandbox, left, right) == 0;
    if (left.kind != right.kind)
        return false;
    if (value_has_list(left))
        return left.list.count == right.list.count &&
               common_prefix(sandbox, left.list, right.list) == left.list.count;
    switch (left.kind) {
    case VALUE_STRING:
        return left.string.size == right.string.size &&
               string_compare(sandbox, left.string, right.string) == 0;
    case VALUE_DICT:
        return dicts_equal(sandbox, left.dict, right.dict);
    case VALUE_NAMESPACE:
        return left.dict == right.dict;
    case VALUE_LOOP:
        return left.loop == right.loop;
    case VALUE_MACRO:
        return left.macro == right.macro;
    case VALUE_FUNCTION:
        return left.function == right.function;
    default:
        return true;
    }
}

static int compare_lists(struct sandbox *sandbox, struct list left, struct list right)
{
    size_t same = common_prefix(sandbox, left, right);
    if (same == size_min(left.count, right.count))
        return (left.count > same) - (right.count > same);
    sandbox_enter(sandbox);
    int order = value_compare(sandbox, list_at(sandbox, left, same), list_at(sandbox, right, same));
    sandbox_leave(sandbox);
    return order;
}

int value_compare(struct sandbox *sandbox, struct value left, struct value right)
{
    if (value_is_integral(left) && value_is_integral(right))
        return (left.integer > right.integer) - (left.integer < right.integer);
    if (value_is_number(left) && value_is_number(right))
        return (value_as_real(left) > value_as_real(right)) -
               (value_as_real(left) < value_as_real(right));
    if (left.kind == VALUE_STRING && right.kind == VALUE_STRING)
        return string_compare(sandbox, left.string, right.string);
    if (left.kind == right.kind && value_has_list(left))
        return compare_lists(sandbox, left.list, right.list);
    value_require_defined(sandbox, left);
    value_require_defined(sandbox, right);
    sandbox_fail(sandbox, "cannot compare %s with %s", value_kind_name(left),
                 value_kind_name(right));
}

const char *value_kind_name(struct value value)
{
    static const char *const names[] = {
        [VALUE_UNDEFINED] = "an undefined value",
        [VALUE_NONE] = "none",
        [VALUE_BOOLEAN] = "a boolean",
        [VALUE_INTEGER] = "an integer",
        [VALUE_REAL] = "a float",
        [VALUE_STRING] = "a string",
        [VALUE_LIST] = "a list",
        [VALUE_TUPLE] = "a tuple",
        [VALUE_GENERATOR] = "a generator",
        [VALUE_DICT] = "a dictionary",
        [VALUE_NAMESPACE] = "a namespace",
        [VALUE_LOOP] = "a loop",
        [VALUE_MACRO] = "a macro",
        [VALUE_FUNCTION] = "a function",
    };
    return names[value.kind];
}

void value_require_defined(struct sandbox *sandbox, struct value value)
{
    if (value.kind != VALUE_UNDEFINED)
        return;
    if (value.missing.size > 0)
        sandbox_fail(sandbox, "'%.*s' is undefined", SPAN_ARGUMENTS(value.missing));
    sandbox_fail(sandbox, "a value that is needed here is undefined");
}

static _Noreturn void fail_kind(struct sandbox *sandbox, const char *wanted, struct value found)
{
    value_require_defined(sandbox, found);
    sandbox_fail(sandbox, "expected %s, not %s", wanted, value_kind_name(found));
}

int64_t value_require_integer(struct sandbox *sandbox, struct value value)
{
    if (!value_is_integral(value))
        fail_kind(sandbox, "an integer", value);
    return value.integer;
}

double value_require_real(struct sandbox *sandbox, struct value value)
{
    if (!value_is_number(value))
        fail_kind(sandbox, "a number", value);
    return value_as_real(value);
}

struct string value_require_string(struct sandbox *sandbox, struct value value)
{
    if (value.kind != VALUE_STRING)
        fail_kind(sandbox, "a string", value);
    return value.string;
}

static struct list list_characters(struct sandbox *sandbox, struct string string)
{
    struct list characters = {0};
    for (size_t end = 0; end < string.size;) {
        size_t begin = end;
        string_next(sandbox, string, &end);
        list_append(sandbox, &characters, value_string(string_part(string, begin, end)));
    }
    return characters;
}

struct list value_items(struct sandbox *sandbox, struct value value)
{
    if (value_has_list(value))
        return value.list;
    if (value.kind == VALUE_DICT)
        return value.dict->keys;
    if (value.kind == VALUE_STRING)
        return list_characters(sandbox, value.string);
    if (value.kind != VALUE_UNDEFINED)
        fail_kind(sandbox, "a list, a dictionary or a string", value);
    return (struct list){0};
}

struct value list_at(struct sandbox *sandbox, struct list list, size_t index)
{
    sandbox_spend(sandbox, 1);
    return list.items ? list.items[index] : value_integer(list.first + (int64_t)index * list.step);
}

void list_append(struct sandbox *sandbox, struct list *list, struct value item)
{
    list->items = sandbox_grow(sandbox, list->items, list->count, &list->capacity, sizeof item);
    list->items[list->count++] = item;
}

struct value *dict_find(struct sandbox *sandbox, const struct dict *dict, struct value key)
{
    sandbox_spend(sandbox, 1 + dict->keys.count / 4);
    for (size_t i = 0; i < dict->keys.count; i++)
        if (value_equals(sandbox, dict->keys.items[i], key))
            return &dict->values.items[i];
    return NULL;
}

void dict_set(struct sandbox *sandbox, struct dict *dict, struct value key, struct value value)
{
    struct value *held = dict_find(sandbox, dict, key);
    if (held) {
        *held = value;
        return;
    }
    list_append(sandbox, &dict->keys, key);
    list_append(sandbox, &dict->values, value);
}

void dict_define(struct sandbox *sandbox, struct dict *dict, const char *name, struct value value)
{
    dict_set(sandbox, dict, value_string(string_copy(sandbox, span_of(name), true)), value);
}

struct sorter {
    struct sandbox *sandbox;
    struct list keys;
    bool descending;
    size_t *spare;
};

static bool precedes(const struct sorter *sorter, size_t a, size_t b)
{
    struct sandbox *sandbox = sorter->sandbox;
    int order = value_compare(sandbox, list_at(sandbox, sorter->keys, a),
                              list_at(sandbox, sorter->keys, b));
    return sorter->descending ? order > 0 : order < 0;
}

/* Not qsort, which is unstable and cannot be left by the longjmp of a failed comparison. */
static void merge_sort(const struct sorter *sorter, size_t *indices, size_t count)
{
    if (count < 2)
        return;
    size_t half = count / 2;
    merge_sort(sorter, indices, half);
    merge_sort(sorter, indices + half, count - half);
    for (size_t out = 0, left = 0, right = half; out < count; out++) {
        bool take_right =
            left == half || (right < count && precedes(sorter, indices[right], indices[left]));
        sorter->spare[out] = indices[take_right ? right++ : left++];
    }
    memcpy(indices, sorter->spare, count * sizeof *indices);
}

struct list list_sort(struct sandbox *sandbox, struct list items, struct list keys, bool descending)
{
    size_t *indices = sandbox_allocate(sandbox, items.count, 2 * sizeof *indices);
    for (size_t i = 0; i < items.count; i++)
        indices[i] = i;
    struct sorter sorter = {sandbox, keys, descending, indices + items.count};
    merge_sort(&sorter, indices, items.count);
    struct list sorted = {0};
    for (size_t i = 0; i < items.count; i++)
        list_append(sandbox, &sorted, list_at(sandbox, items, indices[i]));
    return sorted;
}
