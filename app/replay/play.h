/* The two ways to play a round's scripts on a session's model. */
#pragma once

#include "app/replay/result.h"
#include "app/session/session.h"

enum batch_output {
    PRINT_NOTHING,
    PRINT_RESULTS,      /* as each script ends */
    PRINT_CONVERSATION, /* as it is generated, and the results */
};

/* Unattended, as many at once as the engine has sequences. A pending interrupt stops it. */
bool play_batch(struct session *session, struct round *round, enum batch_output output,
                struct error *error);

/* One script on the full screen, until the user leaves. */
bool play_watched(struct session *session, struct result *result, struct error *error);
