/* Nondeterministic automata (NFAs) over characters, without epsilon moves. State 0 is the start,
 * and every state can reach an accepting state. A null automaton accepts nothing. */
#pragma once

#include "engine/grammar/character.h"
#include "engine/grammar/compilation.h"

#define AUTOMATON_NEVER UINT32_MAX

struct automaton_edge {
    struct character_range range; /* neither end is a surrogate */
    uint32_t target;
};

struct automaton_state {
    const struct automaton_edge *edges; /* by their first character */
    uint32_t edge_count;
    uint32_t distance; /* in characters, to the nearest state that accepts */
};

struct automaton {
    const struct automaton_state *states;
    size_t state_count, edge_count;
};

/* Accepts every text. */
extern const struct automaton automaton_any;

/* The texts must be valid UTF-8, and are sorted in place. */
const struct automaton *automaton_of_texts(struct compilation *compilation, struct span *texts,
                                           size_t count);
const struct automaton *automaton_intersect(struct compilation *compilation,
                                            const struct automaton *a, const struct automaton *b);
const struct automaton *automaton_complement(struct compilation *compilation,
                                             const struct automaton *automaton);

/* An equivalent deterministic automaton. */
const struct automaton *automaton_determinize(struct compilation *compilation,
                                              const struct automaton *automaton);

/* Builds an automaton from the start state outward. The caller names each state by a key of its
 * own. For each key that automaton_next_state gives, it adds the state's edges and says whether it
 * accepts. A compilation builds one automaton at a time. */
void automaton_begin(struct compilation *compilation, const void *start, size_t size);

/* Copies the key, and returns its size; zero when no state is left. */
size_t automaton_next_state(struct compilation *compilation, void *key);
void automaton_add_edge(struct compilation *compilation, struct character_range range,
                        const void *target, size_t size);
void automaton_accept(struct compilation *compilation);
const struct automaton *automaton_end(struct compilation *compilation);
