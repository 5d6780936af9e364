#include "engine/text/bpe.h"

#include <stdlib.h>

#include "engine/text/byte_alphabet.h"

enum {
    MERGE_COUNT_MAX = 1 << 24,
    NO_SYMBOL = -1,
};

struct merge {
    int32_t left, right, joined;
    uint32_t rank; /* the place in the list, from 1; 0 marks a free slot */
};

/* A token of the word being merged, in a doubly linked list. */
struct symbol {
    int32_t id; /* TOKEN_NONE once it has been joined to its left neighbour */
    int32_t previous, next;
};

/* The slot that holds the pair, or the free one where it belongs. */
static struct merge *find_merge(const struct bpe *bpe, int32_t left, int32_t right)
{
    uint64_t pair = (uint64_t)left << 22 ^ (uint64_t)right;
    for (size_t index = (size_t)(pair * 0x9E3779B97F4A7C15U >> 38);; index++) {
        struct merge *merge = &bpe->slots[index & (bpe->slot_count - 1)];
        if (merge->rank == 0 || (merge->left == left && merge->right == right))
            return merge;
    }
}

/* The token that plain bytes may become, or TOKEN_NONE. */
static int32_t find_bytes(const struct bpe *bpe, struct span bytes, struct buffer *spelling)
{
    buffer_truncate(spelling, 0);
    byte_alphabet_spell(spelling, bytes);
    int32_t id = vocabulary_find(bpe->vocabulary, buffer_span(spelling));
    return id == TOKEN_NONE || token_is_control(&bpe->vocabulary->tokens[id]) ? TOKEN_NONE : id;
}

/* `text` is "LEFT RIGHT". */
static bool add_merge(struct bpe *bpe, struct span text, uint32_t rank, struct buffer *joined,
                      struct error *error)
{
    const char *space = text.size > 0 ? memchr(text.data, ' ', text.size) : NULL;
    if (!space)
        return FAIL(error, "merge %u of the tokenizer, '%.*s', is not a pair", rank,
                    SPAN_ARGUMENTS(text));
    struct span left = {text.data, (size_t)(space - text.data)};
    struct span right = {space + 1, text.size - left.size - 1};
    buffer_truncate(joined, 0);
    buffer_append(joined, left.data, left.size);
    buffer_append(joined, right.data, right.size);
    if (joined->failed)
        return FAIL_MEMORY(error);

    const struct vocabulary *vocabulary = bpe->vocabulary;
    struct merge merge = {vocabulary_find(vocabulary, left), vocabulary_find(vocabulary, right),
                          vocabulary_find(vocabulary, buffer_span(joined)), rank};
    if (merge.left == TOKEN_NONE || merge.right == TOKEN_NONE || merge.joined == TOKEN_NONE)
        return FAIL(error, "merge %u of the tokenizer, '%.*s', needs a token that the model lacks",
                    rank, SPAN_ARGUMENTS(text));
    struct merge *slot = find_merge(bpe, merge.left, merge.right);
    if (slot->rank == 0 && !token_is_control(&vocabulary->tokens[merge.joined]))
        *slot = merge;
    return true;
}

static bool allocate_slots(struct bpe *bpe, size_t count, struct error *error)
{
    if (count > MERGE_COUNT_MAX)
        return FAIL(error, "the tokenizer has %zu merges; the limit is %d", count, MERGE_COUNT_MAX);
    bpe->slot_count = 1;
    while (bpe->slot_count <= count + count / 2)
        bpe->slot_count *= 2;
    bpe->slots = calloc(bpe->slot_count, sizeof *bpe->slots);
    return bpe->slots || FAIL_MEMORY(error);
}

