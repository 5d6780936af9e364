/* How well a model predicts a text, by llama.cpp's method: the tokens are cut into chunks as long
 * as the context, and the second half of each is scored. */
#pragma once

#include "engine/local/runner.h"

enum {
    PERPLEXITY_LOGIT_ROWS = 128, /* open the runner with this many */
    PERPLEXITY_LEAST_CONTEXT = 4,
};

/* Zeroed, nothing has been scored. */
struct perplexity {
    double log_loss; /* the sum of the negative log-probabilities */
    size_t predictions;
};

/* Scores as many tokens as the runner's context holds. The first is replaced by `bos`, unless that
 * is TOKEN_NONE. */
bool perplexity_add_chunk(struct perplexity *perplexity, struct runner *runner,
                          const int32_t *chunk, int32_t bos, struct error *error);

double perplexity_value(const struct perplexity *perplexity);

/* The steps of perplexity_add_chunk, for a caller that also reads the logits. The first runs the
 * half that is not scored. */
void perplexity_begin_chunk(struct runner *runner, const int32_t *chunk, int32_t bos);

/* Runs the chunk's next batch, with logits for each token. Returns its size, or 0 at the end. */
size_t perplexity_feed(struct runner *runner, const int32_t *chunk);

/* Scores the token that a row of that batch predicts, and returns its log-probability. */
double perplexity_add_token(struct perplexity *perplexity, struct runner *runner, size_t row,
                            int32_t token);

/* Fails if any logits were not numbers. */
bool perplexity_check(const struct perplexity *perplexity, const struct runner *runner,
                      struct error *error);
