/* Byte-pair encoding of one word. Starting from its bytes, the pair of neighbours that comes first
 * in the model's list of merges is joined, again and again; on a tie, the leftmost pair. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/text/vocabulary.h"

struct bpe {
    const struct vocabulary *vocabulary;
    bool whole_words;      /* a word that is itself a token skips the merges */
    int32_t byte_ids[256]; /* TOKEN_NONE for a byte that the model lacks */
    struct merge *slots;   /* a hash table by pair of ids */
    size_t slot_count;
};

/* Memory that one thread reuses from word to word. Zeroed, it is ready. */
struct bpe_scratch {
    struct symbol *symbols;
    uint64_t *queue;
    size_t symbol_capacity, queue_capacity, queue_count;
    struct buffer spelling;
};

/* Fills a zeroed `bpe`, which is to be freed even if this fails. */
bool bpe_load(struct bpe *bpe, const struct metadata *metadata, const struct vocabulary *vocabulary,
              bool whole_words, struct error *error);
void bpe_free(struct bpe *bpe);

/* Appends the word's tokens, never a control token, in O(n log n) time. Bytes that have no token
 * are dropped, as the models' own tokenizers drop them. */
bool bpe_encode(const struct bpe *bpe, struct bpe_scratch *scratch, struct span word,
                struct tokens *tokens, struct error *error);
void bpe_scratch_free(struct bpe_scratch *scratch);
