#include <math.h>

#include "engine/base/common.h"
#include "engine/sample/sampler.h"
#include "tests/support/noise.h"
#include "tests/support/unit.h"

enum {
    VOCABULARY = 5003,
    DRAWS = 3000,
};

/* Four tokens, in different slices, share all the probability. */
static const int32_t ids[] = {4100, 7, 5002, 900};
static const double shares[] = {0.5, 0.3, 0.15, 0.05};

static struct pool *pool;
static struct sampler *sampler;
static float logits[VOCABULARY + SUM_LANES];

static int set_up(void **state)
{
    (void)state;
    struct error error;
    pool = pool_create(1, &error);
    sampler = sampler_create(instruction_set_find(NULL)->kernels, pool, VOCABULARY);
    for (size_t i = 0; i < COUNT_OF(logits); i++)
        logits[i] = i < VOCABULARY ? -100 : -INFINITY;
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        logits[ids[i]] = (float)log(shares[i]) + 2;
    return !pool || !sampler;
}

static int tear_down(void **state)
{
    (void)state;
    sampler_destroy(sampler);
    pool_destroy(pool);
    return 0;
}

static struct sample_result choose(struct sample_request request)
{
    struct sample_result sample;
    request.logits = logits;
    assert_true(sampler_choose(sampler, &request, &sample));
    return sample;
}

static struct sampling chain(float temperature, int32_t top_k, float top_p, float min_p)
{
    return (struct sampling){temperature, top_k, top_p, min_p, 1, .repeat_last_n = 64};
}

/* Within four standard deviations of these weights; a weight of zero is never drawn. */
static void assert_draws(struct sampling settings, const double weights[COUNT_OF(ids)])
{
    double counts[COUNT_OF(ids)] = {0};
    for (uint64_t index = 0; index < DRAWS; index++) {
        int32_t id =
            choose((struct sample_request){.settings = &settings, .index = index}).chosen.id;
        for (size_t i = 0; i < COUNT_OF(ids); i++)
            counts[i] += id == ids[i];
    }
    assert_true(counts[0] + counts[1] + counts[2] + counts[3] == DRAWS);
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        double p = weights[i] / (weights[0] + weights[1] + weights[2] + weights[3]);
        assert_true(fabs(counts[i] - DRAWS * p) <= 4 * sqrt(DRAWS * p * (1 - p)));
    }
}

UNIT_TEST(each_step_of_the_chain_cuts_as_llama_cpp_does)
{
    assert_draws(chain(1, 10, 1, 0), shares);
    assert_draws(chain(0, 40, 1, 0), (double[]){1, 0, 0, 0});
    assert_draws(chain(1, 2, 1, 0), (double[]){0.5, 0.3, 0, 0});
    assert_draws(chain(1, 0, 0.81F, 0), (double[]){0.5, 0.3, 0.15, 0});
    /* Of the best three, the first two are 0.84. */
    assert_draws(chain(1, 3, 0.81F, 0), (double[]){0.5, 0.3, 0, 0});
    assert_draws(chain(1, 10, 1, 0.2F), (double[]){0.5, 0.3, 0.15, 0});
    assert_draws(chain(1, 0, 1, 0.0999F), shares);
    assert_draws(chain(1, 0, 1, 1), (double[]){1, 0, 0, 0});
    /* The temperature comes last, so it does not change what min-p keeps. */
    assert_draws(chain(0.5F, 10, 1, 0.2F), (double[]){0.25, 0.09, 0.0225, 0});
}

UNIT_TEST(reports_the_models_own_probabilities)
{
    struct sampling settings = chain(0.3F, 1, 1, 0);
    settings.repeat_penalty = 5;
    struct sample_result sample =
        choose((struct sample_request){.settings = &settings, .history = ids, .history_count = 1});
    assert_int_equal(sample.chosen.id, ids[1]);
    assert_float_equal(sample.chosen.probability, shares[1], 1e-6);
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        assert_int_equal(sample.likeliest[i].id, ids[i]);
        assert_float_equal(sample.likeliest[i].probability, shares[i], 1e-6);
        assert_float_equal(sampler_log_probability(sampler, logits, ids[i]), log(shares[i]), 1e-6);
    }
}

