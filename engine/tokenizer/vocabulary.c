#include "engine/tokenizer/vocabulary.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    TOKEN_COUNT_MAX = 1 << 22,
    SPELLING_SIZE_MAX = 4096,
};

/* These end a turn whatever kind the file gives them: conversions often get that wrong. */
static const char *const end_of_turn_spellings[] = {
    "<|eot_id|>",  "<|eom_id|>",    "<|end_of_text|>", "<|im_end|>",   "<|endoftext|>",
    "<|end|>",     "<end_of_turn>", "<turn|>",         "<|return|>",   "<|call|>",
    "<|fim_pad|>", "<|fim_repo|>",  "<|repo_name|>",   "<|file_sep|>", "<|tool_response>",
};

/* These end a turn only as special tokens, since they are ordinary markup to other models.
 * Gemma, which begins with <bos>, has the first among its HTML tags. */
static const char *const ambiguous_end_spellings[] = {"</s>", "<eos>", "<fim_pad>", "<reponame>"};

/* Gemma 4's and harmony's markup. Conversions make it user-defined so that other programs print
 * it, which would let a message spell it. */
static const char *const channel_markers[] = {
    "<|channel>", "<channel|>", "<|start|>", "<|channel|>", "<|constrain|>", "<|message|>",
};

static const char *const end_token_keys[] = {
    "tokenizer.ggml.eos_token_id",     "tokenizer.ggml.eot_token_id",
    "tokenizer.ggml.eom_token_id",     "tokenizer.ggml.fim_pad_token_id",
    "tokenizer.ggml.fim_rep_token_id", "tokenizer.ggml.fim_sep_token_id",
};

/* The slot that holds the spelling, or the free one where it belongs. */
static int32_t *find_slot(const struct vocabulary *vocabulary, struct span spelling)
{
    for (size_t index = XXH3_64bits_withSeed(spelling.data, spelling.size, vocabulary->seed);;
         index++) {
        int32_t *slot = &vocabulary->slots[index & (vocabulary->slot_count - 1)];
        if (*slot == TOKEN_NONE)
            return slot;
        struct span held = vocabulary->tokens[*slot].spelling;
        if (held.size == spelling.size && memcmp(held.data, spelling.data, held.size) == 0)
            return slot;
    }
}

int32_t vocabulary_find(const struct vocabulary *vocabulary, struct span spelling)
{
    return *find_slot(vocabulary, spelling);
}

int32_t vocabulary_find_control(const struct vocabulary *vocabulary, struct span spelling)
{
    int32_t id = vocabulary_find(vocabulary, spelling);
    return id != TOKEN_NONE && token_is_control(&vocabulary->tokens[id]) ? id : TOKEN_NONE;
}

static bool allocate(struct vocabulary *vocabulary, size_t count, struct error *error)
{
    if (count == 0)
        return FAIL(error, "the model has no vocabulary (tokenizer.ggml.tokens)");
    if (count > TOKEN_COUNT_MAX)
        return FAIL(error, "the vocabulary has %zu tokens; the limit is %d", count,
                    TOKEN_COUNT_MAX);
    if (getentropy(&vocabulary->seed, sizeof vocabulary->seed) != 0)
        return FAIL(error, "cannot get a random seed: %s", strerror(errno));
    vocabulary->slot_count = 2;
    while (vocabulary->slot_count < 2 * count)
        vocabulary->slot_count *= 2;
    vocabulary->tokens = calloc(count, sizeof *vocabulary->tokens);
    vocabulary->slots = calloc(vocabulary->slot_count, sizeof *vocabulary->slots);
    if (!vocabulary->tokens || !vocabulary->slots)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < vocabulary->slot_count; i++)
        vocabulary->slots[i] = TOKEN_NONE;
    return true;
}

