/* A bump allocator over one mapping of zeroed memory. Untouched pages use no memory. Make the same
 * calls to arena_take twice: first on a zeroed arena, which only adds up the sizes and returns
 * null, then after arena_reserve. */
#pragma once

#include "engine/base/common.h"
#include "engine/base/error.h"

struct arena {
    char *memory;
    size_t size;
    size_t used;
};

void *arena_take(struct arena *arena, size_t count, size_t item_size);

/* `dense` asks for huge pages, for memory that is used without large gaps. `purpose` names the
 * memory in the error. */
bool arena_reserve(struct arena *arena, bool dense, const char *purpose, struct error *error);
void arena_release(struct arena *arena);
