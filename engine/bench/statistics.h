/* Decides whether two speeds differ by more than their noise. One rule applies throughout: the 95%
 * confidence interval of the logarithm of their ratio must lie wholly beyond a floor, which allows
 * for systematic error. One gross outlier among five or more is left out. vitro-performance(7) has
 * the measurements behind the floors. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A running mean and variance. Zeroed, it is empty. */
struct sample_moments {
    size_t count;
    double mean;
    double squares; /* of the differences from the mean */
    double least, most;
};

void moments_add(struct sample_moments *moments, double value);

/* The sample's standard deviation, and the mean's standard error. Zero for under two values. */
double moments_deviation(struct sample_moments moments);
double moments_error(struct sample_moments moments);

/* A speed as one process measured it. */
struct measurement {
    double speed;     /* positive */
    double error;     /* its standard error, as a share of it */
    uint64_t samples; /* behind that error; with under two, it is unknown */
    double cpu_wait;  /* the share of the time that it was kept from a CPU */
    uint64_t time_ms; /* since 1970; zero if it is unknown */
};

/* The error of a run of latencies, with no speed. Neighbours are correlated, so the samples are the
 * means of a few long blocks. There are none if the run is too short. */
struct measurement measurement_of_latencies(const float *latencies, size_t count);

/* One speed as one or more processes measured it. Zeroed, it is empty. */
struct speed_series {
    struct measurement first;
    struct sample_moments logs, cpu_wait;
    uint64_t earliest_ms, latest_ms;
};

void speed_series_add(struct speed_series *series, struct measurement measurement);

/* The geometric mean; zero if the series is empty. */
double speed_series_mean(const struct speed_series *series);

enum speed_verdict {
    VERDICT_UNKNOWN, /* the noise is unknown */
    VERDICT_WITHIN_NOISE,
    VERDICT_FASTER,
    VERDICT_SLOWER,
};

struct speed_change {
    double ratio;     /* of the speed to the baseline's; zero if either is missing */
    double threshold; /* what the ratio's logarithm must exceed, either way */
    enum speed_verdict verdict;
};

/* From the logarithms of the ratios of runs that took turns in one process. */
struct speed_change change_of_rounds(struct sample_moments log_ratios);

struct speed_change change_between(const struct speed_series *baseline,
                                   const struct speed_series *other);

/* For a part that takes `share` of the time, and whose own speed changed by `ratio`. Disturbances
 * fall on the parts in proportion to their time, so a smaller one is noisier. */
struct speed_change change_of_part(struct speed_change whole, double share, double ratio);

/* The threshold as a relative change, to compare with `ratio` - 1. */
double change_noise(struct speed_change change);

/* "unknown", "within noise", "faster" or "slower". */
const char *verdict_name(enum speed_verdict verdict);

struct change_text {
    char text[96];
};

/* "-13.2% ±4.0% slower", or "+2.1%, noise unknown". Empty if there is no ratio. */
struct change_text change_describe(struct speed_change change);
