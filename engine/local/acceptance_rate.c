#include "engine/local/acceptance_rate.h"

#include <math.h>

/* A rate starts as if from a few guesses, and then follows about the latest few dozen. */
static const double FIRST_WEIGHT = 4, LAST_WEIGHT = 32;
static const double HOPE = 1.0 / 256;

struct odds odds_start(void)
{
    struct odds odds = {.rates = {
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
        odds.weights[kind] = FIRST_WEIGHT;
    return odds;
}

static size_t grade(const double bounds[ODDS_GRADES - 1], double value)
{
    size_t grade = 0;
    while (grade < ODDS_GRADES - 1 && value >= bounds[grade])
        grade++;
    return grade;
}

enum guess_kind odds_lookup_kind(size_t repeated_length)
{
    return GUESS_LOOKUP + grade((const double[]){2, 3, 4, 6, 10, 20}, (double)repeated_length);
}

enum guess_kind odds_model_kind(float probability)
{
    return GUESS_MODEL + grade((const double[]){0.15, 0.3, 0.5, 0.7, 0.85, 0.95}, probability);
}

static void count(struct odds *odds, enum guess_kind kind, bool right)
{
    odds->weights[kind] = fmin(odds->weights[kind] + 1, LAST_WEIGHT);
    odds->rates[kind] += (right - odds->rates[kind]) / odds->weights[kind];
}

void odds_count(struct odds *odds, enum guess_kind kind, bool right)
{
    count(odds, kind, right);
    if (kind >= GUESS_MODEL)
        count(odds, GUESS_MODEL_ANY, right);
}

void odds_skip_model(struct odds *odds)
{
    odds->rates[GUESS_MODEL_ANY] += (1 - odds->rates[GUESS_MODEL_ANY]) * HOPE;
}
