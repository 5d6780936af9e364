#include "engine/grammar/branch.h"

#include <stdlib.h>

void stepper_reset(struct stepper *stepper)
{
    interner_clear(&stepper->shared);
    stepper_share(stepper, NULL, 0);
}

void stepper_free(struct stepper *stepper)
{
    interner_free(&stepper->shared);
    buffer_free(&stepper->scratch);
    free(stepper->next);
}

uint32_t stepper_share(struct stepper *stepper, const void *key, size_t size)
{
    uint32_t number = interner_add(&stepper->shared, key, size);
    if (number != INTERNER_FAILED)
        return number;
    stepper->failure = STEPPER_NO_MEMORY;
    return 0;
}

static size_t most_branches(const struct stepper *stepper)
{
    return stepper->most_branches > 0 ? stepper->most_branches : GRAMMAR_BRANCHES_MAX;
}

static bool make_room(struct stepper *stepper)
{
    if (stepper->next_count >= most_branches(stepper)) {
        stepper->failure = "the grammar is too ambiguous: the text can be read in too many ways";
        return false;
    }
    struct branch *next = array_reserve(stepper->next, &stepper->next_capacity,
                                        stepper->next_count + 1, sizeof *next);
    if (next)
        stepper->next = next;
    else
        stepper->failure = STEPPER_NO_MEMORY;
    return next;
}

void stepper_add(struct stepper *stepper, const struct branch *branch)
{
    if (stepper->next_count < size_min(stepper->next_capacity, most_branches(stepper)) ||
        make_room(stepper))
        stepper->next[stepper->next_count++] = *branch;
}

void stepper_resume(struct stepper *stepper, uint32_t resume)
{
    struct branches waiting = branches_in(&stepper->shared, resume);
    for (size_t i = 0; i < waiting.count; i++)
        stepper_add(stepper, &waiting.items[i]);
}

/* Shellsort, since qsort may allocate. Drops duplicates, and returns how many items are left. */
static size_t sort_distinct(struct branch *items, size_t count)
{
    for (size_t gap = count; gap > 1;) {
        gap = size_max(gap * 4 / 9, 1);
        for (size_t i = gap; i < count; i++) {
            struct branch moved = items[i];
            size_t at = i;
            for (; at >= gap && memcmp(&items[at - gap], &moved, sizeof moved) > 0; at -= gap)
                items[at] = items[at - gap];
            items[at] = moved;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || memcmp(&items[kept - 1], &items[i], sizeof *items) != 0)
            items[kept++] = items[i];
    return kept;
}

/* Interns the union of the resume sets of next[first] to next[end - 1]. The room past the last
 * branch is the scratch space. */
static uint32_t unite_resumes(struct stepper *stepper, size_t first, size_t end)
{
    size_t count = stepper->next_count;
    for (size_t i = first; i < end; i++)
        stepper_resume(stepper, stepper->next[i].resume);
    size_t united = sort_distinct(stepper->next + count, stepper->next_count - count);
    stepper->next_count = count;
    return stepper_share(stepper, stepper->next + count, united * sizeof(struct branch));
}

/* Returns how many branches are left. */
static size_t merge_next(struct stepper *stepper)
{
    size_t count = sort_distinct(stepper->next, stepper->next_count), kept = 0;
    stepper->next_count = count;
    for (size_t first = 0, end; first < count; first = end) {
        struct branch merged = stepper->next[first];
        for (end = first + 1; end < count; end++)
            if (memcmp(&stepper->next[end], &merged, offsetof(struct branch, resume)) != 0)
                break;
        if (end > first + 1)
            merged.resume = unite_resumes(stepper, first, end);
        stepper->next[kept++] = merged;
    }
    return kept;
}

struct branches stepper_collect(struct stepper *stepper)
{
    size_t count = stepper->next_count;
    if (count > 1)
        count = merge_next(stepper);
    stepper->next_count = 0;
    return (struct branches){stepper->next, count};
}
