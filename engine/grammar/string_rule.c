#include "engine/grammar/string_rule.h"

enum { TABLE_WORK_MAX = 10 * 1000 * 1000 };

static const uint32_t *tabulate_completions(struct compilation *compilation,
                                            const struct automaton *automaton, uint32_t min_length)
{
    size_t count = automaton->state_count, work = min_length * (count + automaton->edge_count);
    if (work > TABLE_WORK_MAX)
        compilation_refuse(compilation, "a minLength of %u is too large here", min_length);
    compilation_spend(compilation, work);
    uint32_t *table = compilation_allocate(compilation, (min_length + 1UL) * count, sizeof *table);
    for (size_t state = 0; state < count; state++)
        table[state] = automaton->states[state].distance;
    for (size_t least = 1; least <= min_length; least++) {
        const uint32_t *shorter = &table[(least - 1) * count];
        for (size_t state = 0; state < count; state++) {
            const struct automaton_state *from = &automaton->states[state];
            size_t best = AUTOMATON_NEVER;
            for (size_t i = 0; i < from->edge_count; i++)
                best = size_min(best, shorter[from->edges[i].target] + 1UL);
            table[least * count + state] = (uint32_t)best;
        }
    }
    return table;
}

/* Whether every plain character has an edge to a state that takes plain characters. */
static bool covers_plain(const struct automaton_state *state, const bool *takes_plain)
{
    const struct automaton_edge *edge = state->edges, *end = edge + state->edge_count;
    size_t uncovered = 0;
    for (size_t i = 0; i < PLAIN_RANGE_COUNT; i++) {
        uncovered = size_max(uncovered, plain_ranges[i].first);
        for (; edge < end && edge->range.first <= uncovered; edge++)
            if (takes_plain[edge->target])
                uncovered = size_max(uncovered, edge->range.last + 1UL);
        if (uncovered <= plain_ranges[i].last)
            return false;
    }
    return true;
}

static void find_plain_states(struct compilation *compilation, struct string_rule *rule)
{
    const struct automaton *automaton = rule->automaton;
    bool *takes_plain = compilation_allocate(compilation, automaton->state_count, sizeof(bool));
    memset(takes_plain, true, automaton->state_count);
    for (bool changed = true; changed;) {
        changed = false;
        compilation_spend(compilation, automaton->state_count + automaton->edge_count);
        for (size_t state = automaton->state_count; state-- > 0;) {
            if (takes_plain[state] && !covers_plain(&automaton->states[state], takes_plain)) {
                takes_plain[state] = false;
                changed = true;
            }
        }
    }
    rule->takes_plain = takes_plain;
    for (size_t state = 0; state < automaton->state_count; state++)
        if (takes_plain[state] && automaton->states[state].distance > rule->plain_reserve)
            rule->plain_reserve = automaton->states[state].distance;
}

const struct string_rule *string_rule_create(struct compilation *compilation,
                                             const struct automaton *automaton,
                                             struct size_range length)
{
    if (!automaton || length.min > length.max)
        return NULL;
    struct string_rule *rule = compilation_allocate(compilation, 1, sizeof *rule);
    rule->automaton = automaton;
    rule->length = length;
    rule->shortest = tabulate_completions(compilation, automaton, length.min);
    if (!string_rule_is_live(rule, 0, 0))
        return NULL;
    find_plain_states(compilation, rule);
    return rule;
}

size_t string_rule_plain_run(const struct string_rule *rule, uint32_t state, uint32_t length)
{
    if (string_rule_is_endless(rule, state))
        return SIZE_MAX;
    if (!rule->takes_plain[state])
        return 0;
    /* More plain characters reach the least length, and the reserve then ends the string. */
    size_t needed = size_max(length, rule->length.min) + rule->plain_reserve;
    return needed <= rule->length.max ? rule->length.max - rule->plain_reserve - length : 0;
}

bool string_rule_accepts(struct compilation *compilation, const struct string_rule *rule,
                         struct span text)
{
    const struct automaton *automaton = rule->automaton;
    size_t length = 0;
    for (size_t at = 0; at < text.size; length++)
        character_next(text, &at);
    if (length < rule->length.min || length > rule->length.max)
        return false;
    return automaton == &automaton_any ||
           automaton_intersect(compilation, automaton, automaton_of_texts(compilation, &text, 1));
}

static size_t character_count(struct character_range range)
{
    bool spans_surrogates = range.first < SURROGATE_FIRST && range.last > SURROGATE_LAST;
    return range.last - range.first + 1 -
           (spans_surrogates ? SURROGATE_LAST - SURROGATE_FIRST + 1 : 0);
}

uint32_t string_rule_count(struct compilation *compilation, const struct string_rule *rule,
                           uint32_t enough)
{
    if (enough <= 1)
        return enough;
    const struct automaton *automaton = automaton_determinize(compilation, rule->automaton);
    size_t count = automaton->state_count, total = 0;
    /* How many texts of the current length, and of the next, lead to each state. */
    size_t *texts = compilation_allocate(compilation, count, sizeof *texts);
    size_t *longer = compilation_allocate(compilation, count, sizeof *longer);
    texts[0] = 1;
    bool any_left = true;
    for (size_t length = 0; any_left && length <= rule->length.max && total < enough; length++) {
        compilation_spend(compilation, count + automaton->edge_count);
        any_left = false;
        for (size_t state = 0; state < count; state++) {
            const struct automaton_state *from = &automaton->states[state];
            if (from->distance == 0 && length >= rule->length.min)
                total += texts[state];
            for (size_t i = 0; texts[state] > 0 && i < from->edge_count; i++) {
                size_t *to = &longer[from->edges[i].target];
                *to = size_min(*to + texts[state] * character_count(from->edges[i].range), enough);
                any_left = true;
            }
        }
        memcpy(texts, longer, count * sizeof *texts);
        memset(longer, 0, count * sizeof *longer);
    }
    return (uint32_t)size_min(total, enough);
}
