/* Seeded texts survive tokenizing and decoding, through seeded vocabularies of both kinds. */
#include "tests/support/unit.h"

#include "engine/tokenizer/byte_alphabet.h"
#include "engine/tokenizer/sentencepiece.h"
#include "engine/tokenizer/tokenizer.h"
#include "tests/support/noise.h"

enum {
    BYTES = 256,
    MERGES = 150,
    TOKENS_MAX = BYTES + 32 + MERGES,
    TEXTS = 300,
    TEXT_PARTS_MAX = 40,
};

/* What texts are made of. All is in the composed normal form, in any order. */
static const char *const characters[] = {" ", "a", "b", "A", "s", "'", "1", "\n", "é", "世"};
static const char *const oddities[] = {"\r\n", "\t", "😀", "\xFF", "\xE4\xB8", "\xC2\xA0", "<0x41>"};

struct draft {
    struct buffer spellings[TOKENS_MAX], merges[MERGES];
    int32_t kinds[TOKENS_MAX];
    size_t count;
};

static struct buffer *add_token(struct draft *draft, enum token_kind kind)
{
    draft->kinds[draft->count] = kind;
    return &draft->spellings[draft->count++];
}

static void add_first_tokens(struct draft *draft, bool as_pieces)
{
    for (unsigned byte = 0; byte < BYTES; byte++) {
        if (as_pieces)
            buffer_printf(add_token(draft, TOKEN_BYTE), "<0x%02X>", byte);
        else
            byte_alphabet_spell(add_token(draft, TOKEN_NORMAL),
                                (struct span){&(char){(char)byte}, 1});
    }
    for (size_t i = 0; i < COUNT_OF(characters); i++) {
        struct buffer *spelling = add_token(draft, TOKEN_NORMAL);
        if (as_pieces)
            buffer_append_text(spelling, i == 0 ? SPACE_MARK : characters[i]);
        else
            byte_alphabet_spell(spelling, span_of(characters[i]));
    }
}

/* Some merges lead to an unused token, which prints nothing and so must never be chosen. */
static void add_merges(struct draft *draft, struct noise *noise)
{
    for (size_t i = 0; i < MERGES; i++) {
        size_t choices = COUNT_OF(characters) + i / 8;
        const char *left = draft->spellings[BYTES + noise_below(noise, choices)].data;
        const char *right = draft->spellings[BYTES + noise_below(noise, choices)].data;
        buffer_printf(&draft->merges[i], "%s %s", left, right);
        buffer_printf(add_token(draft, i % 10 ? TOKEN_NORMAL : TOKEN_UNUSED), "%s%s", left, right);
    }
}

/* Frees the texts. */
static void store(struct metadata *metadata, const char *key, struct buffer *texts, size_t count)
{
    struct span spans[TOKENS_MAX] = {0};
    for (size_t i = 0; i < count; i++)
        spans[i] = buffer_span(&texts[i]);
    metadata_set_texts(metadata, key, spans, count);
    for (size_t i = 0; i < count; i++)
        buffer_free(&texts[i]);
}

static struct metadata seeded_vocabulary(const char *model, const char *merges_key,
                                         struct noise *noise)
{
    struct draft draft = {0};
    add_first_tokens(&draft, strcmp(model, "llama") == 0);
    add_merges(&draft, noise);
    struct metadata metadata = {0};
    metadata_set_text(&metadata, "tokenizer.ggml.model", span_of(model));
    metadata_set_i32s(&metadata, "tokenizer.ggml.token_type", draft.kinds, draft.count);
    store(&metadata, "tokenizer.ggml.tokens", draft.spellings, draft.count);
    store(&metadata, merges_key, draft.merges, MERGES);
    return metadata;
}

static struct buffer seeded_text(struct noise *noise)
{
    struct buffer text = {0};
    for (size_t parts = noise_below(noise, TEXT_PARTS_MAX); parts > 0; parts--)
        buffer_append_text(&text, noise_below(noise, 8)
                                      ? characters[noise_below(noise, COUNT_OF(characters))]
                                      : oddities[noise_below(noise, COUNT_OF(oddities))]);
    return text;
}

/* Returns how many of its tokens came of merges. */
static size_t assert_survives(const struct tokenizer *tokenizer, const struct buffer *text)
{
    struct error error;
    struct tokens tokens = {0};
    struct buffer decoded = {0};
    size_t merged = 0;
    assert_succeeds(tokenizer_encode(tokenizer, buffer_span(text), false, &tokens, &error), &error);
    for (size_t i = 0; i < tokens.count; i++) {
        struct span piece =
            (i == 0 ? tokenizer_opening_piece : tokenizer_piece)(tokenizer, tokens.ids[i]);
        buffer_append(&decoded, piece.data, piece.size);
        merged += (size_t)tokens.ids[i] >= BYTES + COUNT_OF(characters);
    }
    assert_string_equal(buffer_text(&decoded), buffer_text(text));
    buffer_free(&decoded);
    tokens_free(&tokens);
    return merged;
}

/* Frees the metadata. */
static void assert_texts_survive(struct metadata metadata, struct noise *noise)
{
    struct error error;
    struct tokenizer *tokenizer = tokenizer_create(&metadata, &error);
    assert_succeeds(tokenizer, &error);
    size_t merged = 0;
    for (size_t i = 0; i < TEXTS; i++) {
        struct buffer text = seeded_text(noise);
        merged += assert_survives(tokenizer, &text);
        buffer_free(&text);
    }
    assert_true(merged > TEXTS / 10);
    tokenizer_destroy(tokenizer);
    metadata_free(&metadata);
}

UNIT_TEST(text_survives_byte_level_vocabularies)
{
    static const char *const families[] = {"gpt-2",  "smollm", "llama3", "qwen2",
                                           "qwen35", "tekken", "gpt-4o"};
    struct noise noise = {1};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        struct metadata metadata = seeded_vocabulary("gpt2", MERGES_KEY, &noise);
        metadata_set_text(&metadata, "tokenizer.ggml.pre", span_of(families[i]));
        assert_texts_survive(metadata, &noise);
    }
}

UNIT_TEST(text_survives_sentencepiece_by_merges_and_by_scores)
{
    struct noise noise = {2};
    for (int i = 0; i < 4; i++) {
        struct metadata metadata =
            seeded_vocabulary("llama", i % 2 ? PIECE_MERGES_KEY : "unread", &noise);
        metadata_set_bool(&metadata, SPACE_PREFIX_KEY, i < 2);
        assert_texts_survive(metadata, &noise);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_survives_byte_level_vocabularies),
        cmocka_unit_test(text_survives_sentencepiece_by_merges_and_by_scores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