static bool add_token(struct vocabulary *vocabulary, struct span spelling, int32_t kind,
                      struct error *error)
{
    size_t id = vocabulary->count;
    if (kind < TOKEN_NORMAL || kind > TOKEN_BYTE)
        return FAIL(error, "token %zu has the unknown type %d", id, kind);
    if (spelling.size > SPELLING_SIZE_MAX)
        return FAIL(error, "token %zu is %zu bytes long; the limit is %d", id, spelling.size,
                    SPELLING_SIZE_MAX);
    vocabulary->tokens[vocabulary->count++] = (struct token){.spelling = spelling, .kind = kind};
    int32_t *slot = find_slot(vocabulary, spelling);
    if (*slot == TOKEN_NONE)
        *slot = (int32_t)id;
    return true;
}

static bool load_tokens(struct vocabulary *vocabulary, const struct metadata *metadata,
                        struct error *error)
{
    struct span *spellings = NULL;
    int32_t *kinds = NULL;
    size_t count = 0, kind_count = 0;
    bool ok =
        metadata_get_texts(metadata, "tokenizer.ggml.tokens", &spellings, &count, error) &&
        metadata_get_i32s(metadata, "tokenizer.ggml.token_type", &kinds, &kind_count, error) &&
        allocate(vocabulary, count, error);
    if (ok && kind_count > 0 && kind_count != count)
        ok = FAIL(error, "the vocabulary has %zu tokens but %zu token types", count, kind_count);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_token(vocabulary, spellings[i], kind_count > 0 ? kinds[i] : TOKEN_NORMAL, error);
    free(spellings);
    free(kinds);
    return ok;
}

/* Reads the id of a token that marks where a text begins or ends. No message may yield such a
 * token, so a user-defined one becomes a control token. */
static bool load_marker(struct vocabulary *vocabulary, const struct metadata *metadata,
                        const char *key, int32_t *id, struct error *error)
{
    uint32_t value = 0;
    *id = TOKEN_NONE;
    if (!metadata_has(metadata, key))
        return true;
    if (!metadata_get_u32(metadata, key, &value, error))
        return false;
    if (value >= vocabulary->count)
        return FAIL(error, "%s is %u, but the vocabulary has %zu tokens", key, value,
                    vocabulary->count);
    if (token_is_special(&vocabulary->tokens[value]))
        vocabulary->tokens[value].kind = TOKEN_CONTROL;
    *id = (int32_t)value;
    return true;
}

static struct token *find_token(const struct vocabulary *vocabulary, const char *spelling)
{
    int32_t id = vocabulary_find(vocabulary, span_of(spelling));
    return id == TOKEN_NONE ? NULL : &vocabulary->tokens[id];
}

static void mark_end_of_turn(struct token *token)
{
    token->kind = TOKEN_CONTROL;
    token->traits |= TOKEN_ENDS_TURN;
}

static void mark_end_tokens_by_spelling(struct vocabulary *vocabulary)
{
    for (size_t i = 0; i < COUNT_OF(end_of_turn_spellings); i++) {
        struct token *token = find_token(vocabulary, end_of_turn_spellings[i]);
        if (token)
            mark_end_of_turn(token);
    }
    bool is_gemma = span_equals(vocabulary_spelling(vocabulary, vocabulary->bos), "<bos>");
    for (size_t i = is_gemma; i < COUNT_OF(ambiguous_end_spellings); i++) {
        struct token *token = find_token(vocabulary, ambiguous_end_spellings[i]);
        if (token && token_is_special(token))
            mark_end_of_turn(token);
    }
}

static void mark_channel_markers(struct vocabulary *vocabulary)
{
    for (size_t i = 0; i < COUNT_OF(channel_markers); i++) {
        struct token *token = find_token(vocabulary, channel_markers[i]);
        if (token && token_is_special(token))
            token->kind = TOKEN_CONTROL;
    }
    /* In harmony <|end|> closes one message of a reply, whatever a file says, and <|return|> the
     * reply. */
    struct token *end = find_token(vocabulary, "<|end|>");
    if (end && find_token(vocabulary, "<|return|>"))
        end->traits &= ~(unsigned)TOKEN_ENDS_TURN;
}

