/* What chats, replays and single answers share: an engine opened as the options say, the system
 * prompt, the tools, and the profile that is written at the end. */
#pragma once

#include "app/options/options.h"
#include "app/session/model_defaults.h"
#include "app/session/toolset.h"
#include "app/session/tuned.h"
#include "engine/base/buffer.h"
#include "engine/engine.h"

struct session {
    const struct options *options; /* those it was opened with, which must outlive it */
    struct model_choice model;     /* the one that is loaded */
    struct engine *engine;
    struct model_defaults defaults;
    struct tuned_settings tuned; /* those that `model` took from `vitro tune --save` */
    struct buffer system;        /* from -sys, -sysf or the first model; empty if there is none */
    struct buffer schema;        /* from -j and the like, as schema.h describes */
    struct buffer warning;       /* one line for the user, such as too many threads; or empty */
    struct buffer profile_path;  /* --profile's, with the rank that a launcher gave; or empty */
    struct buffer trace_path;    /* likewise for --trace */
    struct toolset tools;
    struct trace *trace;
    struct ceilings_search *ceilings;
};

/* Finds, fetches, converts and loads the model, while the tools' servers start. The session must
 * not move afterwards. On failure nothing is left to close. */
bool session_open(struct session *session, const struct options *options, enum tool_use use,
                  struct error *error);

/* Loads another model and closes the old one. The profile and the trace start afresh, and the
 * system prompt stays. On failure nothing has changed. */
bool session_switch(struct session *session, const struct model_choice *choice,
                    struct error *error);

/* Changes the number of threads (at least 1), and keeps the model and its KV cache. The profile and
 * the trace start afresh. Local models only. */
bool session_set_threads(struct session *session, size_t threads, struct error *error);

/* The system prompt that the model comes with; empty if there is none. */
static inline const char *session_model_system(const struct session *session)
{
    return session->defaults.system ? session->defaults.system : "";
}

/* The profile so far, as --profile writes it and as --perf prints it. */
bool session_write_profile(const struct session *session, const char *path, struct error *error);
bool session_append_table(const struct session *session, struct buffer *out);

/* Prints --perf and writes --profile and --trace, if they were asked for, and frees everything.
 * False if the writing failed. */
bool session_close(struct session *session, struct error *error);
