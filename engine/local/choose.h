/* Answers with the likeliest of a request's options. The model reasons as usual. Where its answer
 * would begin, each option's tokens are scored in a prefill, after which the sequence is
 * rewound. */
#pragma once

#include "engine/local/reply.h"

/* Whether the reply has reached its answer, so that its rows are those of an option. */
static inline bool choose_is_scoring(const struct reply *reply)
{
    return reply->options.start > 0;
}

/* Scores the running option's token at `position`, from the logits of the position before. False if
 * that ends the reply with a failure. */
bool choose_score(struct reply *reply, size_t position, const float *logits);

/* Between passes: once the running option is scored, goes on to the next, or ends the reply with
 * the winner. */
void choose_advance(struct reply *reply);
