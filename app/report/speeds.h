/* The part of a report that says whether a run is faster or slower than the first, beyond the
 * noise. For the results of `vitro bench`, it is the whole report. */
#pragma once

#include "app/report/comparison.h"
#include "app/report/document.h"

/* The change in a run's speed from the first run's. For profiles only. */
struct speed_change speeds_change(const struct comparison *comparison, const struct report_run *run,
                                  enum profile_phase phase);

/* Adds the section that compares two or more runs of profiles. */
void speeds_add_verdicts(struct document *document, const struct comparison *comparison);

/* These two are for the results of `vitro bench`. */
void speeds_layout_bench(struct document *document, const struct comparison *comparison);
void speeds_print_bench_csv(const struct comparison *comparison);
