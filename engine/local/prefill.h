/* The steps of a reply around its prefill: encoding the prompt, reusing cached state, and emitting
 * the forced tokens. The scheduler runs the forward passes in between. */
#pragma once

#include "engine/local/reply.h"

/* The tokens in a request's prompt, or any number past the context. Any thread may call it. */
bool prefill_count_tokens(const struct local_model *model, const struct engine_request *request,
                          size_t *count, struct error *error);

/* Fills in the reply's tokens and checkpoints. False if that ended the reply. */
bool prefill_encode(struct reply *reply);

/* How many of the reply's tokens are sure to begin the prompt of these other messages too. */
size_t prefill_shared_length(const struct reply *reply, const struct message *messages,
                             size_t count);

/* The most of its tokens that the reply may take from a cache. */
size_t prefill_reusable_count(const struct reply *reply);

/* Rewinds the reply's sequence to what it can reuse, and extends it from a saved cache. */
void prefill_rewind(struct reply *reply);

/* The same for a real request, which also gets a PREFILL event with the reused count. */
void prefill_reuse(struct reply *reply);

/* Emits the tokens that the request forced. False if the reply ends with them. */
bool prefill_emit_forced(struct reply *reply);
