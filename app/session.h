/* What the chat and the one-shot answer share: an engine opened as the options say, the system
 * prompt, and the profile that is written at the end. */
#pragma once

#include "app/options.h"
#include "engine/base/buffer.h"
#include "engine/engine.h"

struct session {
    const struct options *options;
    struct engine *engine;
    struct buffer system;       /* from -sys or -sysf; empty if there is none */
    struct buffer warning;      /* one line for the user, such as too many threads; or empty */
    struct buffer profile_path; /* --profile's, with the rank that a launcher gave; or empty */
};

/* Finds, fetches, converts and loads the model. On failure nothing is left to close. */
bool session_open(struct session *session, const struct options *options, struct error *error);

/* Prints --perf and writes --profile, if they were asked for, and frees everything. False if the
 * writing failed. */
bool session_close(struct session *session, struct error *error);
