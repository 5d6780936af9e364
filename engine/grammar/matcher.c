#include "engine/grammar/matcher.h"

#include <stdlib.h>

#include "engine/grammar/matcher_state.h"
#include "engine/grammar/step.h"

enum {
    SPARE_MEMORY = 8 * 1000 * 1000, /* for sets that the text itself does not need */
    MISSES_PER_ROW = 8,
};

static uint32_t number_set(struct matcher *matcher, struct branches set)
{
    uint32_t number = interner_add(&matcher->sets, set.items, set.count * sizeof *set.items);
    if (number == INTERNER_FAILED)
        matcher->stepper.failure = STEPPER_NO_MEMORY;
    return matcher->stepper.failure ? MATCHER_REFUSED : number;
}

static bool same_branches(struct branches a, struct branches b)
{
    return a.count == b.count && memcmp(a.items, b.items, a.count * sizeof *a.items) == 0;
}

/* The set after the byte that is at `at`. Its number becomes the next state. */
static struct branches advance(struct matcher *matcher, size_t at)
{
    uint32_t *state = &matcher->states[at];
    struct branches before = branches_in(&matcher->sets, *state);
    struct branches set =
        step_byte(&matcher->stepper, before, (struct span){matcher->text, at + 1});
    if (set.count == 0 || matcher->stepper.failure)
        state[1] = MATCHER_REFUSED;
    else
        state[1] = same_branches(set, before) ? *state : number_set(matcher, set);
    return set;
}

static size_t memory_used(const struct matcher *matcher)
{
    return matcher->sets.byte_count + matcher->stepper.shared.byte_count;
}

/* Forgets every set, and works out again those of the first `size` bytes. */
static void replay(struct matcher *matcher, size_t size)
{
    memset(matcher->row_states, MATCHER_REFUSED, sizeof matcher->row_states);
    matcher->plain_mask_state = MATCHER_REFUSED;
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
    if (size < matcher->text_capacity && size < matcher->state_capacity)
        return !matcher->stepper.failure;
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
    struct matcher *matcher = malloc(sizeof *matcher);
    if (!matcher)
        return FAIL_NULL_MEMORY(error);
    memset(matcher, 0, offsetof(struct matcher, rows));
    matcher->stepper.grammar = grammar;
    if (matcher_reserve(matcher, 1))
        replay(matcher, 0);
    if (matcher_check(matcher, error))
        return matcher;
    matcher_destroy(matcher);
    return NULL;
}

void matcher_limit_branches(struct matcher *matcher, size_t most)
{
    matcher->stepper.most_branches = size_min(most, GRAMMAR_BRANCHES_MAX);
}

void matcher_destroy(struct matcher *matcher)
{
    if (!matcher)
        return;
    stepper_free(&matcher->stepper);
    interner_free(&matcher->sets);
    buffer_free(&matcher->plain_mask);
    free(matcher->text);
    free(matcher->states);
    free(matcher);
}

static bool all_may_dead_end(struct branches set)
{
    for (size_t i = 0; i < set.count; i++)
        if (!set.items[i].may_dead_end)
            return false;
    return set.count > 0;
}

/* The first byte from `byte` on that is worth trying at `at`; past UCHAR_MAX if there is none.
 * White space after a comma is skipped, since it changes no value. */
static unsigned next_candidate(const struct matcher *matcher, size_t at, unsigned byte)
{
    struct branches set = branches_in(&matcher->sets, matcher->states[at]);
    struct byte_set candidates = step_candidates(set);
    return byte_set_next(&candidates,
                         set.items->phase == PHASE_COMMA && byte <= ' ' ? ' ' + 1 : byte);
}

/* Whether the first `size` bytes can be completed to a key or an item that repeats no earlier one.
 * The search is depth-first with the text as its stack, and descends only along the earlier
 * values. */
static bool has_unique_completion(struct matcher *matcher, size_t size)
{
    unsigned untried = 0;
    for (size_t at = size; matcher_reserve(matcher, at + 1);) {
        unsigned byte = next_candidate(matcher, at, untried);
        if (byte > UCHAR_MAX) {
            if (at == size)
                return false;
            untried = (unsigned char)matcher->text[--at] + 1U;
            continue;
        }
        matcher->text[at] = (char)byte;
        struct branches set = advance(matcher, at);
        bool descends = all_may_dead_end(set);
        if (set.count > 0 && !descends)
            return true;
        at += descends;
        untried = descends ? 0 : byte + 1;
    }
    return false;
}

/* The state's row in the transition cache, or null until the state has missed often enough to evict
 * the row's owner. A new row refuses every byte but the candidates. */
static uint32_t *claim_row(struct matcher *matcher, uint32_t state)
{
    uint32_t *row = matcher->rows[state % MATCHER_CACHE_ROWS];
    if (matcher->row_states[state % MATCHER_CACHE_ROWS] == state)
        return row;
    if (++matcher->row_misses[state % MATCHER_CACHE_ROWS] % MISSES_PER_ROW != 0)
        return NULL;
    matcher->row_states[state % MATCHER_CACHE_ROWS] = state;
    memset(row, MATCHER_REFUSED, sizeof matcher->rows[0]);
    struct byte_set candidates = step_candidates(branches_in(&matcher->sets, state));
    for (size_t word = 0; word < COUNT_OF(candidates.words); word++)
        for (uint64_t bits = candidates.words[word]; bits != 0; bits &= bits - 1)
            row[64 * word + (size_t)__builtin_ctzll(bits)] = MATCHER_UNKNOWN;
    return row;
}

bool matcher_try_uncached(struct matcher *matcher, size_t at, unsigned char byte)
{
    const struct stepper *stepper = &matcher->stepper;
    if (memory_used(matcher) > matcher->memory_limit && !stepper->failure)
        replay(matcher, at);
    if (stepper->failure)
        return false;
    uint32_t *row = claim_row(matcher, matcher->states[at]);
    if (row && row[byte] == MATCHER_REFUSED)
        return false;
    matcher->text[at] = (char)byte;
    if (all_may_dead_end(advance(matcher, at)) && stepper->grammar->generates)
        return has_unique_completion(matcher, at + 1) && !stepper->failure;
    if (row && !stepper->used_text)
        row[byte] = matcher->states[at + 1];
    return matcher->states[at + 1] != MATCHER_REFUSED;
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

struct string_hints matcher_hints(const struct matcher *matcher)
{
    struct branches set = matcher_branches(matcher);
    struct string_hints hints = {.takes_apostrophe = true};
    for (const struct branch *branch = set.items; branch < set.items + set.count; branch++) {
        hints.refuses_controls = branch->phase == PHASE_STRING; /* the same for every branch */
        if (!branch_is_between_characters(branch))
            continue;
        size_t run = string_rule_plain_run(branch->rule->string, branch->state, branch->count);
        /* One character more can always make a string differ from those before it. */
        run -= run > 0 && run < SIZE_MAX && branch->may_dead_end;
        hints.plain_run = size_max(hints.plain_run, run);
    }
    return hints;
}

bool matcher_check(const struct matcher *matcher, struct error *error)
{
    return !matcher->stepper.failure || FAIL(error, "%s", matcher->stepper.failure);
}
