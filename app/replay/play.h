/* The two ways to play scripts on a session's model. */
#pragma once

#include "app/replay/result.h"
#include "app/session/session.h"

enum batch_output {
    PRINT_PROGRESS,     /* on standard error, if that is a terminal */
    PRINT_RESULTS,      /* as each script ends */
    PRINT_CONVERSATION, /* as it is generated, and the results */
};

struct batch_job {
    struct result *results; /* each names its script, case and repeat */
    size_t count;
    enum batch_output output;
    size_t pass, passes; /* for the progress: which job this is, from 1, and of how many */
};

/* Plays unattended, one run on each of the engine's sequences. A pending interrupt stops it. */
bool play_batch(struct session *session, const struct batch_job *job, struct error *error);

/* Plays one script on the full screen, until the user leaves. */
bool play_watched(struct session *session, struct result *result, struct error *error);
