/* A script that is ready to play: found, read, checked, and with its recording if it has one. */
#pragma once

#include <jansson.h>

#include "app/base/paths.h"
#include "app/store/script.h"

struct scenario {
    const char *name; /* as typed: a path, or the name of a shipped script */
    struct script script;
    struct path folder; /* where the script's own paths start */
    struct path recording_path;
    json_t *recording; /* null if there is none, or it is about to be replaced */
};

/* Fills a zeroed scenario, which must be closed even if this fails. It needs no model. */
bool scenario_open(struct scenario *scenario, const char *name, bool will_record,
                   struct error *error);
void scenario_close(struct scenario *scenario);

/* Whether it holds a /model with a name, and so needs the engine to itself. */
bool scenario_switches_model(const struct scenario *scenario);

/* Finds, downloads and converts the models that it names. */
bool scenario_fetch_models(const struct scenario *scenario, struct error *error);
