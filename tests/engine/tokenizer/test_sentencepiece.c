#include "tests/support/unit.h"

#include "engine/chat/prompt.h"
#include "engine/tokenizer/sentencepiece.h"
#include "tests/support/small_vocabulary.h"

/* A byte's token has its value for an id. */
enum piece {
    SPACE = 256,
    A,
    B,
    AA,
    AB,
    SPACE_A,
    B_SPACE,
    B_E_ACUTE, /* "é" itself is no token */
    BOS,
    EOS,
    TURN,
    END_OF_TURN,
    STRIKE,
    THINK,
    PIECE_COUNT,
};

static struct metadata pieces(void)
{
    static const struct small_piece table[PIECE_COUNT] = {
        [SPACE] = {SPACE_MARK, TOKEN_NORMAL, 0},
        [A] = {"a", TOKEN_NORMAL, 0},
        [B] = {"b", TOKEN_NORMAL, 0},
        [AA] = {"aa", TOKEN_NORMAL, -2},
        [AB] = {"ab", TOKEN_NORMAL, 0.5F},
        [SPACE_A] = {"▁a", TOKEN_NORMAL, -3},
        [B_SPACE] = {"b▁", TOKEN_NORMAL, 0},
        [B_E_ACUTE] = {"bé", TOKEN_NORMAL, -1},
        [BOS] = {"<bos>", TOKEN_CONTROL, 0},
        [EOS] = {"<eos>", TOKEN_CONTROL, 0},
        [TURN] = {"<t>", TOKEN_CONTROL, 0},
        [END_OF_TURN] = {"<end_of_turn>", TOKEN_CONTROL, 0},
        [STRIKE] = {"</s>", TOKEN_USER_DEFINED, 0},
        [THINK] = {"<think>", TOKEN_CONTROL, 0},
    };
    return small_sentencepiece(table, PIECE_COUNT, BOS, EOS);
}

static struct tokenizer *open_tokenizer(const struct metadata *metadata)
{
    struct error error;
    struct tokenizer *tokenizer = tokenizer_create(metadata, &error);
    assert_succeeds(tokenizer, &error);
    return tokenizer;
}

/* With one more text in the metadata. */
static struct tokens encode_with(const char *key, const char *value, const char *text)
{
    struct metadata metadata = pieces();
    metadata_set_text(&metadata, key, span_of(value));
    struct tokenizer *tokenizer = open_tokenizer(&metadata);
    struct tokens tokens = {0};
    struct error error;
    assert_succeeds(tokenizer_encode(tokenizer, span_of(text), true, &tokens, &error), &error);
    tokenizer_destroy(tokenizer);
    metadata_free(&metadata);
    return tokens;
}

static struct tokens encode(const char *text)
{
    return encode_with("general.name", "pieces", text);
}

UNIT_TEST(the_highest_score_merges_first_and_then_the_leftmost)
{
    assert_tokens(encode("aab"), SPACE_A, AB);
    assert_tokens(encode("aaa"), SPACE, AA, A);
    assert_tokens(encode("a b a"), SPACE_A, SPACE, B_SPACE, A);
}

UNIT_TEST(what_joins_no_token_falls_back_on_bytes)
{
    assert_tokens(encode("béé\xFF"), SPACE, B_E_ACUTE, 0xC3, 0xA9, 0xFF);
    assert_tokens(encode("<0x41>"), SPACE, '<', '0', 'x', '4', '1', '>');
}

UNIT_TEST(each_scheme_puts_spaces_in_its_own_places)
{
    assert_tokens(encode(" a<t>a"), SPACE, SPACE_A, TURN, SPACE_A);
    assert_tokens(encode_with(PREFIX_SCHEME_KEY, "always", " a<t>a"), SPACE_A, TURN, SPACE_A);
    assert_tokens(encode_with(PREFIX_SCHEME_KEY, "first", "a<t>a"), SPACE_A, TURN, A);
    assert_tokens(encode_with(PREFIX_SCHEME_KEY, "first", "<t>a"), TURN, A);
}

