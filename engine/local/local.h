/* The backend that runs a model in this process, as its parts see it. */
#pragma once

#include "engine/chat/prompt.h"
#include "engine/local/drafter.h"
#include "engine/local/reply.h"

struct local {
    struct backend backend;
    struct runner *runner;
    struct tokenizer *tokenizer;
    struct chat_format *format; /* null if only text is continued */
    struct tokens thinking_end; /* what is forced when the thinking has spent its budget */
    uint64_t saved_cache_key;
    struct drafter *drafter; /* null if nothing is guessed */
    size_t decode_rows;      /* the most in one pass */
    struct reply *replies;   /* one for each of the sequences */
    size_t next_turn;        /* the first of them to get a row in the next pass */
};

/* Tells the profile how full the caches are. */
void local_count_cache_use(const struct local *local);

/* Whether a prompt is sure to exceed the context, found without rendering it. Any thread. */
bool local_is_far_too_long(const struct local *local, const struct engine_request *request);

/* Takes a task as far as its first token, in a reply that is free. */
void prefill_begin(struct local *local, const struct task *task);

/* One forward pass, which gives each running reply at least one more token. */
void decode_step(struct local *local);
