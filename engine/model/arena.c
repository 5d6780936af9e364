#include "engine/model/arena.h"

#include <errno.h>
#include <sys/mman.h>

#include "engine/base/text.h"

void *arena_take(struct arena *arena, size_t count, size_t item_size)
{
    char *piece = arena->memory ? arena->memory + arena->used : NULL;
    size_t size = 0;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 2 - arena->used)
        arena->used = SIZE_MAX / 2; /* which cannot be reserved */
    else
        arena->used += size_round_up(size, CACHE_LINE);
    return piece;
}

bool arena_reserve(struct arena *arena, bool dense, const char *purpose, struct error *error)
{
    size_t size = size_max(arena->used, 1);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return FAIL(error, "cannot reserve %s for %s: %s", text_of_size(size).text, purpose,
                    strerror(errno));
    madvise(memory, size, dense ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    *arena = (struct arena){.memory = memory, .size = size};
    return true;
}

void arena_release(struct arena *arena)
{
    if (arena->memory)
        munmap(arena->memory, arena->size);
    *arena = (struct arena){0};
}
