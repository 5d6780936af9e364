#include "engine/tokenizer/tokenizer.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "engine/gguf/side_file.h"
#include "engine/tokenizer/bpe.h"
#include "engine/tokenizer/byte_alphabet.h"
#include "engine/tokenizer/pretokenizer.h"
#include "engine/tokenizer/sentencepiece.h"

/* The special tokens, which are cut out of a text before the rest is tokenized. */
struct specials {
    const struct token **sorted; /* by spelling, so that a common prefix is a range */
    size_t count;
};

enum tokenizer_kind {
    KIND_BYTE_LEVEL,
    KIND_SENTENCEPIECE,
    KIND_GEMMA4, /* SentencePiece's spelling, with merges by rank, no space prefix and always BOS */
};

struct tokenizer {
    enum tokenizer_kind kind;
    struct vocabulary vocabulary;
    struct specials specials;
    struct pretokenizer *pretokenizer; /* null unless it is byte-level */
    struct sentencepiece sentencepiece;
    struct bpe bpe;
    bool adds_bos;
    char *pieces;          /* what every token prints, end to end */
    size_t *piece_offsets; /* one more than there are tokens */
};

/* One call's state. */
struct encoder {
    const struct tokenizer *tokenizer;
    struct span text;
    size_t trusted_end;   /* the bytes before it are trusted */
    const bool *trusted;  /* and so are those that this flags, if it is given */
    enum segment opening; /* what the text starts with */
    struct bpe_scratch scratch;
    struct tokens *tokens;
};

static int compare_tokens(const void *left, const void *right)
{
    const struct token *a = *(const struct token *const *)left;
    const struct token *b = *(const struct token *const *)right;
    int order =
        memcmp(a->spelling.data, b->spelling.data, size_min(a->spelling.size, b->spelling.size));
    if (order == 0)
        order = (a->spelling.size > b->spelling.size) - (a->spelling.size < b->spelling.size);
    return order != 0 ? order : (a > b) - (a < b);
}

static bool specials_index(struct specials *specials, const struct vocabulary *vocabulary,
                           struct error *error)
{
    specials->sorted = calloc(vocabulary->count, sizeof(const struct token *));
    if (!specials->sorted)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < vocabulary->count; i++)
        if (token_is_special(&vocabulary->tokens[i]))
            specials->sorted[specials->count++] = &vocabulary->tokens[i];
    qsort(specials->sorted, specials->count, sizeof(const struct token *), compare_tokens);
    return true;
}

