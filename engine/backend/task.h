/* A request on its way through the engine, with its own copy of all that it points to. */
#pragma once

#include "engine/backend/request.h"
#include "engine/profile/request_list.h"
#include "engine/threads/pool.h"

struct task {
    struct engine_request request; /* its messages include the format's instruction */
    struct cancel cancel;          /* points to `cancelled`; its `request` is the id */
    atomic_bool cancelled;
    struct message_list messages;

    /* For a task of engine_prefill. */
    struct {
        bool is_on;
        size_t typed_start; /* in the text of the last message */
        bool has_typed;
        atomic_bool superseded; /* it is to end after the running pass */
    } idle;

    struct buffer copies[12];

    /* One message that holds the reply's tool calls. The backend writes it before the DONE, and the
     * client reads it after. It points to `own_calls`, so that it is writable in a const task. */
    struct message_list *calls, own_calls;
    struct option_scores *option_scores, own_option_scores; /* likewise */

    struct request_progress progress; /* the client's */
};

/* Null when memory runs out. */
struct task *task_create(const struct engine_request *request, uint64_t id);
void task_destroy(struct task *task);

/* Updates `progress` from one of the task's events. */
void task_note_event(struct task *task, const struct engine_event *event);

/* Stores up to ENGINE_MAX_TOOL_CALLS calls for a DONE of STOP_TOOL_CALLS. A call without an id gets
 * one that depends only on its position in the conversation, made of nine letters and digits so
 * that every template accepts it. */
bool task_set_calls(const struct task *task, const struct message_part *calls, size_t count,
                    struct error *error);
