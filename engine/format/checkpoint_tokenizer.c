/* tokenizer.json: the vocabulary, the merges, and the name that GGUF has for its way of splitting
 * text. A tokenizer that matches no name is refused, since a near match would misread text. */
#include <stdio.h>
#include <stdlib.h>

#include "engine/format/checkpoint.h"
#include "engine/text/vocabulary.h"

#define CONTRACTIONS "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define LEAD "[^\\r\\n\\p{L}\\p{N}]?"
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"
#define SYMBOLS " ?[^\\s\\p{L}\\p{N}]+"
#define SPACES "\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"
#define LLAMA_PATTERN(digits) \
    CONTRACTIONS "|" LEAD "\\p{L}+|" digits "|" SYMBOLS "[\\r\\n]*|" SPACES
#define TEKKEN_PATTERN \
    LEAD UPPER "*" LOWER "+|" LEAD UPPER "+" LOWER "*|\\p{N}|" SYMBOLS "[\\r\\n/]*|" SPACES

/* The steps are as `describe_steps` writes them. */
static const struct {
    const char *name, *steps;
} splitters[] = {
    {"gpt-2", "ByteLevel(words) "},
    {"smollm", "Digits(each) ByteLevel(words) "},
    {"llama-bpe", "Split(" LLAMA_PATTERN("\\p{N}{1,3}") ") ByteLevel() ignore_merges"},
    {"smaug-bpe", "Split(" LLAMA_PATTERN("\\p{N}{1,3}") ") ByteLevel() "},
    {"qwen2", "NFC() Split(" LLAMA_PATTERN("\\p{N}") ") ByteLevel() "},
    {"tekken", "Split(" TEKKEN_PATTERN ") ByteLevel() ignore_merges"},
};

/* Whichever of a step's settings changes how it splits. */
static const char *step_setting(const json_t *step, const char *type)
{
    if (strcmp(type, "Digits") == 0)
        return json_is_true(json_field(step, "individual_digits")) ? "each" : "";
    if (strcmp(type, "Split") == 0 && strcmp(json_text_field(step, "behavior"), "Isolated") == 0)
        return json_text_field(json_field(step, "pattern"), "Regex");
    if (strcmp(type, "ByteLevel") != 0)
        return "";
    if (json_is_true(json_field(step, "add_prefix_space")))
        return "add_prefix_space";
    return json_is_false(json_field(step, "use_regex")) ? "" : "words";
}

static void describe_steps(const json_t *step, const char *sequence_key, struct buffer *out)
{
    const char *type = json_text_field(step, "type");
    const json_t *sequence = json_field(step, sequence_key);
    for (size_t i = 0; i < json_array_size(sequence); i++)
        describe_steps(json_array_get(sequence, i), sequence_key, out);
    if (step && !sequence)
        buffer_printf(out, "%s(%s) ", type, step_setting(step, type));
}

static bool read_splitter(const json_t *tokenizer, struct metadata *metadata, struct error *error)
{
    const json_t *model = json_field(tokenizer, "model");
    if (!json_is_object(json_field(model, "vocab")) || !json_is_array(json_field(model, "merges")))
        return FAIL(error, "it holds no BPE vocabulary and merges; vitro reads byte-level BPE");
    if (json_is_true(json_field(model, "byte_fallback")))
        return FAIL(error,
                    "a SentencePiece tokenizer is not supported; vitro reads byte-level BPE");
    struct buffer steps = {0};
    describe_steps(json_field(tokenizer, "normalizer"), "normalizers", &steps);
    describe_steps(json_field(tokenizer, "pre_tokenizer"), "pretokenizers", &steps);
    if (json_is_true(json_field(model, "ignore_merges")))
        buffer_append_text(&steps, "ignore_merges");
    const char *name = NULL;
    for (size_t i = 0; i < COUNT_OF(splitters); i++)
        name = strcmp(buffer_text(&steps), splitters[i].steps) == 0 ? splitters[i].name : name;
    buffer_free(&steps);
    if (!name)
        return FAIL(error, "its normalizer and pre_tokenizer split text in a way that vitro does "
                           "not know; try a GGUF file of this model");
    metadata_set_text(metadata, "tokenizer.ggml.model", span_of("gpt2"));
    metadata_set_text(metadata, "tokenizer.ggml.pre", span_of(name));
    return true;
}

struct token_table {
    struct span *spellings;
    int32_t *kinds;
    char (*fillers)[24]; /* names for the embedding's rows that no token has */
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

static bool fill_table(struct token_table *table, const json_t *tokenizer, struct error *error)
{
    const char *spelling;
    size_t index;
    json_t *value, *vocabulary = json_field(json_field(tokenizer, "model"), "vocab");
    json_object_foreach(vocabulary, spelling, value)
        if (!place_token(table, value, span_of(spelling), TOKEN_NORMAL, error))
            return false;
    const json_t *added = json_field(tokenizer, "added_tokens");
    json_array_foreach(added, index, value) {
        bool is_special = json_is_true(json_field(value, "special"));
        if (!place_token(table, json_field(value, "id"), json_span(json_field(value, "content")),
                         is_special ? TOKEN_CONTROL : TOKEN_USER_DEFINED, error))
            return false;
    }
    for (size_t id = 0; id < table->count; id++) {
        if (table->spellings[id].data)
            continue;
        snprintf(table->fillers[id], sizeof *table->fillers, "[PAD%u]", (unsigned)id);
        table->spellings[id] = span_of(table->fillers[id]);
        table->kinds[id] = TOKEN_UNUSED;
    }
    return true;
}

static bool read_tokens(const json_t *tokenizer, size_t count, struct metadata *metadata,
                        struct error *error)
{
    struct token_table table = {calloc(count, sizeof *table.spellings),
                                calloc(count, sizeof *table.kinds),
                                calloc(count, sizeof *table.fillers), count};
    bool ok = table.spellings && table.kinds && table.fillers ? fill_table(&table, tokenizer, error)
                                                              : FAIL_MEMORY(error);
    if (ok) {
        metadata_set_texts(metadata, "tokenizer.ggml.tokens", table.spellings, count);
        metadata_set_i32s(metadata, "tokenizer.ggml.token_type", table.kinds, count);
    }
    free(table.spellings);
    free(table.kinds);
    free(table.fillers);
    return ok;
}

/* A merge is "left right", or the two as an array. */
static bool spell_merge(const json_t *merge, struct buffer *out)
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

static bool read_merges(const json_t *merges, struct metadata *metadata, struct error *error)
{
    struct buffer stored = {0}, merge = {0};
    size_t count = 0;
    for (; spell_merge(json_array_get(merges, count), &merge); count++)
        value_append_text(&stored, buffer_span(&merge));
    bool ok = count == json_array_size(merges) || FAIL(error, "merge %zu is not two tokens", count);
    ok = ok && ((!stored.failed && !merge.failed) || FAIL_MEMORY(error));
    if (ok)
        metadata_set_stored(metadata, "tokenizer.ggml.merges", VALUE_TEXT, true, count,
                            buffer_span(&stored));
    buffer_free(&stored);
    buffer_free(&merge);
    return ok;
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

bool checkpoint_read_tokenizer(const json_t *tokenizer, size_t token_count,
                               struct metadata *metadata, struct error *error)
{
    return read_splitter(tokenizer, metadata, error) &&
           read_tokens(tokenizer, token_count, metadata, error) &&
           read_merges(json_field(json_field(tokenizer, "model"), "merges"), metadata, error) &&
           read_added_bos(tokenizer, token_count, metadata, error);
}
