/* Gives a prompt's tokens back, with their log-probabilities if the request asks for them. */
#pragma once

#include "engine/local/reply.h"

bool echo_is_scored(const struct reply *reply);

/* For a reply that scores its prompt: keeps the scores that still apply. False, and the reply is
 * over, if memory runs out. */
bool echo_begin_scores(struct reply *reply);

/* Then takes any more that `other` has. */
void echo_adopt_scores(struct reply *reply, const struct prompt_scores *other);

/* Scores the token at `position` of the prompt, unless that is done or not wanted. The logits are
 * those of the position before. False if that ends the reply with a failure. */
bool echo_score(struct reply *reply, size_t position, const float *logits);

/* Emits the prompt's tokens that are ready and have not been emitted. */
void echo_emit(struct reply *reply);
