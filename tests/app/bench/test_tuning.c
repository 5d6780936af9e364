#include "app/bench/tuning.h"
#include "tests/support/unit.h"

/* Its five rounds drift alike for every candidate. `scatter` is its own. */
static void add(struct experiment *experiment, enum tuning_factor factor,
                struct tuned_settings settings, double prefill, double decode, double scatter)
{
    experiment_add(experiment, factor, settings);
    for (int round = 0; round < 5; round++) {
        double scale = (1 + 0.2 * round) * (1 + scatter * (round - 2));
        experiment->candidates[experiment->count - 1].rounds[round] =
            (struct trial_result){512, 32, prefill * scale, .decode = decode * scale};
    }
}

#define SETTING(flag, value) ((struct tuned_settings){{[TUNED_##flag] = {value}}})

static void assert_winner(const struct tuning *tuning, const char *expected)
{
    struct tuned_settings winner = tuning_winner(tuning);
    assert_string_equal(tuned_describe(&winner).text, expected);
}

UNIT_TEST(only_a_gain_beyond_the_noise_wins_and_never_a_cache_type)
{
    struct tuning tuning = {0};
    struct experiment *engine = &tuning.experiments[EXPERIMENT_ENGINE];
    add(engine, FACTOR_NONE, (struct tuned_settings){0}, 1000, 100, 0);
    add(engine, FACTOR_PLACEMENT, SETTING(PINNING, "0"), 1010, 101, 0);
    add(engine, FACTOR_PLACEMENT, SETTING(THREADS, "8"), 1300, 130, 0.2);
    add(engine, FACTOR_PLACEMENT, SETTING(THREADS, "16"), 1500, 80, 0);
    add(engine, FACTOR_CACHE, SETTING(KEY_TYPE, "q8_0"), 2000, 200, 0);
    assert_winner(&tuning, "");
    add(engine, FACTOR_PLACEMENT, SETTING(THREADS, "2"), 900, 130, 0.01);
    add(engine, FACTOR_PLACEMENT, SETTING(THREADS, "3"), 1100, 110, 0.01);
    add(engine, FACTOR_BATCH, SETTING(BATCH, "128"), 1060, 100, 0.01);
    assert_winner(&tuning, "-t 2 -b 128");
}

UNIT_TEST(drafting_stays_unless_it_loses_on_both_texts)
{
    struct tuning tuning = {0};
    for (enum experiment_kind kind = EXPERIMENT_PROSE; kind < EXPERIMENT_COUNT; kind++) {
        assert_winner(&tuning, "");
        add(&tuning.experiments[kind], FACTOR_NONE, (struct tuned_settings){0}, 1000, 100, 0);
        add(&tuning.experiments[kind], FACTOR_DRAFTING, SETTING(DRAFTING, "off"), 1000, 120, 0);
    }
    assert_winner(&tuning, "--draft off");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_gain_beyond_the_noise_wins_and_never_a_cache_type),
        cmocka_unit_test(drafting_stays_unless_it_loses_on_both_texts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
