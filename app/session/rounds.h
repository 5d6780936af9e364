/* The rounds of tool calls in one turn, for chats, replays and single answers alike. The owner
 * makes the requests, adds each reply that ends in calls, and advances the rounds from its event
 * loop until every call has a result. */
#pragma once

#include "app/session/session.h"
#include "app/session/steps.h"
#include "ui/display.h"

enum { ROUNDS_MAX = 20 };

/* The tools and their results from a recording, which replace those of the session. */
struct recorded_tools {
    const char *offer;         /* null if there were none */
    struct message_list steps; /* of the turn */
};

/* The owner fills in the first group, and zeroes the rest. It must not move while a call runs. */
struct rounds {
    struct session *session;
    struct message_list *steps;
    const struct recorded_tools *recorded; /* if not null, no tool runs */
    bool can_ask;

    /* Gets the text of an ENTRY_TOOL as each call begins, and as each result is added. */
    void (*show)(void *context, const char *text);
    void *context;

    size_t count;                    /* of the replies that ended in calls */
    const struct message_part *call; /* the one that runs or awaits consent; null if none does */
    struct toolbox_call *running;
    bool is_stopped;
};

enum rounds_state {
    ROUNDS_READY,     /* for the next request */
    ROUNDS_STARTING,  /* the tools are not known yet */
    ROUNDS_ASKING,    /* `call` waits for rounds_consent */
    ROUNDS_RUNNING,   /* `call` is running */
    ROUNDS_EXHAUSTED, /* the model called tools more than ROUNDS_MAX times, so the turn ends */
    ROUNDS_STOPPED,
};

/* Starts or answers pending calls, until one has to be waited for. */
enum rounds_state rounds_advance(struct rounds *rounds);

/* A request's `tools`, once the rounds are ready. */
const char *rounds_offer(const struct rounds *rounds);

/* The next request's seed, which for the first round is the turn's own. */
uint64_t rounds_seed(const struct rounds *rounds, uint64_t turn_seed);

/* Takes a reply that ended with STOP_TOOL_CALLS. */
void rounds_add(struct rounds *rounds, const char *reply, struct reply_layout layout,
                const struct engine_event *done);

/* Does nothing unless the rounds are asking. */
void rounds_consent(struct rounds *rounds, enum consent consent);

/* Cancels the running call, and gives every call a result. The rounds stay stopped. */
void rounds_stop(struct rounds *rounds);

/* Shows the calls of one step with their results, as they were shown when they were made. */
void rounds_show_step(const struct rounds *rounds, size_t step);
