/* tokenizer.json: the vocabulary, the merges, and the tokens that are added to every text. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/base/text.h"
#include "engine/import/hf_model.h"
#include "engine/import/hf_pretokenizer.h"
#include "engine/tokenizer/sentencepiece.h"

struct token_table {
    struct span *spellings;
    int32_t *kinds;
    char (*pad_names)[24]; /* names for the embedding's rows that no token has */
    size_t count;
};

static bool place_token(struct token_table *table, const json_t *id, struct span spelling,
                        int32_t kind, struct error *error)
{
    uint64_t index;
    if (!spelling.data)
        return FAIL(error, "an added token has no content");
    if (!json_whole(id, table->count - 1, &index))
        return FAIL(error, "the id of the token '%.*s' is not among the model's %zu",
                    SPAN_ARGUMENTS(spelling), table->count);
    table->spellings[index] = spelling;
    table->kinds[index] = kind;
    return true;
}

static bool place_added_token(struct token_table *table, const json_t *token, bool is_sentencepiece,
                              struct error *error)
{
    const json_t *id = json_field(token, "id");
    const char *content = json_text_field(token, "content");
    enum token_kind kind =
        json_is_true(json_field(token, "special")) ? TOKEN_CONTROL : TOKEN_USER_DEFINED;
    if (json_is_true(json_field(token, "single_word")))
        return FAIL(error, "the token '%.200s' is marked single_word, which is not supported",
                    content);
    /* A text model cut from a larger one may still list its token for images. */
    if (kind == TOKEN_CONTROL && json_number_value(id) >= (double)table->count)
        return true;
    /* Gemma lists its runs of spaces, which only merges can reach. */
    if (kind == TOKEN_USER_DEFINED && is_sentencepiece &&
        text_after(content, SPACE_MARK SPACE_MARK))
        kind = TOKEN_NORMAL;
    return place_token(table, id, json_span(json_field(token, "content")), kind, error);
}

/* Byte tokens and the unknown token differ from others only by their spelling. */
static void mark_piece_kinds(struct token_table *table, const json_t *model,
                             struct metadata *metadata)
{
    for (size_t id = 0; id < table->count; id++) {
        if (fnmatch("<0x[0-9A-F][0-9A-F]>", table->spellings[id].data, 0) == 0)
            table->kinds[id] = TOKEN_BYTE;
        if (span_equals(table->spellings[id], json_text_field(model, "unk_token"))) {
            table->kinds[id] = TOKEN_UNKNOWN;
            metadata_set_u32(metadata, "tokenizer.ggml.unknown_token_id", (uint32_t)id);
        }
    }
}

static bool fill_table(struct token_table *table, const json_t *tokenizer, struct error *error)
{
    const char *spelling;
    size_t index;
    json_t *value, *vocabulary = json_field(json_field(tokenizer, "model"), "vocab");
    json_object_foreach(vocabulary, spelling, value)
        if (!place_token(table, value, span_of(spelling), TOKEN_NORMAL, error))
            return false;
    const json_t *added = json_field(tokenizer, "added_tokens");
    json_array_foreach(added, index, value)
        if (!place_added_token(table, value, hf_is_sentencepiece(tokenizer), error))
            return false;
    for (size_t id = 0; id < table->count; id++) {
        if (table->spellings[id].data)
            continue;
        snprintf(table->pad_names[id], sizeof *table->pad_names, "[PAD%u]", (unsigned)id);
        table->spellings[id] = span_of(table->pad_names[id]);
        table->kinds[id] = TOKEN_UNUSED;
    }
    return true;
}

static bool read_tokens(const json_t *tokenizer, size_t count, struct metadata *metadata,
                        struct error *error)
{
    struct token_table table = {calloc(count, sizeof *table.spellings),
                                calloc(count, sizeof *table.kinds),
                                calloc(count, sizeof *table.pad_names), count};
    bool ok = table.spellings && table.kinds && table.pad_names
                  ? fill_table(&table, tokenizer, error)
                  : FAIL_MEMORY(error);
    if (ok && hf_is_sentencepiece(tokenizer))
        mark_piece_kinds(&table, json_field(tokenizer, "model"), metadata);
    if (ok) {
        metadata_set_texts(metadata, "tokenizer.ggml.tokens", table.spellings, count);
        metadata_set_i32s(metadata, "tokenizer.ggml.token_type", table.kinds, count);
    }
    free(table.spellings);
    free(table.kinds);
    free(table.pad_names);
    return ok;
}

/* A merge is "left right", or the two as an array. */
static bool format_merge(const json_t *merge, struct buffer *out)
{
    const char *left = json_string_value(json_array_get(merge, 0));
    const char *right = json_string_value(json_array_get(merge, 1));
    buffer_truncate(out, 0);
    if (json_is_string(merge))
        buffer_append_text(out, json_string_value(merge));
    else if (left && right)
        buffer_printf(out, "%s %s", left, right);
    else
        return false;
    return true;
}