UNIT_TEST(phi3s_tokens_swallow_the_white_space_after_them)
{
    assert_tokens(encode("<t>\na"), TURN, SPACE, '\n', A);
    assert_tokens(encode_with("general.name", "My PHI-3.5",
                              "<t>\n\xC2\xA0"
                              "a"),
                  TURN, SPACE_A);
}

static void assert_span(struct span found, const char *expected)
{
    assert_true(span_equals(found, expected));
}

UNIT_TEST(a_reply_starts_without_the_prefix_and_goes_on_without_one)
{
    struct metadata metadata = pieces();
    struct tokenizer *tokenizer = open_tokenizer(&metadata);
    assert_span(tokenizer_piece(tokenizer, SPACE_A), " a");
    assert_span(tokenizer_opening_piece(tokenizer, SPACE_A), "a");
    assert_span(tokenizer_piece(tokenizer, 0xC3), "\xC3");
    assert_span(tokenizer_piece(tokenizer, THINK), ""); /* the reply parser prints it */
    assert_span(tokenizer_piece(tokenizer, TURN), "");
    struct tokens tokens = {0};
    struct error error;
    assert_succeeds(tokenizer_encode_continuation(tokenizer, span_of("a<t>"), &tokens, &error),
                    &error);
    assert_tokens(tokens, A, '<', 't', '>');
    tokenizer_destroy(tokenizer);
    metadata_free(&metadata);
}

UNIT_TEST(vocabularies_are_the_same_if_their_ordinary_tokens_are)
{
    struct metadata metadata[] = {small_vocabulary("gpt-2"), small_vocabulary("qwen2"), pieces()};
    struct tokenizer *first = open_tokenizer(&metadata[0]);
    for (size_t i = 1; i < COUNT_OF(metadata); i++) {
        struct tokenizer *other = open_tokenizer(&metadata[i]);
        assert_int_equal(tokenizer_same_vocabulary(first, other), i == 1);
        tokenizer_destroy(other);
        metadata_free(&metadata[i]);
    }
    tokenizer_destroy(first);
    metadata_free(&metadata[0]);
}

/* Renders user, assistant, user. Frees the metadata. */
static struct tokens two_turns(struct metadata metadata, const char *source, int32_t ending)
{
    const struct message messages[] = {TEXT_MESSAGE("user", "a"), TEXT_MESSAGE("assistant", "b"),
                                       TEXT_MESSAGE("user", "a")};
    metadata_set_text(&metadata, "tokenizer.chat_template", span_of(source));
    struct tokenizer *tokenizer = open_tokenizer(&metadata);
    assert_true(tokenizer_ends_turn(tokenizer, ending));
    assert_true(tokenizer_ends_turn(tokenizer, tokenizer_vocabulary(tokenizer)->eos));
    struct error error;
    struct chat_format *format = chat_format_create(&metadata, tokenizer, NULL, &error);
    struct chat_request request = {.messages = messages, .message_count = COUNT_OF(messages)};
    struct tokens tokens = {0};
    const struct reply_syntax *opened;
    assert_succeeds(format && chat_format_prompt(format, &request, &tokens, &opened, &error),
                    &error);
    chat_format_destroy(format);
    tokenizer_destroy(tokenizer);
    metadata_free(&metadata);
    return tokens;
}

#define TURNS(ending) "{% for m in messages %}{{ m.content }}" ending "{% endfor %}"

