/* The parts of an evaluation's summary that the terminal and the page share. */
#pragma once

#include "app/replay/evaluation.h"
#include "app/report/document.h"

static inline const char *reply_noun(size_t count)
{
    return count == 1 ? "reply" : "replies";
}

/* The title, which says what was played. */
void summary_begin(struct document *document, const struct evaluation *evaluation);

/* Each variant's pass rate; then the paired tests, with notes on errors and cut replies. */
void summary_add_pass_rates(struct document *document, const struct evaluation *evaluation);
void summary_add_findings(struct document *document, const struct evaluation *evaluation);

void summary_add_costs(struct document *document, const struct evaluation *evaluation);

/* "pass", "FAIL", "ERROR" or "not run"; with repeats, "2/3". */
void summary_append_outcome(const struct evaluation *evaluation, struct case_outcome outcome,
                            struct buffer *out);
