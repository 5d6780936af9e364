/* A stable sort of values. qsort will not do: a comparison that fails jumps out of the sort. */
#pragma once

#include "engine/template/value.h"

/* A copy of `items` in the order of `keys`, which has one key for each. */
struct list sort_by_keys(struct sandbox *sandbox, struct list items, struct list keys,
                         bool descending);
