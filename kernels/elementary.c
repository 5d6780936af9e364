#include "kernels/elementary.h"

#include <math.h>
#include <stdint.h>

/* Cody-Waite range reduction: each constant is split so that its head times an integer is exact. */
static const double LN2_HEAD = 0x1.62e42fp-1;
static const double LN2_TAIL = 0x1.df473de6af279p-26;
static const double HALF_PI_HEAD = 0x1.921fb5p0;
static const double HALF_PI_TAIL = 0x1.110b4611a6263p-26;

double elementary_exp(double x)
{
    if (!(fabs(x) <= 700))
        return x < 0 ? 0 : x * INFINITY;
    double doublings = floor(x / (LN2_HEAD + LN2_TAIL) + 0.5);
    double rest = (x - doublings * LN2_HEAD) - doublings * LN2_TAIL;
    double series = 1;
    for (int n = 14; n > 0; n--)
        series = 1 + series * (rest / n);
    return ldexp(series, (int)doublings);
}

double elementary_log(double x)
{
    int doublings;
    double fraction = frexp(x, &doublings);
    if (fraction < M_SQRT1_2) {
        fraction *= 2;
        doublings--;
    }
    /* log f = 2 atanh((f - 1) / (f + 1)) */
    double ratio = (fraction - 1) / (fraction + 1);
    double series = 0;
    for (int n = 23; n > 0; n -= 2)
        series = 1.0 / n + series * (ratio * ratio);
    return doublings * LN2_HEAD + (2 * ratio * series + doublings * LN2_TAIL);
}

void elementary_sincos(double x, double *sine, double *cosine)
{
    if (!(fabs(x) <= 0x1p52)) { /* no precision is left for range reduction */
        *sine = *cosine = NAN;
        return;
    }
    double quarters = floor(x * M_2_PI + 0.5);
    double rest = (x - quarters * HALF_PI_HEAD) - quarters * HALF_PI_TAIL;
    double odd = 1;
    double even = 1;
    for (int n = 18; n > 0; n -= 2) {
        odd = 1 - odd * (rest * rest / (n * (n + 1)));
        even = 1 - even * (rest * rest / (n * (n - 1)));
    }
    odd *= rest;
    const double turn[4] = {odd, even, -odd, -even};
    *sine = turn[(int64_t)quarters & 3];
    *cosine = turn[((int64_t)quarters + 1) & 3];
}
