/* Guesses the next tokens of a reply, so that one pass over the weights can check them all. A guess
 * is added only while it is expected to raise the pass's tokens per second. */
#pragma once

#include "engine/local/draft_estimates.h"
#include "engine/local/runner.h"

struct reply;

enum {
    DRAFT_ROWS_MAX = 15
};

struct draft_token {
    int32_t token;
    enum draft_kind kind;
    size_t copying; /* the reply's, if this is right */
};

/* The guess that was not worth a row is kept too: the pass shows for free whether it was right. */
struct draft {
    struct draft_token tokens[DRAFT_ROWS_MAX + 1];
    size_t count;
    size_t rows; /* the first this many are to be run */
};

/* The pass that is being put together. */
struct draft_plan {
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

enum {
    LOOKUP_LENGTH_MAX = 32
};

struct lookup_match {
    size_t next;   /* where the guess is */
    size_t length; /* of the repeated ending, up to LOOKUP_LENGTH_MAX; 0 if there is no guess */
};

/* Takes the longest ending. Among equals it takes the nearest to `near`, since a text that is being
 * copied with changes goes on close to where it broke off. */
struct lookup_match lookup_find(const int32_t *tokens, size_t count, size_t near);

/* Loads the draft model, if there is one, beside the main one. It still needs runner_allocate. */
struct drafter *drafter_open(const struct engine_config *config, const struct runner *host,
                             const struct tokenizer *tokenizer, struct error *error);
void drafter_close(struct drafter *drafter);

/* Adds the guesses to the plan, and writes them after the reply's tokens without counting them. */
void drafter_propose(struct drafter *drafter, struct reply *reply, struct draft_plan *plan,
                     struct draft *draft);

/* Learns from the token that came in a guess's place. True if the guess was right. */
bool drafter_check(struct drafter *drafter, struct reply *reply,
                   const struct draft_token *draft_token, int32_t token);
