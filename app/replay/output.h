/* A replay's results, as text, JSON and JUnit XML. */
#pragma once

#include "app/replay/result.h"

/* To standard output: one script's failures and verdict; the sum of a round; a table of several. */
void output_print_result(const struct result *result);
void output_print_round(const struct round *round);
void output_print_comparison(const struct round *rounds, size_t count);

/* Each failure of a check as "SCRIPT:LINE: MESSAGE", followed by its details. */
void output_append_failures(struct buffer *out, const char *script, const struct check *check);

/* Null when memory runs out. */
json_t *output_json(const struct round *rounds, size_t count);

void output_append_junit(struct buffer *out, const struct round *rounds, size_t count);
