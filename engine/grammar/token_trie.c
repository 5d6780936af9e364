/* Inside a string nearly every token is allowed, and trying them all would be slow. So the
 * vocabulary is divided into slices that can be allowed or refused whole, each with its own trie
 * and a precomputed mask. */
#include "engine/grammar/token_trie.h"

#include <stdlib.h>

#include "engine/grammar/matcher_state.h"

enum slice_kind {
    SLICE_SHORT, /* plain characters, by how many */
    SLICE_MEDIUM,
    SLICE_LONG,
    SLICE_APOSTROPHE, /* plain characters, including an apostrophe */
    SLICE_CONTROL,    /* a byte below 32, and no double quote before it */
    SLICE_OTHER,
    SLICES,
};

enum { SHORT_MAX = 10, MEDIUM_MAX = 30 };

/* Nodes lie in depth-first order. Tokens with the same piece end in sibling nodes. */
struct trie_node {
    int32_t token;  /* or TOKEN_NONE */
    uint32_t after; /* the first node that is not below this one */
    uint32_t depth : 24, byte : 8;
};

enum { PIECE_SIZE_MAX = 1 << 24 };

struct trie_slice {
    struct trie_node *nodes;
    size_t node_count;
    size_t longest; /* in plain characters */
    uint64_t *mask;
};

struct token_trie {
    struct trie_slice slices[SLICES];
    size_t mask_words;
    size_t longest_piece;
};

struct sorted_piece {
    uint64_t rank; /* its slice and first seven bytes, which settle most comparisons */
    struct span text;
    int32_t token;
};

enum { RANK_BYTES = 7 };

static int compare_pieces(const void *first, const void *second)
{
    const struct sorted_piece *a = first, *b = second;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    int order = span_compare(a->text, b->text);
    return order != 0 ? order : b->token - a->token;
}

static size_t slice_of(const struct sorted_piece *piece)
{
    return (size_t)(piece->rank >> 8 * RANK_BYTES);
}

static enum slice_kind choose_slice(struct span text, size_t length)
{
    if (length > 0 && memchr(text.data, '\'', text.size))
        return SLICE_APOSTROPHE;
    if (length > 0)
        return length <= SHORT_MAX ? SLICE_SHORT : length <= MEDIUM_MAX ? SLICE_MEDIUM : SLICE_LONG;
    for (size_t i = 0; i < text.size && text.data[i] != '"'; i++)
        if ((unsigned char)text.data[i] < ' ')
            return SLICE_CONTROL;
    return SLICE_OTHER;
}

/* Puts the token in its slice's mask. */
static struct sorted_piece classify(struct token_trie *trie, int32_t token, struct span text)
{
    size_t length = plain_length(text);
    enum slice_kind index = choose_slice(text, length);
    struct trie_slice *slice = &trie->slices[index];
    slice->mask[token / 64] |= 1ULL << token % 64;
    slice->longest = size_max(slice->longest, length);
    trie->longest_piece = size_max(trie->longest_piece, text.size);

    struct sorted_piece piece = {index, text, token};
    for (size_t i = 0; i < RANK_BYTES; i++)
        piece.rank = piece.rank << 8 | (i < text.size ? (unsigned char)text.data[i] : 0);
    return piece;
}

/* How many nodes the piece shares with the one before it. It keeps at least one of its own. */
static size_t shared_depth(const struct sorted_piece *pieces, size_t index)
{
    if (index == 0)
        return 0;
    struct span text = pieces[index].text, earlier = pieces[index - 1].text;
    size_t depth = 0;
    while (depth < size_min(text.size - 1, earlier.size) && text.data[depth] == earlier.data[depth])
        depth++;
    return depth;
}

