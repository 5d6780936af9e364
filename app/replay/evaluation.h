/* A run as an experiment: variants that are played on the same cases, and their statistics.
 *
 * With a file of cases, a variant is one script on one model. Without, it is a model, and each
 * script is a case. Under a launcher it has only this rank's cases. */
#pragma once

#include "app/replay/result.h"

struct variant {
    char label[24];                  /* A, B and so on */
    const char *model;               /* its round's */
    const struct scenario *scenario; /* null without a file of cases */
    struct result *results;          /* [case][repeat], within its round's */
    double seconds;
    uint64_t memory_bytes; /* resident at the end of its last run; zero with a server */
};

struct evaluation {
    const struct cases *cases; /* null without a file */
    size_t case_count, repeats;
    double min_pass; /* negative unless given */
    struct round *rounds;
    size_t round_count;
    struct variant *variants;
    size_t variant_count;
};

/* Whether runs are too many to be reported one by one. */
static inline bool evaluation_is_bulk(const struct evaluation *evaluation)
{
    return evaluation->cases || evaluation->repeats > 1;
}

static inline size_t evaluation_runs(const struct evaluation *evaluation)
{
    return evaluation->case_count * evaluation->repeats;
}

/* The tally of a case's repeats. An error counts as a failure; an unfinished run is not judged. */
struct case_outcome {
    size_t passed, judged;
    const struct result *shown; /* the first that failed, or else the first */
};

struct case_outcome evaluation_outcome(const struct evaluation *evaluation,
                                       const struct variant *variant, size_t index);

/* Whether some variant passes the case more often than another. */
bool evaluation_differs(const struct evaluation *evaluation, size_t index);

struct pass_rate {
    size_t passed, judged; /* runs */
    size_t errors, not_run;
    bool has_checks;
    double rate, low, high; /* of the judged runs, with Wilson's 95% interval */
};

struct pass_rate evaluation_pass_rate(const struct evaluation *evaluation,
                                      const struct variant *variant);

/* A variant against the first, on the cases that both have played. */
struct paired_test {
    size_t better, worse;
    double p_value; /* of the exact two-sided sign test, times the number of such comparisons */
    bool is_significant;
};

struct paired_test evaluation_compare(const struct evaluation *evaluation,
                                      const struct variant *variant);

/* Whether the run has succeeded: by --min-pass and with no error, or else with no failure. */
bool evaluation_check(const struct evaluation *evaluation, struct error *error);

/* Appends its model, its script or both: whichever tell the variants apart. */
void variant_append_name(const struct evaluation *evaluation, const struct variant *variant,
                         struct buffer *out);
