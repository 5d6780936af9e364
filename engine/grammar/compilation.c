#include "engine/grammar/compilation.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { BLOCK_SIZE = 32 * 1024, BYTES_PER_STEP = 8, STEPS_PER_MEMO = 10 };

struct memory_block {
    struct memory_block *next;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

bool compilation_attempt(struct compilation *compilation, compilation_job *job, void *context)
{
    const struct compilation_scope outer = compilation->scope;
    jmp_buf escape;
    if (setjmp(escape) != 0) {
        compilation->scope = outer;
        if (outer.escape && compilation->failure != COMPILATION_REFUSED)
            longjmp(*outer.escape, 1);
        return false;
    }
    compilation->scope.escape = &escape;
    job(context);
    compilation->scope = outer;
    return true;
}

struct memory_block *compilation_finish(struct compilation *compilation)
{
    for (size_t kind = 0; kind < MEMO_KINDS; kind++)
        interner_free(&compilation->memo_keys[kind]);
    interner_free(&compilation->state_keys);
    buffer_free(&compilation->states);
    buffer_free(&compilation->edges);
    return compilation->blocks;
}

void memory_blocks_free(struct memory_block *blocks)
{
    while (blocks) {
        struct memory_block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
}

static _Noreturn void fail(struct compilation *compilation, enum compilation_failure failure)
{
    compilation->failure = failure;
    compilation->failed_at = compilation->scope.place;
    longjmp(*compilation->scope.escape, 1);
}

void compilation_refuse(struct compilation *compilation, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(compilation->cause.message, sizeof compilation->cause.message, format, arguments);
    va_end(arguments);
    fail(compilation, COMPILATION_REFUSED);
}

void compilation_fail_memory(struct compilation *compilation)
{
    error_set(&compilation->cause, "out of memory");
    fail(compilation, COMPILATION_NO_MEMORY);
}

static _Noreturn void fail_too_complex(struct compilation *compilation, int limit, const char *unit)
{
    error_set(&compilation->cause, "too complex: compiling it takes more than %d %s",
              limit / (1000 * 1000), unit);
    fail(compilation, COMPILATION_TOO_COMPLEX);
}

static void add_block(struct compilation *compilation, size_t size)
{
    struct memory_block *block = malloc(sizeof *block + size);
    if (!block)
        compilation_fail_memory(compilation);
    *block = (struct memory_block){.next = compilation->blocks, .size = size};
    compilation->blocks = block;
}

void *compilation_allocate(struct compilation *compilation, size_t count, size_t item_size)
{
    if (compilation->memory > GRAMMAR_MEMORY_MAX ||
        count > (GRAMMAR_MEMORY_MAX - compilation->memory) / item_size)
        fail_too_complex(compilation, GRAMMAR_MEMORY_MAX, "MB");
    size_t size = size_round_up(count * item_size, alignof(max_align_t));
    compilation_spend(compilation, size / BYTES_PER_STEP);
    compilation->memory += size;
    if (!compilation->blocks || size > compilation->blocks->size - compilation->blocks->used)
        add_block(compilation, size_max(size, BLOCK_SIZE));
    struct memory_block *block = compilation->blocks;
    block->used += size;
    return memset(block->bytes + block->used - size, 0, size);
}

void *compilation_grow(struct compilation *compilation, void *items, size_t count, size_t item_size)
{
    bool is_full = (count & (count - 1)) == 0; /* the capacity is the next power of two */
    if (!is_full)
        return items;
    void *grown = compilation_allocate(compilation, size_max(2 * count, 1), item_size);
    return count > 0 ? memcpy(grown, items, count * item_size) : grown;
}

void *compilation_memo(struct compilation *compilation, enum memo_kind kind, struct span key,
                       size_t size)
{
    struct interner *keys = &compilation->memo_keys[kind];
    size_t count = keys->count;
    compilation_spend(compilation, STEPS_PER_MEMO + key.size / 2);
    uint32_t number = interner_add(keys, key.data, key.size);
    if (number == INTERNER_FAILED)
        compilation_fail_memory(compilation);
    if (number == count) {
        void *memo = compilation_allocate(compilation, 1, size);
        COMPILATION_APPEND(compilation, compilation->memos[kind], count, memo);
    }
    return compilation->memos[kind][number];
}

void compilation_spend(struct compilation *compilation, size_t steps)
{
    compilation->steps += steps;
    if (compilation->steps > GRAMMAR_STEPS_MAX)
        fail_too_complex(compilation, GRAMMAR_STEPS_MAX, "million steps");
}

void compilation_enter(struct compilation *compilation)
{
    compilation_spend(compilation, 1);
    if (++compilation->scope.depth > GRAMMAR_SOURCE_DEPTH_MAX)
        compilation_refuse(compilation, "nested more than %d levels deep",
                           GRAMMAR_SOURCE_DEPTH_MAX);
}

void compilation_leave(struct compilation *compilation)
{
    compilation->scope.depth--;
}