static bool build_slice(struct trie_slice *slice, const struct sorted_piece *pieces, size_t count)
{
    size_t node_count = 0;
    for (size_t i = 0; i < count; i++)
        node_count += pieces[i].text.size - shared_depth(pieces, i);
    struct trie_node *nodes =
        node_count < UINT32_MAX ? calloc(node_count + 1, sizeof *nodes) : NULL;
    if (!nodes)
        return false;
    slice->nodes = nodes;
    for (size_t i = 0; i < count; i++) {
        struct span text = pieces[i].text;
        for (size_t depth = shared_depth(pieces, i); depth < text.size; depth++)
            nodes[slice->node_count++] = (struct trie_node){
                .token = depth + 1 == text.size ? pieces[i].token : TOKEN_NONE,
                .depth = (uint32_t)depth,
                .byte = (unsigned char)text.data[depth],
            };
    }
    for (size_t i = node_count; i-- > 0;) {
        nodes[i].after = (uint32_t)i + 1;
        while (nodes[nodes[i].after].depth > nodes[i].depth)
            nodes[i].after = nodes[nodes[i].after].after;
    }
    return true;
}

static bool build(struct token_trie *trie, const struct tokenizer *tokenizer,
                  struct sorted_piece *pieces)
{
    trie->mask_words = size_divide_up(tokenizer_size(tokenizer), 64);
    for (size_t i = 0; i < SLICES; i++)
        if (!(trie->slices[i].mask = calloc(trie->mask_words, sizeof(uint64_t))))
            return false;
    size_t count = 0;
    for (int32_t token = 0; (size_t)token < tokenizer_size(tokenizer); token++) {
        struct span text = tokenizer_piece(tokenizer, token);
        if (text.size > 0 && text.size <= PIECE_SIZE_MAX && !tokenizer_ends_turn(tokenizer, token))
            pieces[count++] = classify(trie, token, text);
    }
    qsort(pieces, count, sizeof *pieces, compare_pieces);
    for (size_t i = 0, first = 0, end = 0; i < SLICES; i++, first = end) {
        while (end < count && slice_of(&pieces[end]) == i)
            end++;
        if (!build_slice(&trie->slices[i], pieces + first, end - first))
            return false;
    }
    return true;
}

struct token_trie *token_trie_create(const struct tokenizer *tokenizer, struct error *error)
{
    struct token_trie *trie = calloc(1, sizeof *trie);
    struct sorted_piece *pieces = calloc(tokenizer_size(tokenizer), sizeof *pieces);
    bool is_built = trie && pieces && build(trie, tokenizer, pieces);
    free(pieces);
    if (is_built)
        return trie;
    token_trie_destroy(trie);
    return FAIL_NULL_MEMORY(error);
}

void token_trie_destroy(struct token_trie *trie)
{
    for (size_t i = 0; trie && i < SLICES; i++) {
        free(trie->slices[i].nodes);
        free(trie->slices[i].mask);
    }
    free(trie);
}

size_t token_trie_mask_words(const struct token_trie *trie)
{
    return trie->mask_words;
}

/* Whether a byte may follow the first `depth` that were last taken. */
typedef bool byte_test(void *context, size_t depth, unsigned char byte);

/* Inlined, so that each caller's `test` is too. */
#define WALK static inline __attribute__((always_inline))

WALK void walk_slice(struct trie_slice slice, byte_test *test, void *context, uint64_t *mask)
{
    for (size_t i = 0; i < slice.node_count;) {
        const struct trie_node node = slice.nodes[i];
        if (!test(context, node.depth, node.byte)) {
            i = node.after;
            continue;
        }
        /* Branchless, since the branch would be unpredictable. */
        uint64_t has_token = node.token != TOKEN_NONE;
        uint32_t token = (uint32_t)node.token * (uint32_t)has_token;
        mask[token / 64] |= has_token << token % 64;
        i++;
    }
}

WALK void set_plain_tokens(const struct token_trie *trie, struct string_hints hints,
                           byte_test *test, void *context, uint64_t *mask)
{
    size_t words = trie->mask_words;
    memset(mask, 0, words * sizeof *mask);
    for (enum slice_kind kind = 0; kind <= SLICE_APOSTROPHE; kind++) {
        const struct trie_slice slice = trie->slices[kind];
        if (slice.longest > hints.plain_run ||
            (kind == SLICE_APOSTROPHE && !hints.takes_apostrophe)) {
            walk_slice(slice, test, context, mask);
            continue;
        }
        for (size_t i = 0; i < words; i++)
            mask[i] |= slice.mask[i];
    }
}

