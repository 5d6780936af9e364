/* One reply in the making: which token comes next, and when it is over. */
#pragma once

#include "engine/backend/event_writer.h"
#include "engine/local/thought.h"
#include "engine/model/sequence.h"
#include "engine/sample/sampler.h"
#include "engine/sample/stop_strings.h"

struct local;

/* What a reply leaves for the next one to reuse. */
struct reply_sequences {
    struct sequence *own;
    struct sequence *draft; /* null without a draft model */
    uint64_t request;       /* the latest to use them */
};

/* A token of the reply. Of a forced one, only the id is known. */
struct decision {
    struct sample sample;
    bool forced;
};

struct reply {
    struct reply_sequences sequences;
    struct tokens tokens; /* the prompt, then the reply; it has room for a context and one more */

    const struct task *task; /* null while it is free */
    struct event_writer writer;
    struct stop_matcher stops;
    size_t prompt_count;
    size_t forced_count;
    size_t checkpoints[3]; /* after the system prompt and the last two user messages; or zero */
    struct thought thought;
    size_t thinking_end_count; /* tokens of it that have been forced */
    size_t copying;            /* where the text that it lately repeated goes on */
    double latest;             /* when the request began, then when each token came */
    bool prefilled;
    bool over;
    enum engine_stop stop;
    struct error error;
};

/* The sampler's input for the token at `position`, after the ones in `tokens` before it. */
struct sample_request reply_sample_request(const struct reply *reply, size_t position);

/* How many more tokens the context and the request allow. */
size_t reply_room(const struct reply *reply);

/* Adds the token that these logits lead to. False if there is none, since the reply is over; it may
 * also be over after one. */
bool reply_decide(const struct local *local, struct reply *reply, float *logits,
                  enum profile_phase phase, struct decision *decision);

void reply_emit_token(const struct local *local, struct reply *reply, const struct decision *token,
                      double latency);

/* Sends the tokens that one pass gave. They share the time since those before them evenly. */
void reply_emit(const struct local *local, struct reply *reply, const struct decision *decisions,
                size_t count);

/* Always false. */
bool reply_stop(struct reply *reply, enum engine_stop stop);

/* Sends the DONE of a reply that is over, and leaves it free. */
void reply_finish(const struct local *local, struct reply *reply);
