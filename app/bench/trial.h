/* One timed reply from a freshly loaded engine, which is how `vitro tune` tries a setting. Call
 * these with Ctrl-C deferred: it makes them fail at once. */
#pragma once

#include "engine/engine.h"

struct trial_work {
    const char *text; /* a message; or, without a chat template, a text to continue */
    size_t reply_tokens;
    bool is_greedy; /* otherwise it is sampled as the model recommends */
};

struct trial_result {
    size_t prompt_tokens, reply_tokens; /* zero if the trial has not run */
    double prefill, decode;             /* tokens a second */
    double cpu_wait;
};

struct engine *trial_open(struct engine_config config, struct error *error);

/* Fails if the reply has fewer than two tokens, since decode then cannot be timed. */
bool trial_run(struct engine *engine, bool as_message, struct trial_work work, uint64_t seed,
               struct trial_result *result, struct error *error);
