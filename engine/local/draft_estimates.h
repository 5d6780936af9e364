/* The two estimates that decide how much to draft: how often a draft token is accepted, and what a
 * row adds to the time of a forward pass. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    ACCEPTANCE_GRADES = 7
};

/* A guess's kind is its source, and a grade of how sure that source was. */
enum draft_kind {
    DRAFT_KIND_LOOKUP = 0,
    DRAFT_KIND_MODEL = ACCEPTANCE_GRADES,
    DRAFT_KIND_MODEL_ANY = 2 * ACCEPTANCE_GRADES, /* the draft model's, before it has run */
    DRAFT_KINDS,
};

struct acceptance_rates {
    double rates[DRAFT_KINDS];
    double weights[DRAFT_KINDS]; /* how many guesses each rate stands for */
};

struct acceptance_rates acceptance_start(void);

enum draft_kind acceptance_lookup_kind(size_t repeated_length);
enum draft_kind acceptance_model_kind(float probability);

void acceptance_count(struct acceptance_rates *acceptance, enum draft_kind kind, bool right);

/* The draft model was passed over. It is measured only when it runs, so hope in it slowly returns.
 */
void acceptance_skip_model(struct acceptance_rates *acceptance);

enum {
    PASS_COST_SPANS = 8
};

/* Zeroed, it knows nothing. */
struct pass_cost {
    double unit; /* the seconds of a pass of one row */
    /* What a row adds, in units: the second, the third and fourth, the next four, and so on. */
    double slopes[PASS_COST_SPANS];
    size_t measured[PASS_COST_SPANS];
    size_t plain_passes; /* those that held no guess */
    size_t since_plain;
};

/* Whether the next pass must hold no guess, to show what a plain one costs. */
bool pass_cost_wants_plain(const struct pass_cost *cost);

double pass_cost_seconds(const struct pass_cost *cost, size_t rows);

/* A pass of `rows`, of which `guesses` were guesses. */
void pass_cost_count(struct pass_cost *cost, size_t rows, size_t drafted, double seconds);
