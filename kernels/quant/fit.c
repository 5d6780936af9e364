#include "kernels/quant/fit.h"

#include <math.h>

/* For each candidate grid, the importance-weighted sums of q, q * q and q * x, where q is the level
 * that it gives the value x. Errors and least-squares refits need only these. */
struct moments {
    float q[FIT_CANDIDATES], qq[FIT_CANDIDATES], qx[FIT_CANDIDATES];
};

void fit_run_prepare(struct fit_run *run, const float *values, size_t count, int lowest,
                     int highest)
{
    float minimum = values[0], maximum = values[0], magnitudes = 0;
    for (size_t i = 0; i < count; i++) {
        minimum = values[i] < minimum ? values[i] : minimum;
        maximum = values[i] > maximum ? values[i] : maximum;
        magnitudes += fabsf(values[i]);
    }
    *run =
        (struct fit_run){values, count, (float)lowest, (float)highest, minimum, maximum, {0}, 0, 0};

    /* Plain least squares clips large weights, which matter most to a model, so they count for
     * more. */
    float unit = magnitudes > 0x1p-60F ? (float)count / magnitudes : 0, total = 0, sum = 0;
    for (size_t i = 0; i < count; i++) {
        run->importance[i] = 1 + fabsf(values[i]) * unit;
        total += run->importance[i];
        sum += run->importance[i] * values[i];
    }
    run->total_importance = total;
    run->mean = sum / total;
}

static struct moments measure(const struct fit_run *run, const struct grid grids[FIT_CANDIDATES])
{
    float inverses[FIT_CANDIDATES], bases[FIT_CANDIDATES];
    for (size_t c = 0; c < FIT_CANDIDATES; c++) {
        inverses[c] = inverse_or_zero(grids[c].step);
        bases[c] = grids[c].base;
    }
    struct moments sums = {0};
    for (size_t i = 0; i < run->count; i++) {
        float x = run->values[i], importance = run->importance[i];
#pragma GCC unroll 4
        for (size_t c = 0; c < FIT_CANDIDATES; c++) {
            float q = nearest_level((x - bases[c]) * inverses[c], run->lowest, run->highest);
            float weighted = importance * q;
            sums.q[c] += weighted;
            sums.qq[c] += weighted * q;
            sums.qx[c] += weighted * x;
        }
    }
    return sums;
}

/* The candidate whose grid gives its measured levels the least squared error. */
static size_t least_error(const struct fit_run *run, const struct moments *sums,
                          const struct grid grids[FIT_CANDIDATES])
{
    float errors[FIT_CANDIDATES]; /* less the sum of x squared, which all share */
    for (size_t c = 0; c < FIT_CANDIDATES; c++) {
        float step = grids[c].step, base = grids[c].base;
        errors[c] = step * (step * sums->qq[c] + 2 * (base * sums->q[c] - sums->qx[c])) +
                    base * run->total_importance * (base - 2 * run->mean);
    }
    size_t best = 0;
    for (size_t c = 1; c < FIT_CANDIDATES; c++)
        best = errors[c] < errors[best] ? c : best;
    return best;
}

size_t fit_choose(const struct fit_run *run, const struct grid grids[FIT_CANDIDATES])
{
    struct moments sums = measure(run, grids);
    return least_error(run, &sums, grids);
}

/* The best step for candidate c's levels, given the base. */
static struct grid refit_step(const struct moments *sums, size_t c, float base)
{
    return (struct grid){(sums->qx[c] - base * sums->q[c]) * inverse_or_zero(sums->qq[c]), base};
}

struct grid fit_symmetric(const struct fit_run *run)
{
    /* The candidates put the largest value from a little inside the last level to past it. */
    float extreme = fit_run_extreme(run);
    float spacing = 0.0625F - run->lowest / 128;
    struct grid grids[FIT_CANDIDATES];
    for (size_t c = 0; c < FIT_CANDIDATES; c++)
        grids[c] = (struct grid){extreme / (run->lowest + ((float)c - 6) * spacing), 0};
    struct moments sums = measure(run, grids);
    for (size_t c = 0; c < FIT_CANDIDATES; c++)
        grids[c] = refit_step(&sums, c, 0);
    return grids[least_error(run, &sums, grids)];
}

static struct grid refit_affine(const struct fit_run *run, const struct moments *sums, size_t c,
                                float base_limit)
{
    float mean_level = sums->q[c] / run->total_importance;
    float variance = sums->qq[c] - mean_level * sums->q[c];
    /* Two distinct levels give a variance of at least a half; less is rounding error. */
    float step = variance > 0.25F ? (sums->qx[c] - run->mean * sums->q[c]) / variance : 0;
    float base = run->mean - step * mean_level;
    return base <= base_limit ? (struct grid){step, base} : refit_step(sums, c, base_limit);
}

struct grid fit_affine(const struct fit_run *run, float base_limit)
{
    /* How far each end of the grid lies inside the values' range, in steps. */
    static const float insets[4] = {0, -0.3F, 0.25F, 0.5F};
    float minimum = run->minimum < base_limit ? run->minimum : base_limit;
    struct grid grids[FIT_CANDIDATES];
    for (size_t c = 0; c < FIT_CANDIDATES; c++) {
        float below = insets[c % 4], above = insets[c / 4];
        float step = (run->maximum - minimum) / (run->highest + below + above);
        grids[c] = (struct grid){step, minimum + below * step};
    }
    struct moments sums = measure(run, grids);
    for (size_t c = 0; c < FIT_CANDIDATES; c++)
        grids[c] = refit_affine(run, &sums, c, base_limit);
    return grids[least_error(run, &sums, grids)];
}

void fit_levels(const struct fit_run *run, struct grid grid, uint8_t *levels)
{
    float inverse = inverse_or_zero(grid.step), lowest = run->lowest, highest = run->highest;
    for (size_t i = 0; i < run->count; i++) {
        float level = nearest_level((run->values[i] - grid.base) * inverse, lowest, highest);
        levels[i] = (uint8_t)(level - lowest);
    }
}
