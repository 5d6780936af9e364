/* Why a server's reply ended, from its server_finish and its token counts. */
#pragma once

#include "engine/backend/request.h"

enum server_finish {
    SERVER_FINISH_NONE, /* the server has not said */
    SERVER_FINISH_STOP,
    SERVER_FINISH_LENGTH, /* the request's limit, the server's limit or the context */
    SERVER_FINISH_CONTEXT,
    SERVER_FINISH_FILTERED,
    SERVER_FINISH_REFUSAL,
    SERVER_FINISH_TOOL_CALL,
    SERVER_FINISH_NOT_TEXT, /* the reply has a part, such as an image, that cannot be shown */
    SERVER_FINISH_ABORTED,
    SERVER_FINISH_UNKNOWN,
};

/* In tokens. */
struct finish_counts {
    int64_t max_tokens; /* of the request; negative: none */
    size_t context;     /* this and the next two are zero if the server does not say */
    size_t prompt;
    size_t reply;
    size_t estimate; /* of the reply, from its text */
};

enum server_finish server_finish_of(const char *name);

/* The message for a reason that makes the reply a failure; or null. */
const char *finish_failure(enum server_finish reason);

/* Which limit a reply with SERVER_FINISH_LENGTH met. For STOP_SERVER_LIMIT, `error` explains it. */
enum engine_stop finish_limit(const struct finish_counts *counts, struct error *error);
