#include "engine/grammar/automaton.h"

#include <stdlib.h>

enum {
    STEPS_PER_EDGE = 8,
    SUBSETS_MAX = 10 * 1000, /* that determinizing may add */
};

static const struct automaton_edge any_edge = {{0, CHARACTER_LAST}, 0};
static const struct automaton_state any_state = {&any_edge, 1, 0};
const struct automaton automaton_any = {&any_state, 1, 1};

struct pending_state {
    uint32_t first_edge, edge_count, distance;
    uint32_t number; /* in the result, which omits the dead states */
};

static struct pending_state *pending_states(const struct compilation *compilation, size_t *count)
{
    *count = compilation->states.size / sizeof(struct pending_state);
    return (struct pending_state *)compilation->states.data;
}

static struct pending_state *current_state(const struct compilation *compilation)
{
    size_t count;
    struct pending_state *states = pending_states(compilation, &count);
    return &states[count - 1];
}

static struct automaton_edge *pending_edges(const struct compilation *compilation, size_t *count)
{
    *count = compilation->edges.size / sizeof(struct automaton_edge);
    return (struct automaton_edge *)compilation->edges.data;
}

static void append(struct compilation *compilation, struct buffer *items, const void *item,
                   size_t size)
{
    buffer_append(items, item, size);
    if (items->failed)
        compilation_fail_memory(compilation);
}

static uint32_t number_state(struct compilation *compilation, const void *key, size_t size)
{
    compilation_spend(compilation, STEPS_PER_EDGE + size);
    uint32_t number = interner_add(&compilation->state_keys, key, size);
    if (number == INTERNER_FAILED)
        compilation_fail_memory(compilation);
    if (number >= GRAMMAR_STATES_MAX)
        compilation_refuse(compilation, "too large: it needs more than %d states",
                           GRAMMAR_STATES_MAX);
    return number;
}

void automaton_begin(struct compilation *compilation, const void *start, size_t size)
{
    interner_clear(&compilation->state_keys);
    buffer_truncate(&compilation->states, 0);
    buffer_truncate(&compilation->edges, 0);
    number_state(compilation, start, size);
}

size_t automaton_next_state(struct compilation *compilation, void *key)
{
    size_t number, edge_count;
    pending_states(compilation, &number);
    pending_edges(compilation, &edge_count);
    if (number == compilation->state_keys.count)
        return 0;
    struct pending_state state = {(uint32_t)edge_count, .distance = AUTOMATON_NEVER};
    append(compilation, &compilation->states, &state, sizeof state);
    size_t size = interner_key_size(&compilation->state_keys, (uint32_t)number);
    memcpy(key, interner_key(&compilation->state_keys, (uint32_t)number), size);
    return size;
}

void automaton_add_edge(struct compilation *compilation, struct character_range range,
                        const void *target, size_t size)
{
    if (range.first >= SURROGATE_FIRST && range.first <= SURROGATE_LAST)
        range.first = SURROGATE_LAST + 1;
    if (range.last >= SURROGATE_FIRST && range.last <= SURROGATE_LAST)
        range.last = SURROGATE_FIRST - 1;
    if (range.first > range.last)
        return;
    struct automaton_edge edge = {range, number_state(compilation, target, size)};
    if (compilation->edges.size / sizeof edge >= GRAMMAR_EDGES_MAX)
        compilation_refuse(compilation, "too large: it needs more than %d transitions",
                           GRAMMAR_EDGES_MAX);
    append(compilation, &compilation->edges, &edge, sizeof edge);
    current_state(compilation)->edge_count++;
}

void automaton_accept(struct compilation *compilation)
{
    current_state(compilation)->distance = 0;
}

/* Most edges lead to later states, so a few passes from the last one are enough. */
static void measure_distances(struct compilation *compilation)
{
    size_t count, edge_count;
    struct pending_state *states = pending_states(compilation, &count);
    const struct automaton_edge *edges = pending_edges(compilation, &edge_count);
    for (bool changed = true; changed;) {
        changed = false;
        compilation_spend(compilation, edge_count);
        for (size_t i = count; i-- > 0;) {
            for (size_t k = 0; k < states[i].edge_count; k++) {
                uint32_t beyond = states[edges[states[i].first_edge + k].target].distance;
                if (beyond != AUTOMATON_NEVER && beyond + 1 < states[i].distance) {
                    states[i].distance = beyond + 1;
                    changed = true;
                }
            }
        }
    }
}

