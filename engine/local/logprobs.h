/* Tokens' log-probabilities, and the events that carry them. */
#pragma once

#include "engine/backend/event_writer.h"
#include "engine/sample/sampler.h"

struct token_scores {
    struct token_logprob chosen;
    struct token_logprob top[TOP_LOGPROBS_MAX];
};

/* The latest prompt that a sequence scored. Its ids are in the items, so it stays valid whatever
 * the sequence runs next. A later prompt takes the scores of the prefix that it shares, which lets
 * it reuse that prefix's KV cache too. */
struct prompt_scores {
    struct token_scores *items; /* null until the first; then as many as the context holds */
    size_t count;
};

struct logprobs_writer {
    struct event_writer *events;
    const struct tokenizer *tokenizer;
    size_t top_count;   /* that the request wants */
    size_t text_offset; /* the characters of the prompt and the reply so far */
};

/* Each token goes to one of these two, in order. `event` has only its text and flags. */
void logprobs_emit(struct logprobs_writer *writer, const struct token_scores *scores,
                   struct engine_logprobs event);
void logprobs_skip(struct logprobs_writer *writer, struct span text);
