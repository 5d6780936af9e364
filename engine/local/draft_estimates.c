#include "engine/local/draft_estimates.h"

#include <math.h>

#include "engine/base/common.h"

/* A rate starts with the weight of a few observations, and then follows the latest few dozen. */
static const double FIRST_WEIGHT = 4, LAST_WEIGHT = 32;

/* The draft model's overall rate decides whether it runs at all, so it is averaged over more tokens
 * than a few hard sentences have. */
static const double MODEL_RATE = 0.7, MODEL_FIRST_WEIGHT = 8, MODEL_LAST_WEIGHT = 128;

/* A much smaller model's likeliest token is accepted more often than its draw. */
static const double FIRST_DRAW_ADVANTAGE = -0.05;

/* How many passes a draft model that does not pay off is skipped for. Trying it again costs three
 * to ten passes, since it must catch up. Each accepted token shortens the next pause. */
enum { FIRST_PAUSE = 64, LONGEST_PAUSE = 16384, PAUSE_GROWTH = 8, PAUSE_SHRINK_DIVISOR = 64 };

struct acceptance_rates acceptance_start(void)
{
    static const double lookup[ACCEPTANCE_GRADES] = {0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 0.95};
    static const double model[ACCEPTANCE_GRADES] = {0.15, 0.3, 0.45, 0.6, 0.75, 0.85, 0.95};
    struct acceptance_rates acceptance = {.rates[DRAFT_KIND_MODEL_ANY] = MODEL_RATE,
                                          .rates[DRAFT_KIND_GRAMMAR] = 0.85,
                                          .rates[DRAFT_KIND_GRAMMAR_LAST] = 0.6,
                                          .pause = FIRST_PAUSE,
                                          .draw_advantage = FIRST_DRAW_ADVANTAGE};
    memcpy(&acceptance.rates[DRAFT_KIND_LOOKUP], lookup, sizeof lookup);
    memcpy(&acceptance.rates[DRAFT_KIND_MODEL], model, sizeof model);
    for (size_t kind = 0; kind < DRAFT_KINDS; kind++)
        acceptance.weights[kind] = kind == DRAFT_KIND_MODEL_ANY ? MODEL_FIRST_WEIGHT : FIRST_WEIGHT;
    return acceptance;
}

void acceptance_expect_copy(struct acceptance_rates *acceptance)
{
    acceptance->draw_advantage = -FIRST_DRAW_ADVANTAGE;
}

static size_t grade(const double bounds[ACCEPTANCE_GRADES - 1], double value)
{
    size_t grade = 0;
    while (grade < ACCEPTANCE_GRADES - 1 && value >= bounds[grade])
        grade++;
    return grade;
}

enum draft_kind acceptance_lookup_kind(size_t repeated_length)
{
    return DRAFT_KIND_LOOKUP + grade((const double[]){2, 3, 4, 6, 10, 20}, (double)repeated_length);
}

enum draft_kind acceptance_model_kind(float probability)
{
    return DRAFT_KIND_MODEL + grade((const double[]){0.15, 0.3, 0.5, 0.7, 0.85, 0.95}, probability);
}

static void count(struct acceptance_rates *acceptance, enum draft_kind kind, bool accepted)
{
    double last_weight = kind == DRAFT_KIND_MODEL_ANY ? MODEL_LAST_WEIGHT : LAST_WEIGHT;
    acceptance->weights[kind] = fmin(acceptance->weights[kind] + 1, last_weight);
    acceptance->rates[kind] += (accepted - acceptance->rates[kind]) / acceptance->weights[kind];
}

void acceptance_count(struct acceptance_rates *acceptance, enum draft_kind kind, bool accepted)
{
    count(acceptance, kind, accepted);
    if (kind < DRAFT_KIND_MODEL || kind >= DRAFT_KIND_MODEL_ANY)
        return;
    count(acceptance, DRAFT_KIND_MODEL_ANY, accepted);
    size_t pause = acceptance->pause;
    if (accepted)
        acceptance->pause = size_max(pause - pause / PAUSE_SHRINK_DIVISOR, FIRST_PAUSE);
}

