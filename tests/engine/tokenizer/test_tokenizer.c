#include "tests/support/unit.h"

#include "engine/tokenizer/pretokenizer.h"
#include "engine/tokenizer/tokenizer.h"
#include "tests/support/small_vocabulary.h"

struct fixture {
    struct metadata metadata;
    struct tokenizer *tokenizer;
};

static struct fixture open_fixture(const char *pretokenizer)
{
    struct error error;
    struct fixture fixture = {.metadata = small_vocabulary(pretokenizer)};
    fixture.tokenizer = tokenizer_create(&fixture.metadata, &error);
    assert_succeeds(fixture.tokenizer, &error);
    return fixture;
}

static void close_fixture(struct fixture *fixture)
{
    tokenizer_destroy(fixture->tokenizer);
    metadata_free(&fixture->metadata);
}

static struct tokens encode(const char *pretokenizer, const char *text, bool parse_control)
{
    struct fixture fixture = open_fixture(pretokenizer);
    struct tokens tokens = {0};
    struct error error;
    assert_succeeds(
        tokenizer_encode(fixture.tokenizer, span_of(text), parse_control, &tokens, &error), &error);
    close_fixture(&fixture);
    return tokens;
}

UNIT_TEST(merges_go_by_rank_and_then_from_the_left)
{
    assert_tokens(encode("gpt-2", "abc", false), 'a', SMALL_BC);
    assert_tokens(encode("gpt-2", "aaa", false), SMALL_AA, 'a');
    assert_tokens(encode("gpt-2", "aaaaab", false), SMALL_AAAA, SMALL_AB);
}

UNIT_TEST(each_family_cuts_words_in_its_own_way)
{
    assert_tokens(encode("gpt-2", "a  a", false), 'a', ' ', SMALL_SPACE_A);
    assert_tokens(encode("gpt-2", "0012", false), '0', '0', SMALL_12);
    assert_tokens(encode("llama-bpe", "0012", false), '0', '0', '1', '2');
    assert_tokens(encode("llama-bpe", "12", false), SMALL_12);
    assert_tokens(encode("smollm", "12", false), '1', '2');
    assert_tokens(encode("minicpm5", "0012", false), '0', '0', '1', '2');
    assert_tokens(encode("qwen2", "e\xCC\x81", false), 0xC3, 0xA9);
}

UNIT_TEST(only_some_families_take_a_word_whole)
{
    assert_tokens(encode("llama-bpe", "xyz", false), SMALL_XYZ);
    assert_tokens(encode("minicpm5", "xyz", false), SMALL_XYZ);
    assert_tokens(encode("smaug-bpe", "xyz", false), 'x', 'y', 'z');
}

UNIT_TEST(control_tokens_are_parsed_only_on_request)
{
    assert_tokens(encode("gpt-2", "a<e>b", true), 'a', SMALL_EOS, 'b');
    assert_tokens(encode("gpt-2", "<e>", false), '<', 'e', '>');
    assert_tokens(encode("gpt-2", "<é><é>!", false), SMALL_NOTE, SMALL_LONG);
}

UNIT_TEST(any_bytes_come_back_as_they_went_in)
{
    struct fixture fixture = open_fixture("smollm");
    struct buffer text = {0}, decoded = {0};
    for (unsigned pair = 0; pair <= UINT16_MAX; pair++)
        buffer_append(&text, (unsigned char[]){pair >> 8, pair & 0xFF}, 2);
    buffer_append_text(&text, "<é> aaaa 世界\xE4\xB8");
    struct tokens tokens = {0};
    struct error error;
    assert_succeeds(tokenizer_encode(fixture.tokenizer, buffer_span(&text), false, &tokens, &error),
                    &error);
    for (size_t i = 0; i < tokens.count; i++) {
        struct span piece = tokenizer_piece(fixture.tokenizer, tokens.ids[i]);
        buffer_append(&decoded, piece.data, piece.size);
    }
    assert_int_equal(decoded.size, text.size);
    assert_memory_equal(decoded.data, text.data, text.size);
    tokens_free(&tokens);
    buffer_free(&text);
    buffer_free(&decoded);
    close_fixture(&fixture);
}

UNIT_TEST(a_word_may_be_very_long)
{
    static char text[400001];
    struct tokens tokens = encode("llama-bpe", memset(text, 'a', sizeof text - 1), false);
    assert_int_equal(tokens.count, 100000);
    tokens_free(&tokens);
    tokens = encode("llama-bpe", memset(text, ' ', sizeof text - 1), false);
    assert_int_equal(tokens.count, 400000);
    tokens_free(&tokens);
}

UNIT_TEST(an_endless_run_of_marks_is_normalized_in_pieces)
{
    struct buffer text = {0};
    for (size_t i = 0; i < 50000; i++)
        buffer_append_text(&text, "\xCC\x81\xCC\xA3"); /* above, then below: out of order */
    struct tokens tokens = encode("qwen2", buffer_text(&text), false);
    assert_int_equal(tokens.count, text.size);
    assert_int_equal(tokens.ids[1], 0xA3);
    assert_int_equal(tokens.ids[2 * NFC_MARKS_MAX - 1], 0x81);
    tokens_free(&tokens);
    buffer_free(&text);
}