UNIT_TEST(the_penalty_counts_a_token_once_and_only_in_its_window)
{
    int32_t history[64 + 1] = {ids[0], ids[0], ids[0]};
    struct sampling settings = chain(0, 0, 1, 0);
    settings.repeat_penalty = 1.5F; /* 1.31 / 1.5 is still above 0.80 */
    struct sample_request request = {.settings = &settings, .history = history, .history_count = 3};
    assert_int_equal(choose(request).chosen.id, ids[0]);
    settings.repeat_penalty = 2;
    assert_int_equal(choose(request).chosen.id, ids[1]);
    history[1] = history[2] = 0;
    request.history_count = COUNT_OF(history);
    assert_int_equal(choose(request).chosen.id, ids[0]);
}

/* The logits are 1.31, 0.80, 0.10 and -1.00. */
UNIT_TEST(presence_counts_once_and_frequency_each_time)
{
    const int32_t history[] = {ids[0], ids[0], ids[0], 0};
    struct sampling settings = chain(0, 0, 1, 0);
    const struct sample_request request = {
        .settings = &settings, .history = history, .history_count = COUNT_OF(history)};
    const struct {
        float repeat, presence, frequency;
        int32_t last_n, winner;
    } cases[] = {
        {1, 0.5F, 0, 64, 0},    {1, 0.52F, 0, 64, 1}, {1, 0, 0.17F, 64, 0}, {1, 0, 0.18F, 64, 1},
        {1, 0, 0.18F, 3, 0},    {1, 0, 0.18F, -1, 1}, {1, 9, 9, 1, 0},      {9, 9, 9, 0, 0},
        {1.5F, 0.1F, 0, 64, 1}, /* 1.31 / 1.5 - 0.1; in the other order it would still win */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        settings.repeat_penalty = cases[i].repeat;
        settings.presence_penalty = cases[i].presence;
        settings.frequency_penalty = cases[i].frequency;
        settings.repeat_last_n = cases[i].last_n;
        assert_int_equal(choose(request).chosen.id, ids[cases[i].winner]);
    }
}

UNIT_TEST(a_negative_penalty_lifts_a_token_from_any_slice)
{
    struct sampling settings = chain(0, 0, 1, 0);
    settings.frequency_penalty = -60;
    const int32_t history[] = {2000, 2000};
    struct sample_request request = {.settings = &settings, .history = history, .history_count = 2};
    assert_int_equal(choose(request).chosen.id, 2000);
    assert_true(logits[2000] == -100);
    request.suppressed = history;
    request.suppressed_count = 1;
    assert_int_equal(choose(request).chosen.id, ids[0]);
}

UNIT_TEST(a_suppressed_token_is_neither_drawn_nor_offered)
{
    static int32_t suppressed[VOCABULARY];
    size_t count = 0;
    for (int32_t id = 0; id <= VOCABULARY; id++) /* the last is past a draft model's vocabulary */
        if (id != ids[1] && id != ids[3])
            suppressed[count++] = id;
    const struct sampling greedy = chain(0, 40, 1, 0);
    struct sample_result sample = choose((struct sample_request){
        .settings = &greedy, .suppressed = suppressed, .suppressed_count = count});
    assert_int_equal(sample.chosen.id, ids[1]);
    assert_float_equal(sample.chosen.probability, 0.3 / 0.35, 1e-6);
    assert_int_equal(sample.likeliest[1].id, ids[3]);
    assert_int_equal(sample.likeliest[2].id, -1);
    assert_draws(chain(1, 0, 1, 0), (double[]){0, 0.3, 0, 0.05});
}

UNIT_TEST(a_token_past_a_draft_models_vocabulary_is_not_penalized)
{
    struct sampling greedy = chain(0, 40, 1, 0);
    greedy.presence_penalty = 1;
    const int32_t history[] = {INT32_MAX, ids[0]};
    const struct sample_request request = {
        .settings = &greedy, .history = history, .history_count = COUNT_OF(history)};
    assert_int_equal(choose(request).chosen.id, ids[1]);
}