void acceptance_count_draw(struct acceptance_rates *acceptance, bool draw, bool likeliest)
{
    acceptance->draw_advantage +=
        (draw - likeliest - acceptance->draw_advantage) / MODEL_LAST_WEIGHT;
}

bool acceptance_skip_model(struct acceptance_rates *acceptance)
{
    if (++acceptance->skipped < acceptance->pause)
        return false;
    acceptance->skipped = 0;
    acceptance->pause = size_min(acceptance->pause * PAUSE_GROWTH, LONGEST_PAUSE);
    double *rate = &acceptance->rates[DRAFT_KIND_MODEL_ANY];
    *rate = fmax(*rate, MODEL_RATE);
    acceptance->weights[DRAFT_KIND_MODEL_ANY] = FIRST_WEIGHT;
    return true;
}

enum {
    FIRST_PLAIN_PASSES = 2,
    MOST_BETWEEN_PLAIN = 64,
    AVERAGED_PASSES = 8,
};

static const double FIRST_SLOPE = 0.1, LEAST_SLOPE = 0.01;

/* A pass that was preempted is an outlier, so it counts as at most this much slower. */
static const double OUTLIER_LIMIT = 1.25;

/* A slope so high that drafting stops would never be measured again, so slopes decay. */
static const double DECAY = 1 - 1.0 / 1024;

/* How many of a pass's rows lie in a span. */
static double rows_in(size_t span, size_t rows)
{
    size_t first = (size_t)1 << span;
    size_t last = span + 1 < PASS_COST_SPANS ? size_min(rows, 2 * first) : rows;
    return last > first ? (double)(last - first) : 0;
}

/* A span that was never measured takes the slope of the one before. */
static double slope_of(const struct pass_cost *cost, size_t span)
{
    while (span > 0 && !cost->measured[span])
        span--;
    return cost->measured[span] ? cost->slopes[span] : FIRST_SLOPE;
}

static double units_of(const struct pass_cost *cost, size_t rows)
{
    double units = 1;
    for (size_t span = 0; span < PASS_COST_SPANS; span++)
        units += slope_of(cost, span) * rows_in(span, rows);
    return units;
}

bool pass_cost_wants_plain(const struct pass_cost *cost)
{
    return cost->plain_passes < FIRST_PLAIN_PASSES || cost->since_plain >= MOST_BETWEEN_PLAIN;
}

double pass_cost_seconds(const struct pass_cost *cost, size_t rows)
{
    return cost->unit * units_of(cost, rows);
}

static void count_plain(struct pass_cost *cost, size_t rows, double seconds)
{
    double unit = seconds / units_of(cost, rows);
    if (cost->plain_passes == 0)
        cost->unit = unit;
    else if (cost->plain_passes < FIRST_PLAIN_PASSES)
        cost->unit = fmin(cost->unit, unit);
    else
        cost->unit += (fmin(unit, cost->unit * OUTLIER_LIMIT) - cost->unit) * 2 / AVERAGED_PASSES;
    cost->plain_passes++;
    cost->since_plain = 0;
}

/* The error is shared evenly among the rows of draft tokens. */
static void count_drafted(struct pass_cost *cost, size_t rows, size_t drafted, double seconds)
{
    double expected = units_of(cost, rows);
    double error =
        (fmin(seconds / cost->unit, expected * OUTLIER_LIMIT) - expected) / (double)drafted;
    for (size_t span = PASS_COST_SPANS; span-- > 0;) {
        if (rows_in(span, rows) == rows_in(span, rows - drafted))
            continue;
        double slope = slope_of(cost, span);
        cost->measured[span] = size_min(cost->measured[span] + 1, AVERAGED_PASSES);
        slope += error / (double)(cost->measured[span] + 1);
        cost->slopes[span] = fmin(fmax(slope, LEAST_SLOPE), 1);
    }
    cost->since_plain++;
}

void pass_cost_count(struct pass_cost *cost, size_t rows, size_t drafted, double seconds)
{
    for (size_t span = 0; span < PASS_COST_SPANS; span++)
        cost->slopes[span] *= DECAY;
    if (drafted == 0)
        count_plain(cost, rows, seconds);
    else
        count_drafted(cost, rows, drafted, seconds);
}
