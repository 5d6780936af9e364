/* Puts together the tool calls that a server streams in pieces. */
#pragma once

#include "engine/backend/task.h"

/* Zeroed, there are none. */
struct server_calls {
    struct server_call {
        json_int_t index; /* the server's; negative if it gave none */
        struct buffer id, name, arguments;
    } items[ENGINE_MAX_TOOL_CALLS];
    size_t count;
    size_t size; /* of all their texts */
    bool too_many;
};

/* Takes a chunk's "tool_calls", which may have any type. */
void server_calls_take(struct server_calls *calls, const json_t *pieces);

/* Gives the calls to the task. False unless every one has a name and an object as arguments. */
bool server_calls_finish(const struct server_calls *calls, const struct task *task,
                         struct error *error);

void server_calls_free(struct server_calls *calls);
