#include "engine/text/tokenizer.h"

#include <stdlib.h>

#include "engine/text/bpe.h"
#include "engine/text/byte_alphabet.h"
#include "engine/text/pretokenizer.h"
#include "engine/text/specials.h"

struct tokenizer {
    struct vocabulary vocabulary;
    struct specials specials;
    struct pretokenizer *pretokenizer;
    struct bpe bpe;
    bool adds_bos;
    char *pieces;          /* what every token prints, end to end */
    size_t *piece_offsets; /* one more than there are tokens */
};

/* One call's state. */
struct encoder {
    const struct tokenizer *tokenizer;
    struct bpe_scratch scratch;
    struct tokens *tokens;
};

static bool load_pretokenizer(struct tokenizer *tokenizer, const struct metadata *metadata,
                              struct error *error)
{
    struct span model = {0}, name = {0};
    if (!metadata_get_text(metadata, "tokenizer.ggml.model", &model, error) ||
        !metadata_get_text(metadata, "tokenizer.ggml.pre", &name, error))
        return false;
    if (model.size == 0)
        return FAIL(error, "the model has no tokenizer (tokenizer.ggml.model)");
    if (!span_equals(model, "gpt2"))
        return FAIL(error, "the tokenizer '%.*s'%s is not supported; vitro reads byte-level BPE",
                    SPAN_ARGUMENTS(model), span_equals(model, "llama") ? " (SentencePiece)" : "");
    if (name.size == 0)
        return FAIL(error, "the model does not name its pre-tokenizer (tokenizer.ggml.pre), so it "
                           "would misread text; get a newer conversion");
    tokenizer->pretokenizer = pretokenizer_create(name, error);
    return tokenizer->pretokenizer != NULL;
}

static bool load_adds_bos(struct tokenizer *tokenizer, const struct metadata *metadata,
                          struct error *error)
{
    bool has_bos = tokenizer->vocabulary.bos != TOKEN_NONE;
    tokenizer->adds_bos = has_bos && pretokenizer_has(tokenizer->pretokenizer, TRAIT_ADDS_BOS);
    if (!metadata_get_bool(metadata, "tokenizer.ggml.add_bos_token", &tokenizer->adds_bos, error))
        return false;
    if (tokenizer->adds_bos && !has_bos)
        return FAIL(error, "the model asks for a BOS token but names none "
                           "(tokenizer.ggml.bos_token_id)");
    return true;
}

static bool decode_pieces(struct tokenizer *tokenizer, struct error *error)
{
    const struct vocabulary *vocabulary = &tokenizer->vocabulary;
    size_t room = 1;
    for (size_t i = 0; i < vocabulary->count; i++)
        room += vocabulary->tokens[i].spelling.size;
    tokenizer->pieces = malloc(room);
    tokenizer->piece_offsets = calloc(vocabulary->count + 1, sizeof *tokenizer->piece_offsets);
    if (!tokenizer->pieces || !tokenizer->piece_offsets)
        return FAIL_MEMORY(error);

    size_t size = 0;
    for (size_t i = 0; i < vocabulary->count; i++) {
        const struct token *token = &vocabulary->tokens[i];
        if (token->kind == TOKEN_USER_DEFINED) {
            memcpy(tokenizer->pieces + size, token->spelling.data, token->spelling.size);
            size += token->spelling.size;
        } else if (token->kind == TOKEN_NORMAL || token->kind == TOKEN_BYTE) {
            size += byte_alphabet_read(token->spelling, tokenizer->pieces + size);
        }
        tokenizer->piece_offsets[i + 1] = size;
    }
    return true;
}

static bool load(struct tokenizer *tokenizer, const struct metadata *metadata, struct error *error)
{
    return load_pretokenizer(tokenizer, metadata, error) &&
           vocabulary_load(&tokenizer->vocabulary, metadata, error) &&
           load_adds_bos(tokenizer, metadata, error) &&
           specials_index(&tokenizer->specials, &tokenizer->vocabulary, error) &&
           bpe_load(&tokenizer->bpe, metadata, &tokenizer->vocabulary,
                    pretokenizer_has(tokenizer->pretokenizer, TRAIT_WHOLE_WORDS), error) &&
           decode_pieces(tokenizer, error);
}

