#include "tests/support/small_vocabulary.h"

#include <assert.h>
#include <stdio.h>

#include "engine/tokenizer/byte_alphabet.h"

static void set_tokens(struct metadata *metadata, const char *first, const char *second)
{
    static const char *const named[SMALL_TOKEN_COUNT] = {
        [SMALL_BC] = "bc", "ab",         "aa",  "aaaa", "Ġa", "12", "xyz", "<s>", "<e>",
        "<|user|>",        "<|im_end|>", "<é>", "<é>!",
    };
    struct buffer bytes[SMALL_BC] = {0};
    struct span spellings[SMALL_TOKEN_COUNT];
    int32_t kinds[SMALL_TOKEN_COUNT];
    for (size_t id = 0; id < SMALL_TOKEN_COUNT; id++) {
        char byte = (char)id;
        if (id < SMALL_BC)
            byte_alphabet_spell(&bytes[id], (struct span){&byte, 1});
        spellings[id] = id < SMALL_BC ? buffer_span(&bytes[id]) : span_of(named[id]);
        kinds[id] = TOKEN_NORMAL;
    }
    kinds[SMALL_BOS] = kinds[SMALL_EOS] = kinds[SMALL_USER] = TOKEN_CONTROL;
    kinds[SMALL_NOTE] = kinds[SMALL_LONG] = first ? TOKEN_CONTROL : TOKEN_USER_DEFINED;
    if (first) {
        spellings[SMALL_NOTE] = span_of(first);
        spellings[SMALL_LONG] = span_of(second);
    }
    metadata_set_texts(metadata, "tokenizer.ggml.tokens", spellings, SMALL_TOKEN_COUNT);
    metadata_set_i32s(metadata, "tokenizer.ggml.token_type", kinds, SMALL_TOKEN_COUNT);
    for (size_t id = 0; id < SMALL_BC; id++)
        buffer_free(&bytes[id]);
}

struct metadata small_vocabulary(const char *pretokenizer)
{
    return small_vocabulary_with(pretokenizer, NULL, NULL);
}

struct metadata small_vocabulary_with(const char *pretokenizer, const char *first,
                                      const char *second)
{
    const struct span merges[] = {span_of("b c"),   span_of("a b"), span_of("a a"),
                                  span_of("aa aa"), span_of("Ġ a"), span_of("1 2")};
    struct metadata metadata = {0};
    set_tokens(&metadata, first, second);
    metadata_set_texts(&metadata, "tokenizer.ggml.merges", merges, COUNT_OF(merges));
    metadata_set_text(&metadata, "tokenizer.ggml.model", span_of("gpt2"));
    metadata_set_text(&metadata, "tokenizer.ggml.pre", span_of(pretokenizer));
    metadata_set_u32(&metadata, "tokenizer.ggml.bos_token_id", SMALL_BOS);
    metadata_set_u32(&metadata, "tokenizer.ggml.eos_token_id", SMALL_EOS);
    return metadata;
}

struct metadata small_sentencepiece(const struct small_piece *pieces, size_t count, uint32_t bos,
                                    uint32_t eos)
{
    enum { BYTES = 256, PIECES_MAX = 300 };
    char bytes[BYTES][8];
    struct span spellings[PIECES_MAX];
    int32_t kinds[PIECES_MAX];
    float scores[PIECES_MAX];
    assert(count <= PIECES_MAX);
    for (unsigned id = 0; id < count; id++) {
        if (id < BYTES)
            snprintf(bytes[id], sizeof *bytes, "<0x%02X>", id);
        spellings[id] = span_of(id < BYTES ? bytes[id] : pieces[id].spelling);
        kinds[id] = id < BYTES ? TOKEN_BYTE : (int32_t)pieces[id].kind;
        scores[id] = pieces[id].score;
    }
    struct metadata metadata = {0};
    metadata_set_text(&metadata, "tokenizer.ggml.model", span_of("llama"));
    metadata_set_texts(&metadata, "tokenizer.ggml.tokens", spellings, count);
    metadata_set_i32s(&metadata, "tokenizer.ggml.token_type", kinds, count);
    metadata_set_stored(&metadata, "tokenizer.ggml.scores", VALUE_F32, true, count,
                        (struct span){(const char *)scores, count * sizeof *scores});
    metadata_set_u32(&metadata, "tokenizer.ggml.bos_token_id", bos);
    metadata_set_u32(&metadata, "tokenizer.ggml.eos_token_id", eos);
    return metadata;
}

int32_t small_vocabulary_add(struct metadata *metadata, const char *spelling, enum token_kind kind)
{
    struct metadata_entry *spellings = metadata_find(metadata, "tokenizer.ggml.tokens");
    struct metadata_entry *kinds = metadata_find(metadata, "tokenizer.ggml.token_type");
    value_append_text(&spellings->items, span_of(spelling));
    buffer_append(&kinds->items, &(int32_t){kind}, sizeof(int32_t));
    kinds->count++;
    return (int32_t)spellings->count++;
}
