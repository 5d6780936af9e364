/* Why a server's reply ended, from its finish_reason and its token counts. */
#pragma once

#include "engine/engine.h"

enum finish_reason {
    FINISH_NONE, /* the server has not said */
    FINISH_STOP,
    FINISH_LENGTH, /* the request's limit, the server's limit or the context */
    FINISH_CONTEXT,
    FINISH_FILTERED,
    FINISH_REFUSAL,
    FINISH_TOOL_CALL,
    FINISH_NOT_TEXT, /* the reply has a part, such as an image, that cannot be shown */
    FINISH_ABORTED,
    FINISH_UNKNOWN,
};

/* In tokens. */
struct finish_counts {
    int64_t max_tokens; /* of the request; negative: none */
    size_t context;     /* this and the next two are zero if the server does not say */
    size_t prompt;
    size_t reply;
    size_t estimate; /* of the reply, from its text */
};

enum finish_reason finish_reason_of(const char *name);

/* The message for a reason that makes the reply a failure; or null. */
const char *finish_failure(enum finish_reason reason);

/* Which limit a reply with FINISH_LENGTH met. For STOP_SERVER_LIMIT, `error` explains it. */
enum engine_stop finish_limit(const struct finish_counts *counts, struct error *error);