static bool mark_listed(struct vocabulary *vocabulary, const struct metadata *metadata,
                        const char *key, enum token_trait trait, struct error *error)
{
    int32_t *ids = NULL;
    size_t count = 0;
    if (!metadata_get_i32s(metadata, key, &ids, &count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        if ((size_t)ids[i] < vocabulary->count)
            vocabulary->tokens[ids[i]].traits |= trait;
    }
    free(ids);
    return true;
}

static bool is_phi3(struct span name)
{
    char text[256];
    snprintf(text, sizeof text, "%.*s", SPAN_ARGUMENTS(name));
    return strcasestr(text, "phi-3") || strcasestr(text, "phi3");
}

/* Files from other converters do not record which tokens strip white space, so Phi-3, whose tokens
 * do, is recognized by its name. */
static bool mark_stripping(struct vocabulary *vocabulary, const struct metadata *metadata,
                           struct error *error)
{
    if (metadata_has(metadata, LEFT_STRIP_KEY) || metadata_has(metadata, RIGHT_STRIP_KEY) ||
        metadata_has(metadata, PIECE_MERGES_KEY))
        return mark_listed(vocabulary, metadata, LEFT_STRIP_KEY, TOKEN_STRIPS_LEFT, error) &&
               mark_listed(vocabulary, metadata, RIGHT_STRIP_KEY, TOKEN_STRIPS_RIGHT, error);
    struct span name = span_of("");
    if (!metadata_get_text(metadata, "general.name", &name, error))
        return false;
    if (!is_phi3(name))
        return true;
    for (size_t i = 0; i < vocabulary->count; i++) {
        struct token *token = &vocabulary->tokens[i];
        if (token_is_special(token) && !span_equals(token->spelling, "<unk>") &&
            !span_equals(token->spelling, "<s>") && !span_equals(token->spelling, "<|endoftext|>"))
            token->traits |= TOKEN_STRIPS_RIGHT;
    }
    return true;
}

bool vocabulary_load(struct vocabulary *vocabulary, const struct metadata *metadata,
                     struct error *error)
{
    if (!load_tokens(vocabulary, metadata, error) ||
        !load_marker(vocabulary, metadata, "tokenizer.ggml.bos_token_id", &vocabulary->bos,
                     error) ||
        !load_marker(vocabulary, metadata, "tokenizer.ggml.eos_token_id", &vocabulary->eos, error))
        return false;
    mark_end_tokens_by_spelling(vocabulary);
    for (size_t i = 0; i < COUNT_OF(end_token_keys); i++) {
        int32_t id;
        if (!load_marker(vocabulary, metadata, end_token_keys[i], &id, error))
            return false;
        if (id != TOKEN_NONE)
            vocabulary->tokens[id].traits |= TOKEN_ENDS_TURN;
    }
    if (!mark_listed(vocabulary, metadata, EOS_IDS_KEY, TOKEN_ENDS_TURN, error))
        return false;
    mark_channel_markers(vocabulary);
    return mark_stripping(vocabulary, metadata, error);
}

void vocabulary_free(struct vocabulary *vocabulary)
{
    free(vocabulary->tokens);
    free(vocabulary->slots);
    *vocabulary = (struct vocabulary){0};
}

bool vocabulary_same_tokens(const struct vocabulary *a, const struct vocabulary *b)
{
    for (size_t i = 0; i < size_min(a->count, b->count); i++) {
        const struct token *left = &a->tokens[i], *right = &b->tokens[i];
        bool is_plain = left->kind == TOKEN_NORMAL || right->kind == TOKEN_NORMAL;
        if (is_plain &&
            (left->spelling.size != right->spelling.size ||
             memcmp(left->spelling.data, right->spelling.data, left->spelling.size) != 0))
            return false;
    }
    const struct vocabulary *longer = a->count > b->count ? a : b;
    for (size_t i = size_min(a->count, b->count); i < longer->count; i++)
        if (longer->tokens[i].kind == TOKEN_NORMAL)
            return false;
    return true;
}
