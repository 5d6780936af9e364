/* A string interner: numbers distinct byte strings from zero, in order of first addition. */
#pragma once

#include <stdint.h>

#include "engine/base/common.h"

#define INTERNER_FAILED UINT32_MAX

struct interned_key {
    size_t offset;
    uint32_t size, hash;
};

/* Zeroed, it is empty. It must not move while it holds keys: its address seeds the hash. */
struct interner {
    char *bytes;
    struct interned_key *keys;
    uint32_t *slots; /* a key's number plus one, by its hash */
    size_t byte_count, count, slot_count;
    size_t byte_capacity, key_capacity, slot_capacity;
};

/* The key's number, or INTERNER_FAILED if memory runs out. `key` must not point into the
 * interner. */
uint32_t interner_add(struct interner *interner, const void *key, size_t size);

/* Aligned for pointers, and valid until the next addition. */
static inline const void *interner_key(const struct interner *interner, uint32_t number)
{
    return interner->bytes + interner->keys[number].offset;
}

static inline size_t interner_key_size(const struct interner *interner, uint32_t number)
{
    return interner->keys[number].size;
}

/* Forgets the keys, and keeps the memory. */
void interner_clear(struct interner *interner);
void interner_free(struct interner *interner);
