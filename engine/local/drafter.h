/* Speculative decoding: proposes a reply's next tokens, so that one forward pass can check them
 * all. A draft token is added only while it is expected to raise the pass's tokens per second. */
#pragma once

#include "engine/local/draft_estimates.h"
#include "engine/local/draft_window.h"
#include "engine/local/head_drafter.h"
#include "engine/local/pairing.h"
#include "engine/local/reply.h"

enum { DRAFT_ROWS_MAX = PARTIAL_COMMIT_ROWS - 1 };

struct draft_token {
    int32_t id;
    enum draft_kind kind;
    size_t copy_position;    /* the reply's, if this token is accepted */
    int32_t draw, likeliest; /* the draft model's sample and argmax; equal without one */
};

/* The first token that is not worth a row is kept too, since the pass checks it at no cost. */
struct draft {
    struct draft_token tokens[DRAFT_ROWS_MAX + 1];
    size_t count;
    size_t rows; /* the first this many are to be run */
};

/* The forward pass that is being planned. */
struct draft_plan {
    size_t rows, most_rows;
    size_t catch_up_rows; /* the most tokens that the draft model may read for one reply */
    double tokens;        /* that it is expected to give */
    double model_seconds; /* that the draft model has spent on it */
};

struct drafter {
    struct runner *model;      /* null if draft tokens come only from the text */
    struct head_drafter *head; /* null unless that model is a head */
    struct pairing pairing;    /* zeroed unless a drafter was looked for */
    double model_seconds;      /* for one token */
    size_t vocabulary;         /* the main model's */
    struct acceptance_rates acceptance;
    struct pass_cost cost;
    struct draft_window windows[ENGINE_MAX_SEQUENCES]; /* of a paired model's sequences */
    int32_t windowed[DRAFT_WINDOW_CONTEXT];            /* the tokens in the latest window */
};

enum { LOOKUP_LENGTH_MAX = 32 };

struct lookup_match {
    size_t next;   /* the position of the token that followed it */
    size_t length; /* of the repeated suffix, up to LOOKUP_LENGTH_MAX; 0 if there is none */
};

/* Prompt lookup: finds the longest suffix of the tokens that also occurs earlier. Among equals it
 * takes the nearest to `near`, since an edited copy of a text resumes where it left off. */
struct lookup_match lookup_find(const int32_t *tokens, size_t count, size_t near);

/* Loads the draft model, or else the main one's own head, if there is either. It still needs
 * runner_allocate, and then drafter_allocate. */
struct drafter *drafter_open(const struct engine_config *config, struct runner *host,
                             const struct tokenizer *tokenizer, struct error *error);

/* After runner_allocate and before drafter_allocate: gives a drafter without a model the best one
 * on disk, if there is any. */
void drafter_pair(struct drafter *drafter, const struct engine_config *config, struct runner *host);

bool drafter_allocate(struct drafter *drafter, struct error *error);
void drafter_close(struct drafter *drafter);

/* Adds draft tokens to the plan, and writes them after the reply's tokens without counting them. */
void drafter_propose(struct drafter *drafter, struct reply *reply, struct draft_plan *plan,
                     struct draft *draft);

/* Compares a draft token with the sampled one, and updates the estimates. True if they match. */
bool drafter_check(struct drafter *drafter, struct reply *reply,
                   const struct draft_token *draft_token, int32_t token);
