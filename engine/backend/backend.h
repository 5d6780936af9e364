/* What answers the engine's requests: a model in this process, or a server. Its methods run on the
 * engine's thread, unless they say otherwise. */
#pragma once

#include "engine/backend/task.h"
#include "engine/profile/snapshot.h"

/* What the engine provides to a backend. */
struct backend_host {
    void (*emit)(void *context, const struct engine_event *event);
    void *context;
    int wakeup; /* readable when there is a request, a cancel or a close; poll it, never read it */
};

struct backend;

struct backend_methods {
    /* Called once, before any task. May be null. */
    void (*enter)(struct backend *);

    /* Starts a task. At most `info.sequences` run at once. Each lives until its DONE. */
    void (*begin)(struct backend *, const struct task *);

    /* Called repeatedly while any task runs. It may block until the host's wakeup is readable. */
    void (*step)(struct backend *);

    /* Called repeatedly while no task runs, until it has nothing to do and returns false. Each call
     * is short. May be null. */
    bool (*idle)(struct backend *);

    /* These are called by the client's thread; `close` once the engine's has ended. A backend with
     * no tokenizer leaves both counters null. */
    bool (*count_tokens)(const struct backend *, const char *text, size_t *count);
    bool (*count_prompt)(const struct backend *, const struct engine_request *, size_t *count,
                         struct error *);
    void (*close)(struct backend *);

    /* A copy of a server's profile, or null. Called by the client's thread. May be null. */
    const struct profile *(*mirror_profile)(struct backend *);

    /* Called while no task runs and the client is blocked. It replaces the profile. May be null. */
    bool (*set_threads)(struct backend *, size_t threads, struct error *);
};

/* The first member of each kind of backend. */
struct backend {
    const struct backend_methods *methods;
    struct backend_host host;
    struct engine_info info;
    struct profile *profile; /* published; a server's has no threads and no layers */
};
