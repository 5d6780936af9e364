#include "engine/local/acceptance_rate.h"

#include <math.h>

/* A rate starts as if from a few guesses, and then follows about the latest few dozen. */
static const double FIRST_WEIGHT = 4, LAST_WEIGHT = 32;
static const double HOPE = 1.0 / 256;

struct acceptance_rates acceptance_start(void)
{
    struct acceptance_rates acceptance = {.rates = {
                                              [GUESS_LOOKUP] = 0.1,
                                              0.25,
                                              0.4,
                                              0.55,
                                              0.7,
                                              0.85,
                                              0.95,
                                              [GUESS_MODEL] = 0.15,
                                              0.3,
                                              0.45,
                                              0.6,
                                              0.75,
                                              0.85,
                                              0.95,
                                              [GUESS_MODEL_ANY] = 0.7,
                                          }};
    for (size_t kind = 0; kind < GUESS_KINDS; kind++)
        acceptance.weights[kind] = FIRST_WEIGHT;
    return acceptance;
}

static size_t grade(const double bounds[ACCEPTANCE_GRADES - 1], double value)
{
    size_t grade = 0;
    while (grade < ACCEPTANCE_GRADES - 1 && value >= bounds[grade])
        grade++;
    return grade;
}

enum guess_kind acceptance_lookup_kind(size_t repeated_length)
{
    return GUESS_LOOKUP + grade((const double[]){2, 3, 4, 6, 10, 20}, (double)repeated_length);
}

enum guess_kind acceptance_model_kind(float probability)
{
    return GUESS_MODEL + grade((const double[]){0.15, 0.3, 0.5, 0.7, 0.85, 0.95}, probability);
}

static void count(struct acceptance_rates *acceptance, enum guess_kind kind, bool right)
{
    acceptance->weights[kind] = fmin(acceptance->weights[kind] + 1, LAST_WEIGHT);
    acceptance->rates[kind] += (right - acceptance->rates[kind]) / acceptance->weights[kind];
}

void acceptance_count(struct acceptance_rates *acceptance, enum guess_kind kind, bool right)
{
    count(acceptance, kind, right);
    if (kind >= GUESS_MODEL)
        count(acceptance, GUESS_MODEL_ANY, right);
}

void acceptance_skip_model(struct acceptance_rates *acceptance)
{
    acceptance->rates[GUESS_MODEL_ANY] += (1 - acceptance->rates[GUESS_MODEL_ANY]) * HOPE;
}
