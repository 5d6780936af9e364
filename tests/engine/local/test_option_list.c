#include "tests/support/unit.h"

#include <math.h>

#include "engine/local/option_list.h"
#include "tests/support/small_vocabulary.h"

/* SentencePiece. A byte's token has its value for an id. */
enum piece { SPACE = 256, A, B, SPACE_A, SPACE_B, PIECE_COUNT };

static struct metadata pieces(void)
{
    static const struct small_piece table[PIECE_COUNT] = {
        [SPACE] = {"▁", TOKEN_NORMAL, 0},    [A] = {"a", TOKEN_NORMAL, 0},
        [B] = {"b", TOKEN_NORMAL, 0},        [SPACE_A] = {"▁a", TOKEN_NORMAL, 0},
        [SPACE_B] = {"▁b", TOKEN_NORMAL, 0},
    };
    return small_sentencepiece(table, PIECE_COUNT, 0, 1);
}

UNIT_TEST(an_option_has_both_its_spellings_and_loses_what_goes_on_to_a_longer_one)
{
    struct error error;
    struct metadata metadata = pieces();
    struct tokenizer *tokenizer = tokenizer_create(&metadata, &error);
    assert_succeeds(tokenizer, &error);
    struct option_list list = {0};
    assert_succeeds(option_list_encode(&list, tokenizer, "[\"a\", \"b\", \"ab\", \"abb\"]", &error),
                    &error);
    /* Of each option, without and with the space. */
    const double chances[] = {0.1, 0.5, 0.15, 0.2, 0.05, 0.4, 0.01, 0.15};
    const double expected[] = {0.05 + 0.1, 0.15 + 0.2, 0.04 + 0.25, 0.01 + 0.15};
    assert_int_equal(list.count, COUNT_OF(chances));
    for (size_t i = 0; i < list.count; i++)
        list.spellings[i].logprob = log(chances[i]);

    struct option_scores scores;
    const struct spelling *winner = option_list_decide(&list, &scores);
    assert_int_equal(winner->tokens.ids[0], SPACE_B);
    assert_int_equal(scores.count, COUNT_OF(expected));
    for (size_t i = 0; i < scores.count; i++)
        assert_true(fabs(exp(scores.logprobs[i]) - expected[i]) < 1e-12);
    option_list_free(&list);
    tokenizer_destroy(tokenizer);
    metadata_free(&metadata);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_option_has_both_its_spellings_and_loses_what_goes_on_to_a_longer_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