static int compare_edges(const void *first, const void *second)
{
    const struct automaton_edge *a = first, *b = second;
    if (a->range.first != b->range.first)
        return a->range.first < b->range.first ? -1 : 1;
    if (a->range.last != b->range.last)
        return a->range.last < b->range.last ? -1 : 1;
    return (a->target > b->target) - (a->target < b->target);
}

const struct automaton *automaton_end(struct compilation *compilation)
{
    measure_distances(compilation);
    size_t count, edge_count;
    struct pending_state *pending = pending_states(compilation, &count);
    const struct automaton_edge *all_edges = pending_edges(compilation, &edge_count);
    if (pending[0].distance == AUTOMATON_NEVER)
        return NULL;

    struct automaton *automaton = compilation_allocate(compilation, 1, sizeof *automaton);
    for (size_t i = 0; i < count; i++)
        if (pending[i].distance != AUTOMATON_NEVER)
            pending[i].number = (uint32_t)automaton->state_count++;
    struct automaton_state *states =
        compilation_allocate(compilation, automaton->state_count, sizeof *states);
    struct automaton_edge *edges = compilation_allocate(compilation, edge_count, sizeof *edges);
    automaton->states = states;
    for (const struct pending_state *state = pending; state < pending + count; state++) {
        if (state->distance == AUTOMATON_NEVER)
            continue;
        uint32_t kept = 0;
        for (size_t k = 0; k < state->edge_count; k++) {
            struct automaton_edge edge = all_edges[state->first_edge + k];
            if (pending[edge.target].distance != AUTOMATON_NEVER)
                edges[kept++] = (struct automaton_edge){edge.range, pending[edge.target].number};
        }
        qsort(edges, kept, sizeof *edges, compare_edges);
        states[state->number] = (struct automaton_state){edges, kept, state->distance};
        automaton->edge_count += kept;
        edges += kept;
    }
    return automaton;
}

static int compare_texts(const void *first, const void *second)
{
    return span_compare(*(const struct span *)first, *(const struct span *)second);
}

/* A node of a trie: the sorted texts that share their first `offset` bytes. */
struct shared_prefix {
    uint32_t first, end, offset;
};

const struct automaton *automaton_of_texts(struct compilation *compilation, struct span *texts,
                                           size_t count)
{
    if (count == 0)
        return NULL;
    qsort(texts, count, sizeof *texts, compare_texts);
    struct shared_prefix node = {.end = (uint32_t)count};
    automaton_begin(compilation, &node, sizeof node);
    while (automaton_next_state(compilation, &node)) {
        compilation_spend(compilation, node.end - node.first);
        for (; node.first < node.end && texts[node.first].size == node.offset; node.first++)
            automaton_accept(compilation);
        while (node.first < node.end) {
            size_t after = node.offset;
            uint32_t character = character_next(texts[node.first], &after);
            struct shared_prefix child = {node.first, node.first + 1, (uint32_t)after};
            while (child.end < node.end &&
                   character_next(texts[child.end], &(size_t){node.offset}) == character)
                child.end++;
            automaton_add_edge(compilation, (struct character_range){character, character}, &child,
                               sizeof child);
            node.first = child.end;
        }
    }
    return automaton_end(compilation);
}

static void add_common_edges(struct compilation *compilation, const struct automaton_state *a,
                             const struct automaton_state *b)
{
    const struct automaton_edge *unpassed = b->edges, *end = b->edges + b->edge_count;
    for (const struct automaton_edge *x = a->edges; x < a->edges + a->edge_count; x++) {
        while (unpassed < end && unpassed->range.last < x->range.first)
            unpassed++;
        const struct automaton_edge *y = unpassed;
        for (; y < end && y->range.first <= x->range.last; y++) {
            const uint32_t target[2] = {x->target, y->target};
            automaton_add_edge(compilation, character_overlap(x->range, y->range), target,
                               sizeof target);
        }
        compilation_spend(compilation, 1 + (size_t)(y - unpassed));
    }
}