bool bpe_load(struct bpe *bpe, const struct metadata *metadata, const struct vocabulary *vocabulary,
              bool whole_words, struct error *error)
{
    static const char key[] = "tokenizer.ggml.merges";
    if (!metadata_has(metadata, key))
        return FAIL(error, "the tokenizer has no merges (%s); convert the model again", key);
    bpe->vocabulary = vocabulary;
    bpe->whole_words = whole_words;

    struct buffer spelling = {0};
    for (size_t i = 0; i < COUNT_OF(bpe->byte_ids); i++) {
        char byte = (char)i;
        bpe->byte_ids[i] = find_bytes(bpe, (struct span){&byte, 1}, &spelling);
    }
    struct span *merges = NULL;
    size_t count = 0;
    bool ok = (!spelling.failed || FAIL_MEMORY(error)) &&
              metadata_get_texts(metadata, key, &merges, &count, error) &&
              allocate_slots(bpe, count, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_merge(bpe, merges[i], (uint32_t)i + 1, &spelling, error);
    free(merges);
    buffer_free(&spelling);
    return ok;
}

void bpe_free(struct bpe *bpe)
{
    free(bpe->slots);
    *bpe = (struct bpe){0};
}

/* The queue is a binary min-heap. An entry has a merge's rank in its high half and the left
 * symbol's index in its low half, which is the order in which merges apply. */
static void queue_push(struct bpe_scratch *scratch, uint64_t entry)
{
    size_t index = scratch->queue_count++;
    for (; index > 0 && scratch->queue[(index - 1) / 2] > entry; index = (index - 1) / 2)
        scratch->queue[index] = scratch->queue[(index - 1) / 2];
    scratch->queue[index] = entry;
}

static uint64_t queue_pop(struct bpe_scratch *scratch)
{
    uint64_t *queue = scratch->queue;
    size_t count = --scratch->queue_count;
    uint64_t first = queue[0], last = queue[count];
    size_t index = 0;
    for (size_t child = 1; child < count; child = 2 * index + 1) {
        child += child + 1 < count && queue[child + 1] < queue[child];
        if (queue[child] >= last)
            break;
        queue[index] = queue[child];
        index = child;
    }
    queue[index] = last;
    return first;
}

/* The merge of a symbol with its right neighbour, or null. */
static const struct merge *merge_at(const struct bpe *bpe, const struct symbol *symbols,
                                    int32_t index)
{
    if (index == NO_SYMBOL || symbols[index].id == TOKEN_NONE || symbols[index].next == NO_SYMBOL)
        return NULL;
    const struct merge *merge = find_merge(bpe, symbols[index].id, symbols[symbols[index].next].id);
    return merge->rank > 0 ? merge : NULL;
}

static void offer_merge(const struct bpe *bpe, struct bpe_scratch *scratch, int32_t index)
{
    const struct merge *merge = merge_at(bpe, scratch->symbols, index);
    if (merge)
        queue_push(scratch, (uint64_t)merge->rank << 32 | (uint32_t)index);
}

static void merge_symbols(const struct bpe *bpe, struct bpe_scratch *scratch, int32_t count)
{
    struct symbol *symbols = scratch->symbols;
    for (int32_t i = 0; i < count; i++)
        offer_merge(bpe, scratch, i);
    while (scratch->queue_count > 0) {
        uint64_t entry = queue_pop(scratch);
        int32_t index = (int32_t)(entry & UINT32_MAX);
        const struct merge *merge = merge_at(bpe, symbols, index);
        if (!merge || merge->rank != entry >> 32)
            continue; /* an earlier merge took one of the two */
        struct symbol *left = &symbols[index], *right = &symbols[left->next];
        left->id = merge->joined;
        left->next = right->next;
        right->id = TOKEN_NONE;
        if (left->next != NO_SYMBOL)
            symbols[left->next].previous = index;
        offer_merge(bpe, scratch, left->previous);
        offer_merge(bpe, scratch, index);
    }
}

static bool reserve(struct bpe_scratch *scratch, size_t size, struct error *error)
{
    if (size > INT32_MAX)
        return FAIL(error, "the text holds a word of %zu bytes, which is too long", size);
    struct symbol *symbols =
        array_reserve(scratch->symbols, &scratch->symbol_capacity, size, sizeof *symbols);
    if (!symbols)
        return FAIL_MEMORY(error);
    scratch->symbols = symbols;
    /* The queue starts with an entry a byte at most, and each merge takes one and adds two. */
    uint64_t *queue =
        array_reserve(scratch->queue, &scratch->queue_capacity, 2 * size, sizeof *queue);
    if (!queue)
        return FAIL_MEMORY(error);
    scratch->queue = queue;
    return true;
}

bool bpe_encode(const struct bpe *bpe, struct bpe_scratch *scratch, struct span word,
                struct tokens *tokens, struct error *error)
{
    if (bpe->whole_words) {
        int32_t id = find_bytes(bpe, word, &scratch->spelling);
        if (scratch->spelling.failed)
            return FAIL_MEMORY(error);
        if (id != TOKEN_NONE)
            return tokens_append(tokens, id, error);
    }
    if (!reserve(scratch, word.size, error))
        return false;
    struct symbol *symbols = scratch->symbols;
    int32_t count = 0;
    for (size_t i = 0; i < word.size; i++) {
        int32_t id = bpe->byte_ids[(unsigned char)word.data[i]];
        if (id != TOKEN_NONE) {
            symbols[count] = (struct symbol){id, count - 1, count + 1};
            count++;
        }
    }
    if (count == 0)
        return true;
    symbols[count - 1].next = NO_SYMBOL;
    merge_symbols(bpe, scratch, count);
    for (int32_t i = 0; i != NO_SYMBOL; i = symbols[i].next)
        if (!tokens_append(tokens, symbols[i].id, error))
            return false;
    return true;
}

void bpe_scratch_free(struct bpe_scratch *scratch)
{
    free(scratch->symbols);
    free(scratch->queue);
    buffer_free(&scratch->spelling);
    *scratch = (struct bpe_scratch){0};
}