struct tokenizer *tokenizer_create(const struct metadata *metadata, struct error *error)
{
    struct tokenizer *tokenizer = calloc(1, sizeof *tokenizer);
    if (tokenizer ? load(tokenizer, metadata, error) : FAIL_MEMORY(error))
        return tokenizer;
    tokenizer_destroy(tokenizer);
    return NULL;
}

void tokenizer_destroy(struct tokenizer *tokenizer)
{
    if (!tokenizer)
        return;
    free(tokenizer->pieces);
    free(tokenizer->piece_offsets);
    bpe_free(&tokenizer->bpe);
    pretokenizer_destroy(tokenizer->pretokenizer);
    specials_free(&tokenizer->specials);
    vocabulary_free(&tokenizer->vocabulary);
    free(tokenizer);
}

size_t tokenizer_size(const struct tokenizer *tokenizer)
{
    return tokenizer->vocabulary.count;
}

const struct vocabulary *tokenizer_vocabulary(const struct tokenizer *tokenizer)
{
    return &tokenizer->vocabulary;
}

int32_t tokenizer_added_bos(const struct tokenizer *tokenizer)
{
    return tokenizer->adds_bos ? tokenizer->vocabulary.bos : TOKEN_NONE;
}

static bool encode_word(void *context, struct span word, struct error *error)
{
    struct encoder *encoder = context;
    return bpe_encode(&encoder->tokenizer->bpe, &encoder->scratch, word, encoder->tokens, error);
}

static bool encode_plain(struct encoder *encoder, struct span text, struct error *error)
{
    return text.size == 0 || pretokenizer_split(encoder->tokenizer->pretokenizer, text,
                                                (struct word_sink){encode_word, encoder}, error);
}

/* Bytes before `trusted_end` are trusted, and so are those that `trusted`, if given, flags. */
static bool encode(const struct tokenizer *tokenizer, struct span text, size_t trusted_end,
                   const bool *trusted, struct tokens *tokens, struct error *error)
{
    struct encoder encoder = {.tokenizer = tokenizer, .tokens = tokens};
    size_t done = 0;
    bool ok = true;
    for (size_t at = 0; ok && at < text.size;) {
        trusted_end = size_max(trusted_end, at);
        while (trusted && trusted_end < text.size && trusted[trusted_end])
            trusted_end++;
        const struct token *special = specials_match(
            &tokenizer->specials, (struct span){text.data + at, text.size - at}, trusted_end - at);
        if (!special) {
            at++;
            continue;
        }
        ok = encode_plain(&encoder, (struct span){text.data + done, at - done}, error) &&
             tokens_append(tokens, (int32_t)(special - tokenizer->vocabulary.tokens), error);
        done = at += special->spelling.size;
    }
    if (ok && done < text.size)
        ok = encode_plain(&encoder, (struct span){text.data + done, text.size - done}, error);
    bpe_scratch_free(&encoder.scratch);
    return ok;
}

bool tokenizer_encode(const struct tokenizer *tokenizer, struct span text, bool parse_control,
                      struct tokens *tokens, struct error *error)
{
    return encode(tokenizer, text, parse_control ? text.size : 0, NULL, tokens, error);
}

bool tokenizer_encode_mixed(const struct tokenizer *tokenizer, struct span text,
                            const bool *trusted, struct tokens *tokens, struct error *error)
{
    return encode(tokenizer, text, 0, trusted, tokens, error);
}

static bool is_token(const struct tokenizer *tokenizer, int32_t id)
{
    return id >= 0 && (size_t)id < tokenizer->vocabulary.count;
}

struct span tokenizer_piece(const struct tokenizer *tokenizer, int32_t id)
{
    if (!is_token(tokenizer, id))
        return span_of("");
    const size_t *offset = &tokenizer->piece_offsets[id];
    return (struct span){tokenizer->pieces + offset[0], offset[1] - offset[0]};
}

bool tokenizer_ends_turn(const struct tokenizer *tokenizer, int32_t id)
{
    return is_token(tokenizer, id) && tokenizer->vocabulary.tokens[id].ends_turn;
}