WALK void add_other_tokens(const struct token_trie *trie, struct string_hints hints,
                           byte_test *test, void *context, uint64_t *mask)
{
    if (!hints.refuses_controls)
        walk_slice(trie->slices[SLICE_CONTROL], test, context, mask);
    walk_slice(trie->slices[SLICE_OTHER], test, context, mask);
}

static bool try_in_matcher(void *context, size_t depth, unsigned char byte)
{
    struct matcher *matcher = context;
    return matcher_try(matcher, matcher->size + depth, byte);
}

/* Plain tokens stay within a string, which looks back at the text only if it may repeat another. */
static bool state_decides_plain_tokens(struct branches set)
{
    for (size_t i = 0; i < set.count; i++)
        if (set.items[i].phase != PHASE_DONE &&
            (!branch_is_between_characters(&set.items[i]) || set.items[i].seen != 0))
            return false;
    return true;
}

bool token_trie_mask(const struct token_trie *trie, struct matcher *matcher, uint64_t *mask,
                     struct error *error)
{
    if (!matcher_reserve(matcher, matcher->size + trie->longest_piece))
        return matcher_check(matcher, error);
    struct string_hints hints = matcher_hints(matcher);
    struct buffer *kept = &matcher->plain_mask;
    size_t size = trie->mask_words * sizeof *mask;
    if (matcher->plain_mask_state == matcher->states[matcher->size] && kept->size == size) {
        memcpy(mask, kept->data, size);
    } else {
        set_plain_tokens(trie, hints, try_in_matcher, matcher, mask);
        if (state_decides_plain_tokens(matcher_branches(matcher))) {
            buffer_truncate(kept, 0);
            buffer_append(kept, mask, size);
            matcher->plain_mask_state = matcher->states[matcher->size];
        }
    }
    add_other_tokens(trie, hints, try_in_matcher, matcher, mask);
    return matcher_check(matcher, error);
}

struct acceptor_walk {
    const struct byte_acceptor *acceptor;
    size_t depth;
};

static void return_to(struct acceptor_walk *walk, size_t depth)
{
    if (walk->depth > depth)
        walk->acceptor->pop(walk->acceptor->context, walk->depth - depth);
    walk->depth = depth;
}

static bool try_in_acceptor(void *context, size_t depth, unsigned char byte)
{
    struct acceptor_walk *walk = context;
    return_to(walk, depth);
    bool is_taken = walk->acceptor->push(walk->acceptor->context, byte);
    walk->depth += is_taken;
    return is_taken;
}

void token_trie_mask_through(const struct token_trie *trie, const struct byte_acceptor *acceptor,
                             uint64_t *mask)
{
    struct acceptor_walk walk = {.acceptor = acceptor};
    set_plain_tokens(trie, acceptor->hints, try_in_acceptor, &walk, mask);
    add_other_tokens(trie, acceptor->hints, try_in_acceptor, &walk, mask);
    return_to(&walk, 0);
}

struct token_match {
    int32_t token;
    size_t size; /* zero if there is none */
};

static struct token_match longest_match(const struct token_trie *trie, struct span text)
{
    struct token_match best = {0};
    for (const struct trie_slice *slice = trie->slices; slice < trie->slices + SLICES; slice++) {
        for (size_t i = 0; i < slice->node_count;) {
            const struct trie_node node = slice->nodes[i];
            if (node.depth >= text.size || node.byte != (unsigned char)text.data[node.depth]) {
                i = node.after;
                continue;
            }
            if (node.token != TOKEN_NONE && node.depth >= best.size)
                best = (struct token_match){node.token, node.depth + 1U};
            i++;
        }
    }
    return best;
}

size_t token_trie_encode(const struct token_trie *trie, struct span text, int32_t *ids,
                         size_t capacity)
{
    size_t count = 0;
    while (count < capacity) {
        struct token_match match = longest_match(trie, text);
        size_t end = match.size;
        if (end > 1 && text.data[end - 1] == ' ' &&
            longest_match(trie, (struct span){text.data + end - 1, text.size - end + 1}).size > 1)
            match = longest_match(trie, (struct span){text.data, end - 1});
        if (match.size == 0)
            break;
        ids[count++] = match.token;
        text = (struct span){text.data + match.size, text.size - match.size};
    }
    return count;
}
