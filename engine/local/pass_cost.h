/* What a forward pass costs as it takes more rows, learnt from the passes that run. The first rows
 * ride on the reading of the weights; later ones wait for arithmetic. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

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
void pass_cost_count(struct pass_cost *cost, size_t rows, size_t guesses, double seconds);
