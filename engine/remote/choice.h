/* Reads one choice of a server's chunk: its text, finish reason and log-probabilities. Every JSON
 * argument may have any type, or be null. */
#pragma once

#include <jansson.h>

#include "engine/backend/request.h"
#include "engine/base/buffer.h"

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

enum server_finish server_finish_of(const char *name);

struct delta {
    struct buffer reasoning;
    struct buffer content;      /* includes the text of a refusal */
    const json_t *calls;        /* pieces of tool calls, in the choice; null if there are none */
    enum server_finish failure; /* set if it holds anything else */
};

/* Servers send text as a string or as typed parts, and reasoning under several names. */
struct delta delta_read(const json_t *choice);
void delta_free(struct delta *delta);

/* Chat completions have a list of entries, and plain completions parallel lists. */
size_t logprobs_count(const json_t *logprobs);
struct span logprobs_text(const json_t *logprobs, size_t index);

/* Sets the event's token and its alternatives. One that is not listed is known only by `text`. */
void logprobs_read(const json_t *logprobs, size_t index, struct span text,
                   struct engine_event *event);