static bool read_merges(const json_t *merges, const char *key, struct metadata *metadata,
                        struct error *error)
{
    SCOPED_BUFFER stored = {0}, merge = {0};
    size_t count = 0;
    for (; format_merge(json_array_get(merges, count), &merge); count++)
        value_append_text(&stored, buffer_span(&merge));
    bool ok = count == json_array_size(merges) || FAIL(error, "merge %zu is not two tokens", count);
    ok = ok && ((!stored.failed && !merge.failed) || FAIL_MEMORY(error));
    if (ok)
        metadata_set_stored(metadata, key, VALUE_TEXT, true, count, buffer_span(&stored));
    return ok;
}

/* Other programs merge by SentencePiece's scores: minus the rank of a token's first merge. */
static bool read_scores(const json_t *model, size_t token_count, struct metadata *metadata,
                        struct error *error)
{
    const json_t *merges = json_field(model, "merges");
    float *scores = malloc(token_count * sizeof *scores);
    if (!scores)
        return FAIL_MEMORY(error);
    for (size_t id = 0; id < token_count; id++)
        scores[id] = -(float)json_array_size(merges);
    SCOPED_BUFFER merge = {0};
    for (size_t place = json_array_size(merges); place-- > 0;) {
        format_merge(json_array_get(merges, place), &merge);
        char *space = strchr(buffer_text(&merge), ' ');
        if (space)
            memmove(space, space + 1, strlen(space));
        uint64_t id;
        if (json_whole(json_field(json_field(model, "vocab"), buffer_text(&merge)), token_count - 1,
                       &id))
            scores[id] = -(float)place;
    }
    metadata_set_stored(metadata, SCORES_KEY, VALUE_F32, true, token_count,
                        (struct span){(const char *)scores, token_count * sizeof *scores});
    metadata->failed |= merge.failed;
    free(scores);
    return true;
}

/* Lists under `key` the added tokens that have a flag, if any has. */
static void read_flag(const json_t *added, const char *flag, const char *key,
                      struct metadata *metadata)
{
    SCOPED_BUFFER ids = {0};
    for (size_t i = 0; i < json_array_size(added); i++) {
        const json_t *token = json_array_get(added, i);
        uint64_t id;
        if (json_is_true(json_field(token, flag)) &&
            json_whole(json_field(token, "id"), INT32_MAX, &id))
            buffer_append(&ids, &(int32_t){(int32_t)id}, sizeof(int32_t));
    }
    if (ids.size > 0)
        metadata_set_stored(metadata, key, VALUE_I32, true, ids.size / sizeof(int32_t),
                            buffer_span(&ids));
    metadata->failed |= ids.failed;
}

/* The id that a post-processor puts before every text, or null. */
static const json_t *find_added_bos(const json_t *processor)
{
    const json_t *sequence = json_field(processor, "processors");
    for (size_t i = 0; i < json_array_size(sequence); i++) {
        const json_t *id = find_added_bos(json_array_get(sequence, i));
        if (id)
            return id;
    }
    const json_t *first = json_array_get(json_field(processor, "single"), 0);
    const char *name = json_text_field(json_field(first, "SpecialToken"), "id");
    const json_t *token = json_field(json_field(processor, "special_tokens"), name);
    return json_array_get(json_field(token, "ids"), 0);
}

static bool read_added_bos(const json_t *tokenizer, size_t token_count, struct metadata *metadata,
                           struct error *error)
{
    const json_t *bos = find_added_bos(json_field(tokenizer, "post_processor"));
    metadata_set_bool(metadata, "tokenizer.ggml.add_bos_token", bos != NULL);
    if (!bos)
        return true;
    uint64_t id;
    if (!json_whole(bos, token_count - 1, &id))
        return FAIL(error, "its post_processor adds a token that the model does not have");
    metadata_set_u32(metadata, "tokenizer.ggml.bos_token_id", (uint32_t)id);
    return true;
}

bool hf_read_tokenizer(const json_t *tokenizer, size_t token_count, struct metadata *metadata,
                       struct error *error)
{
    const json_t *added = json_field(tokenizer, "added_tokens"),
                 *model = json_field(tokenizer, "model");
    read_flag(added, "lstrip", LEFT_STRIP_KEY, metadata);
    read_flag(added, "rstrip", RIGHT_STRIP_KEY, metadata);
    struct span kind = span_of("");
    if (!hf_read_pretokenizer(tokenizer, metadata, error) ||
        !metadata_get_text(metadata, "tokenizer.ggml.model", &kind, error))
        return false;
    bool has_scores = span_equals(kind, "llama");
    return read_tokens(tokenizer, token_count, metadata, error) &&
           read_merges(json_field(model, "merges"), has_scores ? PIECE_MERGES_KEY : MERGES_KEY,
                       metadata, error) &&
           (!has_scores || read_scores(model, token_count, metadata, error)) &&
           read_added_bos(tokenizer, token_count, metadata, error);
}
