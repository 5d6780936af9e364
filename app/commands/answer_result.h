/* How a single answer ended, and what is said of that: on standard error, or as JSON. */
#pragma once

#include "app/chat/state.h"

struct answer_result {
    const struct chat *chat;
    const struct turn *turn;  /* null if no reply began */
    struct engine_event done; /* of the last request */
    uint64_t seed;
    double seconds;         /* from the question to the end, with any rounds of tool calls */
    const char *unfinished; /* "answer" or "code" if a part of that is of no use; or null */
};

/* False if the answer is missing, or was cut short in a way that makes the run fail. */
bool answer_check(const struct answer_result *result, struct error *error);

/* For an answer that passed: notes a cut by -n and, on a terminal, the speed and the chat's id. */
void answer_note(const struct answer_result *result);

/* The object of -o json. `code` is null without --code, and `failure` if the answer passed. Null
 * when memory runs out. */
json_t *answer_json(const struct answer_result *result, const char *code, const char *failure);
