#include "engine/grammar/interner.h"

#include <stdlib.h>
#include <xxhash.h>

#include "engine/base/buffer.h"

enum { SLOTS_MIN = 32 };

/* The slot that holds this key, or else the free one where it belongs. */
static uint32_t *find_slot(const struct interner *interner, const void *key, size_t size,
                           uint32_t hash)
{
    for (size_t at = hash;; at++) {
        uint32_t *slot = &interner->slots[at & (interner->slot_count - 1)];
        if (*slot == 0)
            return slot;
        const struct interned_key *held = &interner->keys[*slot - 1];
        if (held->hash == hash && held->size == size &&
            memcmp(interner->bytes + held->offset, key, size) == 0)
            return slot;
    }
}

static bool double_slots(struct interner *interner)
{
    size_t count = size_max(2 * interner->slot_count, SLOTS_MIN);
    uint32_t *slots =
        array_reserve(interner->slots, &interner->slot_capacity, count, sizeof *slots);
    if (!slots)
        return false;
    interner->slots = memset(slots, 0, count * sizeof *slots);
    interner->slot_count = count;
    for (uint32_t number = 0; number < interner->count; number++) {
        const struct interned_key *key = &interner->keys[number];
        *find_slot(interner, interner->bytes + key->offset, key->size, key->hash) = number + 1;
    }
    return true;
}

static bool append_key(struct interner *interner, const void *key, size_t size, uint32_t hash)
{
    size_t end = interner->byte_count + size_round_up(size, sizeof(void *));
    char *bytes = array_reserve(interner->bytes, &interner->byte_capacity, end, 1);
    if (!bytes)
        return false;
    interner->bytes = bytes;
    struct interned_key *keys =
        array_reserve(interner->keys, &interner->key_capacity, interner->count + 1, sizeof *keys);
    if (!keys)
        return false;
    interner->keys = keys;
    memcpy(bytes + interner->byte_count, key, size);
    keys[interner->count++] = (struct interned_key){interner->byte_count, (uint32_t)size, hash};
    interner->byte_count = end;
    return true;
}

uint32_t interner_add(struct interner *interner, const void *key, size_t size)
{
    if (2 * interner->count >= interner->slot_count && !double_slots(interner))
        return INTERNER_FAILED;
    if (size == 0)
        key = "";
    uint32_t hash = (uint32_t)XXH3_64bits_withSeed(key, size, (uintptr_t)interner);
    uint32_t *slot = find_slot(interner, key, size, hash);
    if (*slot == 0) {
        if (!append_key(interner, key, size, hash))
            return INTERNER_FAILED;
        *slot = (uint32_t)interner->count;
    }
    return *slot - 1;
}

void interner_clear(struct interner *interner)
{
    interner->byte_count = interner->count = interner->slot_count = 0;
}

void interner_free(struct interner *interner)
{
    free(interner->bytes);
    free(interner->keys);
    free(interner->slots);
    *interner = (struct interner){0};
}