UNIT_TEST(a_chat_has_one_bos_on_llama3_and_gemma_and_none_on_qwen)
{
    assert_tokens(
        two_turns(small_vocabulary("llama-bpe"), "{{ bos_token }}" TURNS("<|im_end|>"), SMALL_STOP),
        SMALL_BOS, 'a', SMALL_STOP, 'b', SMALL_STOP, 'a', SMALL_STOP);
    struct metadata gemma = pieces();
    metadata_set_bool(&gemma, SPACE_PREFIX_KEY, false);
    assert_tokens(two_turns(gemma, "{{ bos_token }}" TURNS("<end_of_turn>"), END_OF_TURN), BOS, A,
                  END_OF_TURN, B, END_OF_TURN, A, END_OF_TURN);
    assert_tokens(two_turns(small_vocabulary("qwen2"), TURNS("<|im_end|>"), SMALL_STOP), 'a',
                  SMALL_STOP, 'b', SMALL_STOP, 'a', SMALL_STOP);
}

UNIT_TEST(gemmas_html_tag_ends_no_turn)
{
    struct metadata metadata = pieces();
    struct tokenizer *tokenizer = open_tokenizer(&metadata);
    assert_false(tokenizer_ends_turn(tokenizer, STRIKE));
    assert_span(tokenizer_piece(tokenizer, STRIKE), "</s>");
    tokenizer_destroy(tokenizer);
    metadata_free(&metadata);
}

UNIT_TEST(gemma4_merges_by_rank_with_a_bos_and_no_prefix)
{
    static const char *const keys[] = {"tokenizer.ggml.model", "tokenizer.ggml.pre"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct metadata metadata = pieces();
        struct error error;
        metadata_set_text(&metadata, keys[i], span_of("gemma4"));
        metadata_set_bool(&metadata, "tokenizer.ggml.add_bos_token", false);
        assert_null(tokenizer_create(&metadata, &error));
        assert_contains(error.message, "no merges");
        metadata_set_texts(&metadata, MERGES_KEY, (struct span[]){span_of("a a"), span_of("a b")},
                           2);
        struct tokenizer *tokenizer = open_tokenizer(&metadata);
        struct tokens tokens = {0};
        assert_succeeds(tokenizer_encode(tokenizer, span_of("aab é"), true, &tokens, &error),
                        &error);
        assert_tokens(tokens, AA, B, SPACE, 0xC3, 0xA9);
        assert_int_equal(tokenizer_added_bos(tokenizer), BOS);
        assert_span(tokenizer_opening_piece(tokenizer, SPACE_A), " a");
        tokenizer_destroy(tokenizer);
        metadata_free(&metadata);
    }
}

UNIT_TEST(a_byte_token_that_is_listed_as_ordinary_prints_its_byte)
{
    struct metadata metadata = pieces();
    metadata_set_i32s(&metadata, "tokenizer.ggml.token_type", NULL, 0);
    struct tokenizer *tokenizer = open_tokenizer(&metadata);
    assert_span(tokenizer_piece(tokenizer, 'x'), "x");
    tokenizer_destroy(tokenizer);
    metadata_free(&metadata);
}

UNIT_TEST(scores_that_do_not_fit_are_refused)
{
    struct metadata metadata = pieces();
    struct error error;
    metadata_set_float(&metadata, SCORES_KEY, 1);
    assert_null(tokenizer_create(&metadata, &error));
    assert_contains(error.message, "one float for each token");
    metadata_free(&metadata);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_highest_score_merges_first_and_then_the_leftmost),
        cmocka_unit_test(what_joins_no_token_falls_back_on_bytes),
        cmocka_unit_test(each_scheme_puts_spaces_in_its_own_places),
        cmocka_unit_test(phi3s_tokens_swallow_the_white_space_after_them),
        cmocka_unit_test(a_reply_starts_without_the_prefix_and_goes_on_without_one),
        cmocka_unit_test(vocabularies_are_the_same_if_their_ordinary_tokens_are),
        cmocka_unit_test(a_chat_has_one_bos_on_llama3_and_gemma_and_none_on_qwen),
        cmocka_unit_test(gemmas_html_tag_ends_no_turn),
        cmocka_unit_test(gemma4_merges_by_rank_with_a_bos_and_no_prefix),
        cmocka_unit_test(a_byte_token_that_is_listed_as_ordinary_prints_its_byte),
        cmocka_unit_test(scores_that_do_not_fit_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