/* Of tokens that share their first `depth` bytes, the first whose next byte is >= `byte`. */
static size_t lower_bound(const struct specials *specials, size_t begin, size_t end, size_t depth,
                          int byte)
{
    while (begin < end) {
        size_t middle = begin + (end - begin) / 2;
        struct span spelling = specials->sorted[middle]->spelling;
        if (spelling.size <= depth || (unsigned char)spelling.data[depth] < byte)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

/* The longest special token that `text` starts with, or null. A control token must lie within the
 * first `trusted_size` bytes. */
static const struct token *specials_match(const struct specials *specials, struct span text,
                                          size_t trusted_size)
{
    const struct token *longest = NULL;
    size_t begin = 0, end = specials->count;
    for (size_t depth = 0; depth < text.size; depth++) {
        int byte = (unsigned char)text.data[depth];
        begin = lower_bound(specials, begin, end, depth, byte);
        end = lower_bound(specials, begin, end, depth, byte + 1);
        if (begin == end)
            break;
        const struct token *token = specials->sorted[begin];
        if (token->spelling.size == depth + 1 && (depth < trusted_size || !token_is_control(token)))
            longest = token;
    }
    return longest;
}

static bool load_pretokenizer(struct tokenizer *tokenizer, struct span name, struct error *error)
{
    if (name.size == 0)
        return FAIL(error, "the model does not name its pre-tokenizer (tokenizer.ggml.pre), so it "
                           "would misread text; get a newer conversion");
    tokenizer->pretokenizer = pretokenizer_create(name, error);
    return tokenizer->pretokenizer != NULL;
}

static bool load_kind(struct tokenizer *tokenizer, const struct metadata *metadata,
                      struct error *error)
{
    struct span model = {0}, name = {0};
    if (!metadata_get_text(metadata, "tokenizer.ggml.model", &model, error) ||
        !metadata_get_text(metadata, "tokenizer.ggml.pre", &name, error))
        return false;
    if (model.size == 0)
        return side_file_refuse(metadata, error) &&
               FAIL(error, "the model has no tokenizer (tokenizer.ggml.model)");
    if (span_equals(model, "gpt2")) {
        tokenizer->kind = KIND_BYTE_LEVEL;
        return load_pretokenizer(tokenizer, name, error);
    }
    if (!span_equals(model, "llama") && !span_equals(model, "gemma4"))
        return FAIL(error,
                    "the tokenizer '%.*s' is not supported; vitro reads byte-level BPE (gpt2) and "
                    "SentencePiece (llama, gemma4)",
                    SPAN_ARGUMENTS(model));
    /* ollama's files have "gemma4" only as the pre-tokenizer. */
    bool is_gemma4 = span_equals(model, "gemma4") || span_equals(name, "gemma4");
    tokenizer->kind = is_gemma4 ? KIND_GEMMA4 : KIND_SENTENCEPIECE;
    return true;
}

static bool load_adds_bos(struct tokenizer *tokenizer, const struct metadata *metadata,
                          struct error *error)
{
    bool has_bos = tokenizer->vocabulary.bos != TOKEN_NONE;
    tokenizer->adds_bos = has_bos && (!tokenizer->pretokenizer ||
                                      pretokenizer_has(tokenizer->pretokenizer, TRAIT_ADDS_BOS));
    if (tokenizer->kind == KIND_GEMMA4)
        return true; /* its early files say false, and the model fails without one */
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
            char *piece = tokenizer->pieces + size;
            size += tokenizer->pretokenizer ? byte_alphabet_read(token->spelling, piece)
                                            : sentencepiece_read(token, piece);
        }
        tokenizer->piece_offsets[i + 1] = size;
    }
    return true;
}

static bool load_merging(struct tokenizer *tokenizer, const struct metadata *metadata,
                         struct error *error)
{
    struct vocabulary *vocabulary = &tokenizer->vocabulary;
    struct bpe *bpe = &tokenizer->bpe;
    if (tokenizer->kind == KIND_BYTE_LEVEL) {
        bool whole_words = pretokenizer_has(tokenizer->pretokenizer, TRAIT_WHOLE_WORDS);
        return metadata_get_bool(metadata, IGNORE_MERGES_KEY, &whole_words, error) &&
               bpe_load(bpe, metadata, vocabulary, whole_words ? BPE_WORD_OR_BYTES : BPE_BYTES,
                        MERGES_KEY, error);
    }
    sentencepiece_init(&tokenizer->sentencepiece, vocabulary);
    if (tokenizer->kind == KIND_GEMMA4)
        return bpe_load(bpe, metadata, vocabulary, BPE_CHARACTERS, MERGES_KEY, error);
    const char *merges_key = metadata_has(metadata, PIECE_MERGES_KEY) ? PIECE_MERGES_KEY : NULL;
    return sentencepiece_load_prefix(&tokenizer->sentencepiece, metadata, error) &&
           bpe_load(bpe, metadata, vocabulary, BPE_CHARACTERS, merges_key, error);
}

static bool load(struct tokenizer *tokenizer, const struct metadata *metadata, struct error *error)
{
    return load_kind(tokenizer, metadata, error) &&
           vocabulary_load(&tokenizer->vocabulary, metadata, error) &&
           load_adds_bos(tokenizer, metadata, error) &&
           specials_index(&tokenizer->specials, &tokenizer->vocabulary, error) &&
           load_merging(tokenizer, metadata, error) && decode_pieces(tokenizer, error);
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
    free(tokenizer->specials.sorted);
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

/* Encodes a segment of the text that holds no special token. */
static bool encode_plain(struct encoder *encoder, size_t begin, size_t end, struct error *error)
{
    const struct tokenizer *tokenizer = encoder->tokenizer;
    if (begin == end)
        return true;
    struct span text = {encoder->text.data + begin, end - begin};
    struct word_sink sink = {encode_word, encoder};
    if (tokenizer->pretokenizer)
        return pretokenizer_split(tokenizer->pretokenizer, text, sink, error);
    return sentencepiece_split(&tokenizer->sentencepiece, text,
                               begin == 0 ? encoder->opening : SEGMENT_LATER, sink, error);
}

/* The size of the character at `offset` if it is white space, and otherwise zero. */
static size_t space_size(struct span text, size_t offset)
{
    utf8proc_int32_t character;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text.data + offset,
                                             (utf8proc_ssize_t)(text.size - offset), &character);
    bool is_space = size > 0 && ((character >= '\t' && character <= '\r') || character == 0x85 ||
                                 utf8proc_category_string(character)[0] == 'Z');
    return is_space ? (size_t)size : 0;
}

