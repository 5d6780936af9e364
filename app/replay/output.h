/* A replay's results, as text, JSON, CSV, JUnit XML and a page. */
#pragma once

#include "app/replay/evaluation.h"

/* These print to standard output: one script's failures and verdict, one model's totals, and the
 * final summary, which omits what the first two have shown. */
void output_print_result(const struct result *result);
void output_print_round(const struct round *round);
void output_print_evaluation(const struct evaluation *evaluation);

/* Each failure of a check as "SCRIPT:LINE: MESSAGE", followed by its details. */
void output_append_failures(struct buffer *out, const char *script, const struct check *check);

/* Null when memory runs out. */
json_t *output_json(const struct evaluation *evaluation);

void output_append_csv(struct buffer *out, const struct evaluation *evaluation);
void output_append_junit(struct buffer *out, const struct evaluation *evaluation);
void output_append_html(struct buffer *out, const struct evaluation *evaluation);
