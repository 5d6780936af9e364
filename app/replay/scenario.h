/* A script that is ready to play: found, read, and with its recording if it has one. */
#pragma once

#include <jansson.h>

#include "app/base/paths.h"
#include "app/cases/cases.h"
#include "app/store/script.h"

enum recording_use { RECORDING_COMPARED, RECORDING_REPLACED, RECORDING_IGNORED };

struct scenario {
    const char *name; /* as typed: a path, or the name of a shipped script */
    struct script script;
    struct path folder; /* where the script's own paths start */
    struct path recording_path;
    json_t *recording; /* null unless there is one to compare with */
};

/* Fills a zeroed scenario, which must be closed even if this fails. It needs no model. */
bool scenario_open(struct scenario *scenario, const char *name, enum recording_use use,
                   struct error *error);
void scenario_close(struct scenario *scenario);

/* Adds the columns that it names, for --cases. Fails if it has no placeholder. */
bool scenario_list_columns(const struct scenario *scenario, struct cases *columns,
                           struct error *error);

/* Checks all that can be checked without a model, for each case. `cases` may be null. */
bool scenario_check(const struct scenario *scenario, const struct cases *cases,
                    struct error *error);

bool scenario_has_checks(const struct scenario *scenario);
bool scenario_chooses(const struct scenario *scenario);

/* How many seeds a run takes at most: one for each step that may ask the model. */
size_t scenario_seed_count(const struct scenario *scenario);

/* Whether it holds a /model with a name, and so needs the engine to itself. */
bool scenario_switches_model(const struct scenario *scenario);

/* Finds, downloads and converts the models that it names. */
bool scenario_fetch_models(const struct scenario *scenario, struct error *error);