static size_t skip_spaces(struct span text, size_t offset)
{
    for (size_t size; (size = space_size(text, offset)) > 0;)
        offset += size;
    return offset;
}

/* Where the white space that ends a segment begins. */
static size_t find_last_spaces(struct span text, size_t begin, size_t end)
{
    text.size = end;
    for (size_t offset = begin; (offset = skip_spaces(text, offset)) < end;)
        begin = ++offset;
    return begin;
}

static const struct token *match_special(struct encoder *encoder, size_t at)
{
    struct span text = encoder->text;
    encoder->trusted_end = size_max(encoder->trusted_end, at);
    while (encoder->trusted && encoder->trusted_end < text.size &&
           encoder->trusted[encoder->trusted_end])
        encoder->trusted_end++;
    return specials_match(&encoder->tokenizer->specials,
                          (struct span){text.data + at, text.size - at}, encoder->trusted_end - at);
}

static bool encode(struct encoder encoder, struct error *error)
{
    struct span text = encoder.text;
    size_t done = 0;
    bool ok = true;
    for (size_t at = 0; ok && at < text.size;) {
        const struct token *special = match_special(&encoder, at);
        if (!special) {
            at++;
            continue;
        }
        size_t end = special->traits & TOKEN_STRIPS_LEFT ? find_last_spaces(text, done, at) : at;
        int32_t id = (int32_t)(special - encoder.tokenizer->vocabulary.tokens);
        ok = encode_plain(&encoder, done, end, error) && tokens_append(encoder.tokens, id, error);
        at += special->spelling.size;
        done = at = special->traits & TOKEN_STRIPS_RIGHT ? skip_spaces(text, at) : at;
    }
    ok = ok && encode_plain(&encoder, done, text.size, error);
    bpe_scratch_free(&encoder.scratch);
    return ok;
}

bool tokenizer_encode(const struct tokenizer *tokenizer, struct span text, bool parse_control,
                      struct tokens *tokens, struct error *error)
{
    size_t trusted_end = parse_control ? text.size : 0;
    return encode((struct encoder){tokenizer, text, trusted_end, .tokens = tokens}, error);
}

bool tokenizer_encode_mixed(const struct tokenizer *tokenizer, struct span text,
                            const bool *trusted, struct tokens *tokens, struct error *error)
{
    return encode((struct encoder){tokenizer, text, .trusted = trusted, .tokens = tokens}, error);
}

bool tokenizer_encode_continuation(const struct tokenizer *tokenizer, struct span text,
                                   struct tokens *tokens, struct error *error)
{
    return encode((struct encoder){tokenizer, text, .opening = SEGMENT_CONTINUED, .tokens = tokens},
                  error);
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

struct span tokenizer_opening_piece(const struct tokenizer *tokenizer, int32_t id)
{
    struct span piece = tokenizer_piece(tokenizer, id);
    if (tokenizer->sentencepiece.prefix != PREFIX_NONE && piece.size > 0 && piece.data[0] == ' ')
        return (struct span){piece.data + 1, piece.size - 1};
    return piece;
}

struct span tokenizer_label(const struct tokenizer *tokenizer, int32_t id)
{
    struct span piece = tokenizer_piece(tokenizer, id);
    return piece.size == 0 && (size_t)id < tokenizer_size(tokenizer)
               ? vocabulary_spelling(tokenizer_vocabulary(tokenizer), id)
               : piece;
}

bool tokenizer_ends_turn(const struct tokenizer *tokenizer, int32_t id)
{
    return is_token(tokenizer, id) && (tokenizer->vocabulary.tokens[id].traits & TOKEN_ENDS_TURN);
}

bool tokenizer_same_vocabulary(const struct tokenizer *first, const struct tokenizer *second)
{
    return vocabulary_same_tokens(&first->vocabulary, &second->vocabulary);
}
