/* The two estimates that decide how much to draft: how often a draft token is accepted, and what a
 * row adds to the time of a forward pass. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { ACCEPTANCE_GRADES = 7 };

/* A draft token's kind is its source, and a grade of that source's confidence. */
enum draft_kind {
    DRAFT_KIND_LOOKUP = 0,
    DRAFT_KIND_MODEL = ACCEPTANCE_GRADES,
    DRAFT_KIND_MODEL_ANY = 2 * ACCEPTANCE_GRADES, /* the draft model's, before it has run */
    DRAFT_KIND_GRAMMAR,                           /* of text that a grammar foresees */
    DRAFT_KIND_GRAMMAR_LAST,                      /* the last token of such a text */
    DRAFT_KINDS,
};

struct acceptance_rates {
    double rates[DRAFT_KINDS];
    double weights[DRAFT_KINDS]; /* the number of observations behind each rate */
    size_t skipped, pause;       /* passes without the draft model: so far, and before a new try */
    double draw_advantage;       /* acceptance rate of its sampled token minus that of its argmax */
};

struct acceptance_rates acceptance_start(void);

/* For a draft model so near the main one in size that it is probably a coarser quantization of
 * it. */
void acceptance_expect_copy(struct acceptance_rates *acceptance);

enum draft_kind acceptance_lookup_kind(size_t repeated_length);
enum draft_kind acceptance_model_kind(float probability);

void acceptance_count(struct acceptance_rates *acceptance, enum draft_kind kind, bool accepted);

/* Records which was right, when the draft model's sampled token was not its likeliest one. */
void acceptance_count_draw(struct acceptance_rates *acceptance, bool draw, bool likeliest);

/* Records a pass in which the draft model was skipped as too slow. True when it is time to try it
 * again, after a pause that grows with each failed try; its estimated rate has then been raised. */
bool acceptance_skip_model(struct acceptance_rates *acceptance);

enum { PASS_COST_SPANS = 8 };

/* The time of a pass as a piecewise linear function of its rows. Small batches are memory-bound, so
 * extra rows are nearly free; large ones are compute-bound. Starts zeroed. */
struct pass_cost {
    double unit; /* the seconds of a pass of one row */
    /* What a row adds, in units: the second, the third and fourth, the next four, and so on. */
    double slopes[PASS_COST_SPANS];
    size_t measured[PASS_COST_SPANS];
    size_t plain_passes; /* those that had no draft tokens */
    size_t since_plain;
};

/* Whether the next pass must have no draft tokens, so that a plain one is measured. */
bool pass_cost_wants_plain(const struct pass_cost *cost);

double pass_cost_seconds(const struct pass_cost *cost, size_t rows);

/* A pass of `rows`, of which `drafted` were draft tokens. */
void pass_cost_count(struct pass_cost *cost, size_t rows, size_t drafted, double seconds);
