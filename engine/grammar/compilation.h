/* The memory, time and failures of compiling one grammar. The compilation owns every allocation,
 * so a failure can longjmp out: code that runs inside one checks no results and frees nothing. */
#pragma once

#include <jansson.h>
#include <setjmp.h>

#include "engine/base/buffer.h"
#include "engine/grammar/grammar_limits.h"
#include "engine/grammar/interner.h"

/* The place in the schema that an error message names. */
struct schema_place {
    const json_t *schema;
    const char *keyword; /* may be null */
};

/* What a failed attempt restores. */
struct compilation_scope {
    jmp_buf *escape;
    struct schema_place place;
    size_t depth;
    const struct open_schema *open; /* the schemas that are being normalized */
    bool loosens;                   /* a keyword that is refused is left out */
};

enum compilation_failure {
    COMPILATION_REFUSED,     /* one part cannot be enforced; an attempt catches this */
    COMPILATION_TOO_COMPLEX, /* the whole is too large */
    COMPILATION_NO_MEMORY,   /* memory ran out */
};

/* The memo tables, each of which holds one result for each key. */
enum memo_kind {
    MEMO_PATTERN,  /* by its text */
    MEMO_CATEGORY, /* of Unicode, by its code */
    MEMO_NAME,     /* a property's, by its text */
    MEMO_RESOURCE, /* by its URI */
    MEMO_BASE,     /* of a reference, by the address of its schema */
    MEMO_SCHEMA,   /* by its conjuncts */
    MEMO_KINDS,
};

/* Zeroed, it is ready. */
struct compilation {
    struct compilation_scope scope;
    struct memory_block *blocks;
    size_t memory, steps;

    enum compilation_failure failure;
    struct schema_place failed_at;
    struct error cause;

    struct interner memo_keys[MEMO_KINDS];
    void **memos[MEMO_KINDS];

    /* Of the one automaton that is being built. */
    struct interner state_keys;
    struct buffer states, edges;
};

typedef void compilation_job(void *context);

/* Runs `job`. False if it was refused or, for the outermost attempt, if it failed in any way. */
bool compilation_attempt(struct compilation *compilation, compilation_job *job, void *context);

/* Frees the working memory, and returns the blocks from compilation_allocate, which the caller now
 * owns. */
struct memory_block *compilation_finish(struct compilation *compilation);
void memory_blocks_free(struct memory_block *blocks);

/* A job calls the functions below. On failure they end it and do not return. */

PRINTF_LIKE(2)
_Noreturn void compilation_refuse(struct compilation *compilation, const char *format, ...);
_Noreturn void compilation_fail_memory(struct compilation *compilation);

/* Zeroed memory. */
void *compilation_allocate(struct compilation *compilation, size_t count, size_t item_size);

/* Returns `items`, or a larger copy, with room for one more than `count`. The array must have
 * grown from nothing by this function. */
void *compilation_grow(struct compilation *compilation, void *items, size_t count,
                       size_t item_size);

#define COMPILATION_APPEND(compilation, items, count, ...)                                      \
    ((items) = compilation_grow((compilation), (items), (count), sizeof(__typeof__(*(items)))), \
     (items)[(count)++] = (__VA_ARGS__))

/* The entry for `key` in a memo table: `size` bytes, zeroed on first use. */
void *compilation_memo(struct compilation *compilation, enum memo_kind kind, struct span key,
                       size_t size);

/* A key that is the address itself. */
#define MEMO_KEY(pointer) ((struct span){(const char *)&(pointer), sizeof(void *)})

void compilation_spend(struct compilation *compilation, size_t steps);

/* These surround each level of a recursion. */
void compilation_enter(struct compilation *compilation);
void compilation_leave(struct compilation *compilation);
