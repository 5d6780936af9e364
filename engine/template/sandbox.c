#include "engine/template/sandbox.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MILLION = 1000 * 1000,
    MEMORY_MAX = 512 * MILLION,
    STEPS_MIN = 2 * MILLION,
    STEPS_MAX = 100 * MILLION,
    STEPS_PER_BYTE = 100,
    DEPTH_MAX = 500,
    BLOCK_SIZE = 64 * 1024,
};

struct sandbox_block {
    struct sandbox_block *next;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

bool sandbox_run(struct sandbox *sandbox, void (*job)(struct sandbox *, void *), void *context,
                 size_t input_size, struct error *error)
{
    sandbox->step_limit = size_min(STEPS_MIN + STEPS_PER_BYTE * input_size, STEPS_MAX);
    sandbox->error = error;
    if (setjmp(sandbox->escape) != 0)
        return false;
    job(sandbox, context);
    return true;
}

void sandbox_free(struct sandbox *sandbox)
{
    while (sandbox->blocks) {
        struct sandbox_block *block = sandbox->blocks;
        sandbox->blocks = block->next;
        free(block);
    }
}

void sandbox_fail(struct sandbox *sandbox, const char *format, ...)
{
    char cause[sizeof sandbox->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    error_set(sandbox->error, "%s", cause);
    if (sandbox->line > 0)
        error_prefix(sandbox->error, "line %zu", sandbox->line);
    longjmp(sandbox->escape, 1);
}

static _Noreturn void fail_memory_limit(struct sandbox *sandbox)
{
    sandbox_fail(sandbox, "the template needs more than %d MB of memory", MEMORY_MAX / MILLION);
}

static void add_block(struct sandbox *sandbox, size_t size)
{
    if (size > MEMORY_MAX - sandbox->memory)
        fail_memory_limit(sandbox);
    struct sandbox_block *block = calloc(1, sizeof *block + size);
    sandbox->out_of_memory = !block;
    if (!block)
        sandbox_fail(sandbox, "out of memory");
    block->next = sandbox->blocks;
    block->size = size;
    sandbox->blocks = block;
    sandbox->memory += size;
}

void *sandbox_allocate(struct sandbox *sandbox, size_t count, size_t item_size)
{
    if (count > MEMORY_MAX / item_size)
        fail_memory_limit(sandbox);
    size_t size = size_round_up(count * item_size, alignof(max_align_t));
    if (!sandbox->blocks || size > sandbox->blocks->size - sandbox->blocks->used)
        add_block(sandbox, size_max(size, BLOCK_SIZE));
    struct sandbox_block *block = sandbox->blocks;
    block->used += size;
    return block->bytes + block->used - size;
}

void *sandbox_grow(struct sandbox *sandbox, void *items, size_t count, size_t *capacity,
                   size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = size_max(2 * count, 2);
    void *grown = sandbox_allocate(sandbox, *capacity, item_size);
    return count > 0 ? memcpy(grown, items, count * item_size) : grown;
}

void sandbox_spend(struct sandbox *sandbox, size_t steps)
{
    sandbox->steps += steps;
    if (sandbox->steps > sandbox->step_limit)
        sandbox_fail(sandbox, "the template takes more than %zu million steps",
                     sandbox->step_limit / MILLION);
}

void sandbox_enter(struct sandbox *sandbox)
{
    sandbox_spend(sandbox, 1);
    if (++sandbox->depth > DEPTH_MAX)
        sandbox_fail(sandbox, "the template nests or recurses more than %d levels deep", DEPTH_MAX);
}

void sandbox_leave(struct sandbox *sandbox)
{
    sandbox->depth--;
}
