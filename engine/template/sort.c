#include "engine/template/sort.h"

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

struct list sort_by_keys(struct sandbox *sandbox, struct list items, struct list keys,
                         bool descending)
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
