#include <math.h>

#include "engine/bench/divergence.h"
#include "tests/support/scratch.h"
#include "tests/support/tiny_model.h"
#include "tests/support/unit.h"

enum { LENGTH = 24, SCORED = LENGTH / 2 - 1 };

static struct runner *open_tiny(const char *type)
{
    struct error error;
    const struct engine_config config = {scratch_path(type), .threads = 2, .context = LENGTH,
                                         .batch = 4};
    assert_succeeds(
        tiny_model_write(config.model_path, &(struct tiny_model_options){.type = type}, &error),
        &error);
    struct runner *runner = runner_open(&config, PERPLEXITY_LOGIT_ROWS, &error);
    assert_succeeds(runner, &error);
    return runner;
}

/* Of the token after the first `count`. Returns the likeliest. */
static size_t predict(struct runner *runner, const int32_t *tokens, size_t count, double *chances)
{
    sequence_rewind(runner->sequence, NULL, 0);
    runner_feed(runner, &(struct feed){tokens, count, .logit_rows = 1});
    double total = 0;
    size_t top = 0;
    for (size_t i = 0; i < TINY_BASE_TOKENS; i++) {
        total += chances[i] = exp((double)forward_logits(runner->forward, 0)[i]);
        top = chances[i] > chances[top] ? i : top;
    }
    for (size_t i = 0; i < TINY_BASE_TOKENS; i++)
        chances[i] /= total;
    return top;
}

UNIT_TEST(it_equals_the_definition_token_by_token)
{
    struct runner *model = open_tiny("Q4_0"), *base = open_tiny("Q8_0");
    int32_t tokens[LENGTH];
    for (int32_t i = 0; i < LENGTH; i++)
        tokens[i] = i * 37 % 256;
    struct error error;
    struct divergence divergence = {0};
    assert_succeeds(divergence_add_chunk(&divergence, model, base, tokens, TOKEN_NONE, &error),
                    &error);
    assert_int_equal(divergence.kl.count, SCORED);

    double agreed = 0, largest = 0;
    for (size_t at = 0; at < SCORED; at++) {
        double p[TINY_BASE_TOKENS], q[TINY_BASE_TOKENS], kl = 0;
        size_t count = LENGTH / 2 + 1 + at;
        agreed += predict(base, tokens, count, p) == predict(model, tokens, count, q);
        for (size_t i = 0; i < TINY_BASE_TOKENS; i++)
            kl += p[i] * log(p[i] / q[i]);
        assert_true(kl > 1e-4);
        assert_float_equal(divergence.values[at], kl, 2e-6);
        largest = fmax(largest, kl);
    }
    assert_float_equal(divergence.agreement.mean, agreed / SCORED, 1e-6);
    divergence_sort(&divergence);
    assert_float_equal(divergence_percentile(&divergence, 0.95),
                       (divergence.values[SCORED - 2] + largest) / 2, 2e-6);
    divergence_free(&divergence);
    runner_close(model);
    runner_close(base);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_equals_the_definition_token_by_token)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