UNIT_TEST(turns_end_by_id_and_by_spelling_and_print_nothing)
{
    struct fixture fixture = open_fixture("gpt-2");
    for (int32_t id = TOKEN_NONE; id <= SMALL_TOKEN_COUNT; id++) {
        bool ends = id == SMALL_EOS || id == SMALL_STOP;
        bool silent = ends || id == SMALL_BOS || id == SMALL_USER || id == TOKEN_NONE ||
                      id == SMALL_TOKEN_COUNT;
        assert_int_equal(tokenizer_ends_turn(fixture.tokenizer, id), ends);
        assert_int_equal(tokenizer_piece(fixture.tokenizer, id).size == 0, silent);
    }
    close_fixture(&fixture);
}

/* Each family's special tokens: those that end a turn, and then the others. */
UNIT_TEST(each_family_ends_on_its_own_tokens)
{
    static const struct {
        size_t ending;
        const char *spellings[9];
    } families[] = {
        {3, {"<|return|>", "<|call|>", "<|endoftext|>", "<|end|>", "<|start|>", "<|message|>"}},
        {3, {"<turn|>", "<eos>", "<|tool_response>", "<|turn>", "<channel|>", "<tool_call|>"}},
        {1, {"<|endoftext|>", "<|im_start|>", "</think>", "</tool_call>", "<|tool_call_end|>"}},
        {1, {"</s>", "[/INST]", "[/THINK]", "[TOOL_CALLS]"}},
        {1, {"<|end_of_text|>", "<|end_of_role|>", "<|end_of_plugin|>"}},
        {1, {"<|end|>", "<|assistant|>"}},
    };
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        struct fixture fixture = {.metadata = small_vocabulary("gpt-2")};
        size_t count = 0;
        for (; families[i].spellings[count]; count++)
            small_vocabulary_add(&fixture.metadata, families[i].spellings[count], TOKEN_CONTROL);
        fixture.tokenizer = tokenizer_create(&fixture.metadata, IGNORED_ERROR);
        for (size_t j = 0; j < count; j++)
            assert_int_equal(tokenizer_ends_turn(fixture.tokenizer, SMALL_TOKEN_COUNT + (int32_t)j),
                             j < families[i].ending);
        close_fixture(&fixture);
    }
}

UNIT_TEST(harmonys_end_of_message_ends_no_turn_even_if_the_file_lists_it)
{
    struct fixture fixture = {.metadata = small_vocabulary("gpt-4o")};
    int32_t end = small_vocabulary_add(&fixture.metadata, "<|end|>", TOKEN_CONTROL);
    small_vocabulary_add(&fixture.metadata, "<|return|>", TOKEN_CONTROL);
    metadata_set_u32(&fixture.metadata, "tokenizer.ggml.eot_token_id", (uint32_t)end);
    metadata_set_i32s(&fixture.metadata, EOS_IDS_KEY, &end, 1);
    fixture.tokenizer = tokenizer_create(&fixture.metadata, IGNORED_ERROR);
    assert_false(tokenizer_ends_turn(fixture.tokenizer, end));
    close_fixture(&fixture);
}

/* Frees the metadata. */
static void assert_refused(struct metadata *metadata, const char *message)
{
    struct error error;
    assert_null(tokenizer_create(metadata, &error));
    assert_contains(error.message, message);
    metadata_free(metadata);
}

UNIT_TEST(unsupported_tokenizers_are_named)
{
    struct metadata metadata = {0};
    assert_refused(&metadata, "no tokenizer");
    metadata = small_vocabulary("falcon");
    assert_refused(&metadata, "'falcon' is not supported");
    metadata = small_vocabulary("");
    assert_refused(&metadata, "does not name its pre-tokenizer");
    metadata = small_vocabulary("gpt-2");
    metadata_set_text(&metadata, "tokenizer.ggml.model", span_of("t5"));
    assert_refused(&metadata, "'t5' is not supported");
}

UNIT_TEST(damaged_vocabularies_are_refused)
{
    struct metadata metadata = small_vocabulary("gpt-2");
    metadata_set_u32(&metadata, "tokenizer.ggml.eos_token_id", SMALL_TOKEN_COUNT);
    assert_refused(&metadata, "eos_token_id is 269");
    metadata = small_vocabulary("gpt-2");
    metadata_set_i32s(&metadata, "tokenizer.ggml.token_type", (int32_t[]){1}, 1);
    assert_refused(&metadata, "269 tokens but 1 token types");
    metadata = small_vocabulary("gpt-2");
    metadata_set_texts(&metadata, "tokenizer.ggml.merges", (struct span[]){span_of("ab")}, 1);
    assert_refused(&metadata, "is not a pair");
    metadata = small_vocabulary("gpt-2");
    metadata_set_texts(&metadata, "tokenizer.ggml.merges", (struct span[]){span_of("q q")}, 1);
    assert_refused(&metadata, "needs a token that the model lacks");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merges_go_by_rank_and_then_from_the_left),
        cmocka_unit_test(each_family_cuts_words_in_its_own_way),
        cmocka_unit_test(only_some_families_take_a_word_whole),
        cmocka_unit_test(control_tokens_are_parsed_only_on_request),
        cmocka_unit_test(any_bytes_come_back_as_they_went_in),
        cmocka_unit_test(a_word_may_be_very_long),
        cmocka_unit_test(an_endless_run_of_marks_is_normalized_in_pieces),
        cmocka_unit_test(turns_end_by_id_and_by_spelling_and_print_nothing),
        cmocka_unit_test(each_family_ends_on_its_own_tokens),
        cmocka_unit_test(harmonys_end_of_message_ends_no_turn_even_if_the_file_lists_it),
        cmocka_unit_test(unsupported_tokenizers_are_named),
        cmocka_unit_test(damaged_vocabularies_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
