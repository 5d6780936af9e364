#include "engine/bench/statistics.h"

#include <math.h>
#include <stdio.h>

#include "engine/base/common.h"

/* Interleaved runs share the machine's drift, but their pages still lie in different places. */
static const double FLOOR_INTERLEAVED = 0.02;

/* A machine's speed drifts between minutes by more than any one process can see. */
static const double FLOOR_APART = 0.08;

/* These bounds keep the results finite for any input file. */
static const double CPU_WAIT_MAX = 0.99, THRESHOLD_MAX = 100;

/* In standard deviations of the other values. */
static const double OUTLIER_DISTANCE = 6;

enum {
    OUTLIER_LEAST_COUNT = 5,
    BLOCKS = 8,
    BLOCK_LEAST_TOKENS = 4,
};

/* Welford's method. */
void moments_add(struct sample_moments *moments, double value)
{
    moments->least = moments->count > 0 ? fmin(moments->least, value) : value;
    moments->most = moments->count > 0 ? fmax(moments->most, value) : value;
    double difference = value - moments->mean;
    moments->mean += difference / (double)++moments->count;
    moments->squares += difference * (value - moments->mean);
}

double moments_deviation(struct sample_moments moments)
{
    return moments.count > 1 ? sqrt(moments.squares / (double)(moments.count - 1)) : 0;
}

double moments_error(struct sample_moments moments)
{
    return moments.count > 1 ? moments_deviation(moments) / sqrt((double)moments.count) : 0;
}

/* One run that the system stalled would otherwise hide any difference. */
static struct sample_moments without_outlier(struct sample_moments all)
{
    if (all.count < OUTLIER_LEAST_COUNT)
        return all;
    double extreme = all.most - all.mean > all.mean - all.least ? all.most : all.least;
    struct sample_moments rest = {.count = all.count - 1};
    rest.mean = all.mean - (extreme - all.mean) / (double)rest.count;
    rest.squares = fmax(all.squares - (extreme - all.mean) * (extreme - rest.mean), 0);
    return fabs(extreme - rest.mean) > OUTLIER_DISTANCE * moments_deviation(rest) ? rest : all;
}

struct measurement measurement_of_latencies(const float *latencies, size_t count)
{
    if (count < (size_t)BLOCKS * BLOCK_LEAST_TOKENS)
        return (struct measurement){0};
    struct sample_moments blocks = {0};
    for (size_t block = 0; block < BLOCKS; block++) {
        struct sample_moments tokens = {0};
        for (size_t i = count * block / BLOCKS; i < count * (block + 1) / BLOCKS; i++)
            moments_add(&tokens, latencies[i]);
        moments_add(&blocks, tokens.mean);
    }
    if (blocks.mean <= 0)
        return (struct measurement){0};
    return (struct measurement){.error = moments_error(blocks) / blocks.mean, .samples = BLOCKS};
}

void speed_series_add(struct speed_series *series, struct measurement measurement)
{
    if (series->logs.count == 0)
        *series = (struct speed_series){.first = measurement, .earliest_ms = UINT64_MAX};
    moments_add(&series->logs, log(measurement.speed));
    moments_add(&series->cpu_wait, fmin(measurement.cpu_wait, CPU_WAIT_MAX));
    if (measurement.time_ms > 0) {
        series->earliest_ms = size_min(series->earliest_ms, measurement.time_ms);
        series->latest_ms = size_max(series->latest_ms, measurement.time_ms);
    }
}

double speed_series_mean(const struct speed_series *series)
{
    return series->logs.count > 0 ? exp(without_outlier(series->logs).mean) : 0;
}

/* The 97.5th percentile of Student's t. Past the table, the formula is within 0.5%. */
static double student_t(double freedom)
{
    static const double table[] = {12.706, 4.303, 3.182, 2.776, 2.571,
                                   2.447,  2.365, 2.306, 2.262, 2.228};
    size_t whole = (size_t)fmin(fmax(freedom + 1e-9, 1), 1e6);
    return whole <= COUNT_OF(table) ? table[whole - 1] : 1.96 + 2.55 / (double)whole;
}

static struct speed_change classify_change(double log_ratio, double threshold)
{
    enum speed_verdict verdict = fabs(log_ratio) <= threshold ? VERDICT_WITHIN_NOISE
                                 : log_ratio > 0              ? VERDICT_FASTER
                                                              : VERDICT_SLOWER;
    return (struct speed_change){exp(log_ratio), fmin(threshold, THRESHOLD_MAX), verdict};
}

