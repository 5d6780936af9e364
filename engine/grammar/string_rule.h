/* The strings that an automaton accepts, within bounds on their length. The length is a counter,
 * never unrolled into states; a table tells whether a state can still meet it. */
#pragma once

#include "engine/grammar/automaton.h"

#define SIZE_UNBOUNDED UINT32_MAX

/* Of a string's characters, an array's items or an object's properties. */
struct size_range {
    uint32_t min, max;
};

#define ANY_SIZE ((struct size_range){0, SIZE_UNBOUNDED})

struct string_rule {
    const struct automaton *automaton;
    struct size_range length;
    /* [least][state]: the length of the shortest completion of at least `least` characters. */
    const uint32_t *shortest;
    const bool *takes_plain; /* by state: whether any run of plain characters can follow */
    uint32_t plain_reserve;  /* characters that are enough to end the string after such a run */
};

/* Null if there is no such string. */
const struct string_rule *string_rule_create(struct compilation *compilation,
                                             const struct automaton *automaton,
                                             struct size_range length);

/* Whether a string that has reached this state with this length can be finished. */
static inline bool string_rule_is_live(const struct string_rule *rule, uint32_t state,
                                       uint32_t length)
{
    size_t least = length < rule->length.min ? rule->length.min - length : 0;
    uint32_t completion = rule->shortest[least * rule->automaton->state_count + state];
    return completion != AUTOMATON_NEVER && (uint64_t)length + completion <= rule->length.max;
}

static inline bool string_rule_may_end(const struct string_rule *rule, uint32_t state,
                                       uint32_t length)
{
    return rule->automaton->states[state].distance == 0 && length >= rule->length.min;
}

/* A lower bound on how many arbitrary plain characters can follow. */
size_t string_rule_plain_run(const struct string_rule *rule, uint32_t state, uint32_t length);

/* Whether this state has unboundedly many completions, so that one of them is always unique. */
static inline bool string_rule_is_endless(const struct string_rule *rule, uint32_t state)
{
    return rule->takes_plain[state] && rule->length.max == SIZE_UNBOUNDED;
}

bool string_rule_accepts(struct compilation *compilation, const struct string_rule *rule,
                         struct span text);

/* How many strings there are, or `enough` if there are more. */
uint32_t string_rule_count(struct compilation *compilation, const struct string_rule *rule,
                           uint32_t enough);
