/* The search behind the quantizers: the evenly spaced grid that a short run of weights is rounded
 * to with the least error. Its arithmetic gives the same bits on every machine. */
#pragma once

#include "kernels/quant/block.h"

enum {
    FIT_CANDIDATES = 16 /* grids tried at once, one to a vector lane */
};

/* Level q stands for step * q + base. */
struct grid {
    float step;
    float base;
};

struct fit_run {
    const float *values;
    size_t count;          /* at most QUANT_GROUP */
    float lowest, highest; /* levels */
    float minimum, maximum;
    float importance[QUANT_GROUP]; /* the weight of each value's squared error */
    float total_importance, mean;
};

void fit_run_prepare(struct fit_run *run, const float *values, size_t count, int lowest,
                     int highest);

/* The value that is farthest from zero. */
static inline float fit_run_extreme(const struct fit_run *run)
{
    return run->maximum > -run->minimum ? run->maximum : run->minimum;
}

/* A grid through zero. Its step is negative if that gives the largest value the longer side. */
struct grid fit_symmetric(const struct fit_run *run);

/* A grid for levels from zero up, whose base is at most `base_limit`. */
struct grid fit_affine(const struct fit_run *run, float base_limit);

/* The index of the grid with the least error, without refitting. */
size_t fit_choose(const struct fit_run *run, const struct grid grids[FIT_CANDIDATES]);

/* Rounds the run to a grid. The levels are counted from the lowest. */
void fit_levels(const struct fit_run *run, struct grid grid, uint8_t *levels);

/* The whole number in the range that is nearest to `value`, ties to even; `lowest` for a NaN. */
static inline float nearest_level(float value, float lowest, float highest)
{
    /* Floats this large are whole, so the addition rounds. */
    const float rounder = 0x1.8p23F;
    value = (value + rounder) - rounder;
    value = value > lowest ? value : lowest;
    return value < highest ? value : highest;
}

static inline float inverse_or_zero(float value)
{
    return value != 0 ? 1 / value : 0;
}
