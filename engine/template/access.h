/* Member access, indexing and slicing: `a.b`, `a[b]` and `a[b:c:d]`. */
#pragma once

#include "engine/template/value.h"

/* An item or an attribute, which Jinja treats alike. Undefined if there is none; fails only if the
 * subject itself is undefined. */
struct value access_member(struct sandbox *sandbox, struct value subject, struct value key);

/* Follows a path such as "function.name" or "calls.0" into an item. Without a path, the result is
 * the item itself. */
struct value access_path(struct sandbox *sandbox, struct value item, struct value path);

/* A bound that is none takes its default. */
struct value access_slice(struct sandbox *sandbox, struct value subject, struct value start,
                          struct value stop, struct value step);

/* The integers from `start` up or down to `stop`, as Python's range. */
struct list access_range(struct sandbox *sandbox, int64_t start, int64_t stop, int64_t step);
