#include "engine/grammar/matcher.h"

#include <limits.h>
#include <stdlib.h>

#include "engine/grammar/matcher_state.h"
#include "engine/grammar/step.h"

enum { SPARE_MEMORY = 8 * 1000 * 1000 }; /* for sets that the text itself does not need */

static uint32_t number_set(struct matcher *matcher, struct branches set)
{
    uint32_t number = interner_add(&matcher->sets, set.items, set.count * sizeof *set.items);
    if (number == INTERNER_FAILED)
        matcher->stepper.failure = STEPPER_NO_MEMORY;
    return matcher->stepper.failure ? MATCHER_REFUSED : number;
}

/* The set after the byte that is at `at`, which it also stores. */
static struct branches advance(struct matcher *matcher, size_t at)
{
    struct branches set =
        step_byte(&matcher->stepper, branches_in(&matcher->sets, matcher->states[at]),
                  (struct span){matcher->text, at + 1});
    matcher->states[at + 1] = set.count > 0 ? number_set(matcher, set) : MATCHER_REFUSED;
    return set;
}

static size_t memory_used(const struct matcher *matcher)
{
    return matcher->sets.byte_count + matcher->stepper.shared.byte_count;
}

/* Forgets every set, and works out again those of the first `size` bytes. The cache is stale. */
static void replay(struct matcher *matcher, size_t size)
{
    interner_clear(&matcher->sets);
    stepper_reset(&matcher->stepper);
    number_set(matcher, (struct branches){0});
    if (!matcher->stepper.failure)
        matcher->states[0] = number_set(matcher, step_start(&matcher->stepper));
    for (size_t at = 0; at < size && !matcher->stepper.failure; at++)
        advance(matcher, at);
    matcher->memory_limit = 2 * memory_used(matcher) + SPARE_MEMORY;
}

bool matcher_reserve(struct matcher *matcher, size_t size)
{
    char *text = array_reserve(matcher->text, &matcher->text_capacity, size, 1);
    if (text)
        matcher->text = text;
    uint32_t *states =
        array_reserve(matcher->states, &matcher->state_capacity, size + 1, sizeof *states);
    if (states)
        matcher->states = states;
    if (!text || !states || size > INT32_MAX)
        matcher->stepper.failure = STEPPER_NO_MEMORY;
    return !matcher->stepper.failure;
}

struct matcher *matcher_create(const struct grammar *grammar, struct error *error)
{
    struct matcher *matcher = calloc(1, sizeof *matcher);
    if (!matcher)
        return FAIL_NULL_MEMORY(error);
    matcher->stepper.grammar = grammar;
    if (matcher_reserve(matcher, 1))
        replay(matcher, 0);
    if (matcher_check(matcher, error))
        return matcher;
    matcher_destroy(matcher);
    return NULL;
}

void matcher_destroy(struct matcher *matcher)
{
    if (!matcher)
        return;
    stepper_free(&matcher->stepper);
    interner_free(&matcher->sets);
    free(matcher->text);
    free(matcher->states);
    free(matcher);
}

static bool is_doubtful(struct branches set)
{
    for (size_t i = 0; i < set.count; i++)
        if (!set.items[i].is_doubtful)
            return false;
    return set.count > 0;
}

/* Whether the first `size` bytes can go on to a key or an item that repeats none. The search is
 * depth-first with the text as its stack, and goes on only along the values that it must avoid. */
static bool has_new_ending(struct matcher *matcher, size_t size)
{
    size_t at = size;
    for (unsigned byte = 0; matcher_reserve(matcher, at + 1); byte++) {
        while (byte > UCHAR_MAX) {
            if (at == size)
                return false;
            byte = (unsigned char)matcher->text[--at] + 1U;
        }
        bool after_comma =
            branches_in(&matcher->sets, matcher->states[at]).items->phase == PHASE_COMMA;
        if (after_comma && json_is_blank((unsigned char)byte))
            continue;
        matcher->text[at] = (char)byte;
        struct branches set = advance(matcher, at);
        if (is_doubtful(set)) {
            at++;
            byte = UINT_MAX; /* so that the next is zero */
        } else if (set.count > 0) {
            return true;
        }
    }
    return false;
}

bool matcher_try_uncached(struct matcher *matcher, size_t at, unsigned char byte)
{
    const struct stepper *stepper = &matcher->stepper;
    if (memory_used(matcher) > matcher->memory_limit && !stepper->failure) {
        memset(matcher->cache, 0, sizeof matcher->cache);
        replay(matcher, at);
    }
    if (stepper->failure)
        return false;
    matcher->text[at] = (char)byte;
    if (is_doubtful(advance(matcher, at)) && stepper->grammar->generates)
        return has_new_ending(matcher, at + 1) && !stepper->failure;
    uint32_t from = matcher->states[at], to = matcher->states[at + 1];
    if (!stepper->used_text)
        matcher->cache[from % MATCHER_CACHE_ROWS][byte] = (struct cached_transition){from, to};
    return to != MATCHER_REFUSED;
}

bool matcher_push(struct matcher *matcher, unsigned char byte)
{
    if (!matcher_reserve(matcher, matcher->size + 1) || !matcher_try(matcher, matcher->size, byte))
        return false;
    matcher->size++;
    return true;
}

size_t matcher_push_text(struct matcher *matcher, struct span text)
{
    size_t taken = 0;
    while (taken < text.size && matcher_push(matcher, (unsigned char)text.data[taken]))
        taken++;
    return taken;
}

struct span matcher_text(const struct matcher *matcher)
{
    return (struct span){matcher->text, matcher->size};
}

void matcher_undo(struct matcher *matcher, size_t size)
{
    matcher->size = size_min(matcher->size, size);
}

bool matcher_is_complete(const struct matcher *matcher)
{
    struct branches set = matcher_branches(matcher);
    for (size_t i = 0; i < set.count; i++)
        if (set.items[i].phase == PHASE_DONE)
            return true;
    return false;
}

size_t matcher_plain_run(const struct matcher *matcher)
{
    struct branches set = matcher_branches(matcher);
    size_t longest = 0;
    for (size_t i = 0; i < set.count; i++) {
        const struct branch *branch = &set.items[i];
        if ((branch->phase != PHASE_STRING && branch->phase != PHASE_TEXT) ||
            character_is_partial(&branch->reader))
            continue;
        size_t run = string_rule_plain_run(branch->rule->string, branch->state, branch->count);
        /* One character more can always make a string differ from those before it. */
        longest = size_max(longest, run - (run > 0 && run < SIZE_MAX && branch->is_doubtful));
    }
    return longest;
}

bool matcher_check(const struct matcher *matcher, struct error *error)
{
    return !matcher->stepper.failure || FAIL(error, "%s", matcher->stepper.failure);
}
