#include "engine/base/common.h"
#include "engine/remote/overflow.h"
#include "tests/support/unit.h"

UNIT_TEST(the_numbers_are_read_in_each_servers_words)
{
    static const char *const complaints[] = {
        "{\"type\":\"exceed_context_size_error\",\"message\":\"the request exceeds the available "
        "context size\",\"n_prompt_tokens\":530,\"n_ctx\":512}",
        "request (530 tokens) exceeds the available context size (512 tokens)",
        "greater than the context length (n_keep: 530 >= n_ctx: 512)",
        "maximum context length is 512 tokens. However, your messages resulted in 530 tokens.",
        "maximum context length is 512 tokens. However, you requested 630 tokens (530 in the "
        "messages, 100 in the completion)",
        "maximum context length is 512 tokens and your request has 530 input tokens (9 > 512 - "
        "530)",
        "maximum context length is 512 tokens. However, you requested 9 output tokens and your "
        "prompt contains at least 530 input tokens",
        "The input (530 tokens) is longer than the model's context length (512 tokens).",
        "maximum context length of 512 tokens. You requested a total of 630 tokens: 530 tokens "
        "from the input messages",
        "`inputs` tokens + `max_new_tokens` must be <= 512. Given: 530 `inputs` tokens and 9 "
        "`max_new_tokens`",
        "Prompt contains 530 tokens, too large for model with 512 maximum context length",
        "prompt is too long: 530 tokens > 512 maximum",
        "The input token count (530) exceeds the maximum number of tokens allowed (512)",
        "This model's maximum prompt length is 512 but the request contains 530 tokens",
    };
    for (size_t i = 0; i < COUNT_OF(complaints); i++) {
        struct overflow overflow = {0};
        assert_true(overflow_read(complaints[i], &overflow));
        assert_int_equal(overflow.context, 512);
        assert_int_equal(overflow.prompt, 530);
        assert_int_equal(overflow.excess, 18);
    }
}

static size_t excess_of(const char *refusal)
{
    struct overflow overflow = {0};
    assert_true(overflow_read(refusal, &overflow));
    return overflow.excess;
}

UNIT_TEST(an_excess_needs_both_numbers_in_tokens)
{
    assert_int_equal(excess_of("prompt is too long: 512 tokens > 512 maximum"), 1);
    assert_int_equal(excess_of("Please reduce the length of the messages or completion"), 0);
    assert_int_equal(excess_of("context length is 512 tokens and your request has 9 input"), 0);
    assert_int_equal(excess_of("context length is 512; your prompt contains 9000 characters"), 0);
    assert_int_equal(excess_of("context length is 8,192; your prompt contains 9000 tokens"), 0);
    assert_int_equal(excess_of("prompt is too long: 99999999999999999999 tokens > 512"), 0);
}

UNIT_TEST(other_complaints_are_no_overflow)
{
    struct overflow overflow;
    assert_false(overflow_read("Rate limit: too many tokens (900 of 512 a minute)", &overflow));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_numbers_are_read_in_each_servers_words),
        cmocka_unit_test(an_excess_needs_both_numbers_in_tokens),
        cmocka_unit_test(other_complaints_are_no_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
