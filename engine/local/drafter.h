/* Guesses the next tokens of a reply, so that one pass over the weights can check them all. A guess
 * is added only while it is expected to raise the pass's tokens per second. */
#pragma once

#include "engine/local/acceptance_rate.h"
#include "engine/local/pass_cost.h"
#include "engine/local/runner.h"

struct reply;

enum {
    DRAFT_ROWS_MAX = 15
};

struct guess {
    int32_t token;
    enum guess_kind kind;
    size_t copying; /* the reply's, if this is right */
};

/* The guess that was not worth a row is kept too: the pass shows for free whether it was right. */
struct draft {
    struct guess guesses[DRAFT_ROWS_MAX + 1];
    size_t count;
    size_t rows; /* the first this many are to be run */
};

/* The pass that is being put together. */
struct plan {
    size_t rows, most_rows;
    double tokens;        /* that it is expected to give */
    double model_seconds; /* that the draft model has spent on it */
};

struct drafter {
    struct runner *model; /* null if guesses come only from the text */
    double model_seconds; /* for one guess */
    size_t vocabulary;    /* the main model's */
    struct acceptance_rates acceptance;
    struct pass_cost cost;
};

/* Loads the draft model, if there is one, beside the main one. It still needs runner_allocate. */
struct drafter *drafter_open(const struct engine_config *config, const struct runner *host,
                             const struct tokenizer *tokenizer, struct error *error);
void drafter_close(struct drafter *drafter);

/* Adds the guesses to the plan, and writes them after the reply's tokens without counting them. */
void drafter_guess(struct drafter *drafter, struct reply *reply, struct plan *plan,
                   struct draft *draft);

/* Learns from the token that came in a guess's place. True if the guess was right. */
bool drafter_check(struct drafter *drafter, struct reply *reply, const struct guess *guess,
                   int32_t token);
