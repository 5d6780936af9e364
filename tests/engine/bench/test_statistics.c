#include <math.h>

#include "engine/base/common.h"
#include "engine/bench/statistics.h"
#include "tests/support/noise.h"
#include "tests/support/unit.h"

enum { COMPARISONS = 1000, RUNS = 5, TOKENS = 128 };

static const double SLOWDOWN = 1.15;

/* Nearly normal, with a deviation of 1. */
static double draw(struct noise *noise)
{
    double sum = 0;
    for (int i = 0; i < 12; i++)
        sum += noise_bits(noise) / 4294967296.0;
    return sum - 6;
}

/* The logarithm of a run's speed, of which one in thirty stalls. */
static double draw_run(struct noise *noise, double scatter)
{
    return scatter * draw(noise) - (noise_below(noise, 30) == 0 ? 0.7 : 0);
}

static struct speed_change in_rounds(struct noise *noise, double slowdown, double scatter)
{
    struct sample_moments log_ratios = {0};
    for (int i = 0; i < RUNS; i++) {
        double base = draw_run(noise, scatter);
        moments_add(&log_ratios, draw_run(noise, scatter) - log(slowdown) - base);
    }
    return change_of_rounds(log_ratios);
}

static struct speed_change in_folders(struct noise *noise, double slowdown, double scatter)
{
    struct speed_series sides[2] = {0};
    for (size_t i = 0; i < (size_t)2 * RUNS; i++) {
        double speed = exp(draw_run(noise, scatter)) / (i % 2 ? slowdown : 1);
        speed_series_add(&sides[i % 2], (struct measurement){speed, .time_ms = i + 1});
    }
    return change_between(&sides[0], &sides[1]);
}

/* A process has a speed of its own, and each token's latency follows the one before. */
static struct speed_change in_profiles(struct noise *noise, double slowdown, double scatter)
{
    struct speed_series sides[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        float latencies[TOKENS];
        double own = scatter * draw(noise), wander = 0, sum = 0;
        for (size_t i = 0; i < TOKENS; i++) {
            wander = 0.8 * wander + scatter / 2 * draw(noise);
            sum += latencies[i] = (float)(exp(own + wander) * (side ? slowdown : 1));
        }
        struct measurement measurement = measurement_of_latencies(latencies, TOKENS);
        measurement.speed = TOKENS / sum;
        speed_series_add(&sides[side], measurement);
    }
    return change_between(&sides[0], &sides[1]);
}

typedef struct speed_change comparer(struct noise *noise, double slowdown, double scatter);

static comparer *const comparers[] = {in_rounds, in_folders, in_profiles};

static int count_verdicts(comparer *compare, double slowdown, double scatter,
                          enum speed_verdict verdict)
{
    struct noise noise = {1};
    int count = 0;
    for (int i = 0; i < COMPARISONS; i++)
        count += compare(&noise, slowdown, scatter).verdict == verdict;
    return count;
}

UNIT_TEST(equal_speeds_are_seldom_told_apart)
{
    for (size_t i = 0; i < COUNT_OF(comparers); i++)
        assert_in_range(count_verdicts(comparers[i], 1, 0.03, VERDICT_WITHIN_NOISE), 970, 1000);
    assert_in_range(count_verdicts(in_rounds, 1, 0.2, VERDICT_WITHIN_NOISE), 900, 1000);
    assert_in_range(count_verdicts(in_folders, 1, 0.2, VERDICT_WITHIN_NOISE), 900, 1000);
}

UNIT_TEST(a_slowdown_of_15_percent_is_found)
{
    for (size_t i = 0; i < COUNT_OF(comparers); i++)
        assert_in_range(count_verdicts(comparers[i], SLOWDOWN, 0.02, VERDICT_SLOWER), 900, 1000);
}

static struct sample_moments moments_of(const double *values, size_t count)
{
    struct sample_moments moments = {0};
    for (size_t i = 0; i < count; i++)
        moments_add(&moments, values[i]);
    return moments;
}

UNIT_TEST(the_threshold_is_a_floor_and_students_interval)
{
    /* The mean is -0.1, and its error 0.01 / sqrt(2). The last is a stall. */
    const double values[] = {-0.12, -0.11, -0.1, -0.09, -0.08, -0.9};
    for (size_t count = 5; count <= 6; count++) {
        struct speed_change change = change_of_rounds(moments_of(values, count));
        assert_float_equal(change.threshold, 0.02 + 2.776 * 0.00707107, 1e-6);
        assert_string_equal(change_describe(change).text, "-9.5% ±3.9% slower");
    }
    assert_string_equal(change_describe(change_of_rounds(moments_of(values, 1))).text,
                        "-11.3%, noise unknown");
}

UNIT_TEST(correlated_latencies_count_as_few_samples)
{
    float latencies[TOKENS];
    for (size_t i = 0; i < TOKENS; i++)
        latencies[i] = i < TOKENS / 2 ? 0.9F : 1.1F;
    assert_float_equal(measurement_of_latencies(latencies, TOKENS).error, 0.1 / sqrt(7), 1e-6);
    assert_int_equal(measurement_of_latencies(latencies, 31).samples, 0);
}

UNIT_TEST(waiting_for_a_cpu_excuses_only_the_slower_side)
{
    struct speed_series quiet = {0}, slow_and_busy = {0}, fast_and_busy = {0};
    speed_series_add(&quiet, (struct measurement){100, 0.001, RUNS, .cpu_wait = 0});
    speed_series_add(&slow_and_busy, (struct measurement){70, 0.001, RUNS, .cpu_wait = 0.3});
    speed_series_add(&fast_and_busy, (struct measurement){130, 0.001, RUNS, .cpu_wait = 0.3});
    assert_int_equal(change_between(&quiet, &slow_and_busy).verdict, VERDICT_WITHIN_NOISE);
    assert_int_equal(change_between(&slow_and_busy, &quiet).verdict, VERDICT_WITHIN_NOISE);
    assert_int_equal(change_between(&quiet, &fast_and_busy).verdict, VERDICT_FASTER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_speeds_are_seldom_told_apart),
        cmocka_unit_test(a_slowdown_of_15_percent_is_found),
        cmocka_unit_test(the_threshold_is_a_floor_and_students_interval),
        cmocka_unit_test(correlated_latencies_count_as_few_samples),
        cmocka_unit_test(waiting_for_a_cpu_excuses_only_the_slower_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
