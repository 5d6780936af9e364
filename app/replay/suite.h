/* What a replay is to play: its scripts and cases, checked, and this rank's share of the runs. */
#pragma once

#include "app/base/launcher.h"
#include "app/options/options.h"
#include "app/replay/result.h"

struct suite {
    struct launch launch;
    struct scenario *scenarios; /* one for each operand */
    size_t scenario_count;
    struct cases *cases; /* null without --cases */
    size_t repeats;
    size_t share; /* how many rows are this rank's; without cases, how many scripts */
};

/* Fills a zeroed suite, which must be closed even if this fails. It needs no model. Every rank
 * checks everything, so that all of them stop at a fault. */
bool suite_open(struct suite *suite, const struct options *options, struct error *error);
void suite_close(struct suite *suite);

/* This rank's runs on one model. */
size_t suite_runs(const struct suite *suite);

/* That many results with nothing played, as [script][case][repeat]. Null when memory runs out. */
struct result *suite_create_results(const struct suite *suite);

/* Whether some script of this rank has no recording to take its tools from. */
bool suite_needs_tools(const struct suite *suite);
