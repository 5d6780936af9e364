/* Runs the task of engine_prefill: brings a reply's sequences close to the end of a prompt that is
 * still being typed. No other task runs meanwhile. Only the engine's thread calls these. */
#pragma once

#include "engine/local/drafter.h"

struct idle_prefill {
    struct reply *reply; /* null unless it is running */
    const struct backend_host *host;
    struct drafter *drafter; /* null if drafting is off */
    size_t end, draft_end;   /* the lengths that the two sequences are to reach */
};

/* For an `idle` whose first three members are set, with a free reply. */
void idle_prefill_begin(struct idle_prefill *idle, const struct local_model *model,
                        const struct task *task);

/* Runs one forward pass, or ends the task. */
void idle_prefill_step(struct idle_prefill *idle);