const struct automaton *automaton_intersect(struct compilation *compilation,
                                            const struct automaton *a, const struct automaton *b)
{
    if (!a || !b)
        return NULL;
    if (a == &automaton_any || a == b)
        return b;
    if (b == &automaton_any)
        return a;
    uint32_t pair[2] = {0, 0};
    automaton_begin(compilation, pair, sizeof pair);
    while (automaton_next_state(compilation, pair)) {
        const struct automaton_state *x = &a->states[pair[0]], *y = &b->states[pair[1]];
        if (x->distance == 0 && y->distance == 0)
            automaton_accept(compilation);
        add_common_edges(compilation, x, y);
    }
    return automaton_end(compilation);
}

static int compare_numbers(const void *first, const void *second)
{
    const uint32_t *a = first, *b = second;
    return (*a > *b) - (*a < *b);
}

/* Adds an edge to the set of these edges' targets. A set's key is its size and then its members,
 * so that the empty set has one too. */
static void add_subset_edge(struct compilation *compilation, struct character_range range,
                            const struct automaton_edge *edges, size_t count, uint32_t *key)
{
    compilation_spend(compilation, STEPS_PER_EDGE * count);
    for (size_t i = 0; i < count; i++)
        key[1 + i] = edges[i].target;
    qsort(key + 1, count, sizeof *key, compare_numbers);
    key[0] = 0;
    for (size_t i = 1; i <= count; i++)
        if (key[0] == 0 || key[i] != key[key[0]])
            key[++key[0]] = key[i];
    automaton_add_edge(compilation, range, key, (1 + key[0]) * sizeof *key);
}

/* Sweeps over all characters. The edges that hold the current one are kept at the array's front. */
static void add_subset_edges(struct compilation *compilation, struct automaton_edge *edges,
                             size_t count, uint32_t *key)
{
    qsort(edges, count, sizeof *edges, compare_edges);
    size_t active = 0, next = 0;
    for (uint32_t first = 0; first <= CHARACTER_LAST;) {
        while (next < count && edges[next].range.first == first)
            edges[active++] = edges[next++];
        uint32_t last = next < count ? edges[next].range.first - 1 : CHARACTER_LAST;
        for (size_t i = 0; i < active; i++)
            if (edges[i].range.last < last)
                last = edges[i].range.last;
        add_subset_edge(compilation, (struct character_range){first, last}, edges, active, key);
        for (size_t i = active; i-- > 0;)
            if (edges[i].range.last == last)
                edges[i] = edges[--active];
        first = last + 1;
    }
}

static const struct automaton *construct_subsets(struct compilation *compilation,
                                                 const struct automaton *source, bool inverts)
{
    uint32_t *key = compilation_allocate(compilation, source->edge_count + 2, sizeof *key);
    struct automaton_edge *edges =
        compilation_allocate(compilation, source->edge_count, sizeof *edges);
    key[0] = 1;
    automaton_begin(compilation, key, 2 * sizeof *key);
    for (size_t done = 0; automaton_next_state(compilation, key); done++) {
        if (done > source->state_count + SUBSETS_MAX)
            compilation_refuse(compilation, "the pattern is too ambiguous to be %s",
                               inverts ? "negated" : "counted");
        bool accepts = false;
        size_t count = 0;
        for (size_t i = 1; i <= key[0]; i++) {
            const struct automaton_state *state = &source->states[key[i]];
            accepts |= state->distance == 0;
            memcpy(edges + count, state->edges, state->edge_count * sizeof *edges);
            count += state->edge_count;
        }
        if (accepts != inverts)
            automaton_accept(compilation);
        add_subset_edges(compilation, edges, count, key);
    }
    return automaton_end(compilation);
}

const struct automaton *automaton_complement(struct compilation *compilation,
                                             const struct automaton *automaton)
{
    return automaton ? construct_subsets(compilation, automaton, true) : &automaton_any;
}

const struct automaton *automaton_determinize(struct compilation *compilation,
                                              const struct automaton *automaton)
{
    return automaton ? construct_subsets(compilation, automaton, false) : NULL;
}
