/* Resource limits for one parse or one rendering. A template comes with a downloaded model, so its
 * memory, time and depth are all bounded. The sandbox owns every allocation, so a failure can
 * longjmp out of the job: code that runs inside one checks no results and frees nothing. */
#pragma once

#include <setjmp.h>

#include "engine/base/common.h"
#include "engine/base/error.h"

/* Zeroed, it is ready. */
struct sandbox {
    size_t line; /* of the template, for errors; 0 before the first */
    struct sandbox_block *blocks;
    size_t memory, steps, step_limit, depth;
    bool out_of_memory; /* the job failed because an allocation did */
    struct error *error;
    jmp_buf escape;
};

/* Runs `job`, with steps in proportion to the bytes of its input. False if it failed; either way
 * its memory stays until sandbox_free. */
bool sandbox_run(struct sandbox *sandbox, void (*job)(struct sandbox *, void *), void *context,
                 size_t input_size, struct error *error);
void sandbox_free(struct sandbox *sandbox);

/* The job calls the functions below. On failure they end it and do not return. */

PRINTF_LIKE(2) _Noreturn void sandbox_fail(struct sandbox *sandbox, const char *format, ...);

/* Zeroed memory. */
void *sandbox_allocate(struct sandbox *sandbox, size_t count, size_t item_size);

/* Returns `items`, or a larger copy, with room for one more than `count`. */
void *sandbox_grow(struct sandbox *sandbox, void *items, size_t count, size_t *capacity,
                   size_t item_size);

/* Time is counted in small steps of work, so that the limit is the same on any machine. */
void sandbox_spend(struct sandbox *sandbox, size_t steps);

/* These surround each level of a recursion. */
void sandbox_enter(struct sandbox *sandbox);
void sandbox_leave(struct sandbox *sandbox);