UNIT_TEST(a_draw_depends_on_the_seed_and_the_index_alone)
{
    const struct sampling settings = chain(1, 40, 1, 0);
    size_t changed = 0;
    for (uint64_t index = 0; index < 50; index++) {
        struct sample_request request = {.settings = &settings, .seed = 1, .index = index};
        int32_t first = choose(request).chosen.id;
        request.seed = 2;
        changed += choose(request).chosen.id != first;
        request.seed = 1;
        assert_int_equal(choose(request).chosen.id, first);
    }
    assert_in_range(changed, 15, 45);
}

UNIT_TEST(finds_the_likeliest_among_many_with_ties_to_the_lowest_id)
{
    noise_floats(&(struct noise){5}, logits, VOCABULARY, 40);
    for (size_t i = 0; i < VOCABULARY; i++)
        logits[i] = floorf(logits[i] * 20);
    const struct sampling settings = SAMPLING_DEFAULTS;
    struct sample_result sample = choose((struct sample_request){.settings = &settings});
    for (size_t rank = 0; rank < SAMPLING_ALTERNATIVES; rank++) {
        size_t best = 0;
        for (size_t i = 1; i < VOCABULARY; i++)
            best = logits[i] > logits[best] ? i : best;
        assert_int_equal(sample.likeliest[rank].id, best);
        logits[best] = -INFINITY;
    }
}

UNIT_TEST(refuses_logits_that_are_not_numbers)
{
    const struct sampling settings = SAMPLING_DEFAULTS;
    const struct sample_request request = {.logits = logits, .settings = &settings};
    struct sample_result sample;
    logits[3] = INFINITY;
    assert_false(sampler_choose(sampler, &request, &sample));
    for (size_t i = 0; i < VOCABULARY; i++)
        logits[i] = NAN;
    assert_false(sampler_choose(sampler, &request, &sample));
}

#define SAMPLER_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

UNIT_TEST(a_mask_applies_before_top_k_and_may_be_shorter_than_the_vocabulary)
{
    static float masked[COUNT_OF(logits)];
    uint64_t allowed[16] = {[900 / 64] = (uint64_t)1 << 900 % 64, [1] = 1};
    const struct sampling settings = chain(1, 1, 1, 0);
    const struct sample_request request = {memcpy(masked, logits, sizeof logits), &settings,
                                           .allowed = allowed, .allowed_words = COUNT_OF(allowed)};
    struct sample_result sample;
    assert_true(sampler_choose(sampler, &request, &sample));
    assert_int_equal(sample.chosen.id, 900);
    assert_float_equal(sample.chosen.probability, 1, 1e-6);
    assert_true(sample.likeliest[1].id == 64 && sample.likeliest[2].id == -1);
    memset(allowed, 0, sizeof allowed);
    assert_false(sampler_choose(sampler, &request, &sample));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_token_past_a_draft_models_vocabulary_is_not_penalized,
                                        set_up, tear_down),
        SAMPLER_TEST(a_mask_applies_before_top_k_and_may_be_shorter_than_the_vocabulary),
        SAMPLER_TEST(each_step_of_the_chain_cuts_as_llama_cpp_does),
        SAMPLER_TEST(reports_the_models_own_probabilities),
        SAMPLER_TEST(the_penalty_counts_a_token_once_and_only_in_its_window),
        SAMPLER_TEST(presence_counts_once_and_frequency_each_time),
        SAMPLER_TEST(a_negative_penalty_lifts_a_token_from_any_slice),
        SAMPLER_TEST(a_suppressed_token_is_neither_drawn_nor_offered),
        SAMPLER_TEST(a_draw_depends_on_the_seed_and_the_index_alone),
        SAMPLER_TEST(finds_the_likeliest_among_many_with_ties_to_the_lowest_id),
        SAMPLER_TEST(refuses_logits_that_are_not_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