struct speed_change change_of_rounds(struct sample_moments log_ratios)
{
    if (log_ratios.count < 2)
        return (struct speed_change){.ratio = log_ratios.count > 0 ? exp(log_ratios.mean) : 0};
    log_ratios = without_outlier(log_ratios);
    double margin = student_t((double)log_ratios.count - 1) * moments_error(log_ratios);
    return classify_change(log_ratios.mean, FLOOR_INTERLEAVED + margin);
}

/* With several processes, each is a sample. With one, the samples are those within it. */
static struct measurement error_of(const struct speed_series *series)
{
    if (series->logs.count < 2)
        return series->first;
    struct sample_moments logs = without_outlier(series->logs);
    return (struct measurement){.error = moments_error(logs), .samples = logs.count};
}

/* Half of the confidence interval of a difference, by Welch's method. */
static double welch_margin(struct measurement a, struct measurement b)
{
    double of_a = a.error * a.error, of_b = b.error * b.error, variance = of_a + of_b;
    if (variance == 0)
        return 0;
    double part_a = of_a / variance, part_b = of_b / variance;
    double freedom =
        1 / (part_a * part_a / (double)(a.samples - 1) + part_b * part_b / (double)(b.samples - 1));
    return student_t(freedom) * sqrt(variance);
}

/* Whether the series were interleaved: they overlap for more than a third of their joint span. */
static bool were_interleaved(const struct speed_series *a, const struct speed_series *b)
{
    uint64_t begin = size_max(a->earliest_ms, b->earliest_ms);
    uint64_t end = size_min(a->latest_ms, b->latest_ms);
    uint64_t span = size_max(a->latest_ms, b->latest_ms) - size_min(a->earliest_ms, b->earliest_ms);
    return begin < end && end - begin > span / 3;
}

struct speed_change change_between(const struct speed_series *baseline,
                                   const struct speed_series *other)
{
    if (baseline->logs.count == 0 || other->logs.count == 0)
        return (struct speed_change){0};
    double log_ratio = log(speed_series_mean(other) / speed_series_mean(baseline));
    struct measurement a = error_of(baseline), b = error_of(other);
    if (a.samples < 2 || b.samples < 2)
        return (struct speed_change){.ratio = exp(log_ratio)};
    if (were_interleaved(baseline, other))
        return classify_change(log_ratio, FLOOR_INTERLEAVED + welch_margin(a, b));
    /* Steady load on the slower side leaves no scatter, yet may be all of the difference. */
    double cpu_wait = (log_ratio < 0 ? other : baseline)->cpu_wait.mean;
    return classify_change(log_ratio, FLOOR_APART + welch_margin(a, b) - log1p(-cpu_wait));
}

struct speed_change change_of_part(struct speed_change whole, double share, double ratio)
{
    if (whole.verdict == VERDICT_UNKNOWN || ratio <= 0 || share <= 0)
        return (struct speed_change){.ratio = ratio};
    return classify_change(log(ratio), whole.threshold / sqrt(fmin(share, 1)));
}

double change_noise(struct speed_change change)
{
    return fabs(expm1(change.ratio < 1 ? -change.threshold : change.threshold));
}

const char *verdict_name(enum speed_verdict verdict)
{
    static const char *const names[] = {[VERDICT_UNKNOWN] = "unknown",
                                        [VERDICT_WITHIN_NOISE] = "within noise",
                                        [VERDICT_FASTER] = "faster",
                                        [VERDICT_SLOWER] = "slower"};
    return names[verdict];
}

struct change_text change_describe(struct speed_change change)
{
    struct change_text out = {""};
    double percent = (change.ratio - 1) * 100;
    if (change.verdict == VERDICT_WITHIN_NOISE && change_noise(change) > 1)
        snprintf(out.text, sizeof out.text, "%+.1f%%, within noise of over 100%%", percent);
    else if (change.verdict != VERDICT_UNKNOWN)
        snprintf(out.text, sizeof out.text, "%+.1f%% ±%.1f%% %s", percent,
                 change_noise(change) * 100, verdict_name(change.verdict));
    else if (change.ratio > 0)
        snprintf(out.text, sizeof out.text, "%+.1f%%, noise unknown", percent);
    return out;
}
