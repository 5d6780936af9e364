#include "engine/bench/perplexity.h"

#include <math.h>

#include "kernels/elementary.h"

static void feed(struct runner *runner, const int32_t *tokens, size_t count, size_t logit_rows)
{
    runner_feed(runner, &(struct feed){tokens, count, logit_rows, .phase = PHASE_PREFILL});
}

void perplexity_begin_chunk(struct runner *runner, const int32_t *chunk, int32_t bos)
{
    size_t unscored = runner->sequence->config.capacity / 2;
    sequence_rewind(runner->sequence, NULL, 0);
    if (bos != TOKEN_NONE)
        feed(runner, &bos, 1, 0);
    feed(runner, chunk + runner->sequence->length, unscored - runner->sequence->length, 0);
}

size_t perplexity_feed(struct runner *runner, const int32_t *chunk)
{
    size_t at = runner->sequence->length, left = runner->sequence->config.capacity - 1 - at;
    size_t count = size_min(left, size_min(runner->batch, PERPLEXITY_LOGIT_ROWS));
    feed(runner, chunk + at, count, count);
    return count;
}

double perplexity_add_token(struct perplexity *perplexity, struct runner *runner, size_t row,
                            int32_t token)
{
    double log_probability =
        sampler_log_probability(runner->sampler, forward_logits(runner->forward, row), token);
    perplexity->log_loss -= log_probability;
    perplexity->predictions++;
    return log_probability;
}

bool perplexity_check(const struct perplexity *perplexity, const struct runner *runner,
                      struct error *error)
{
    return isfinite(perplexity->log_loss) ||
           FAIL(error, "%s: " SAMPLER_NOT_NUMBERS, runner->file->path);
}

bool perplexity_add_chunk(struct perplexity *perplexity, struct runner *runner,
                          const int32_t *chunk, int32_t bos, struct error *error)
{
    perplexity_begin_chunk(runner, chunk, bos);
    for (size_t count; (count = perplexity_feed(runner, chunk)) > 0;) {
        const int32_t *next = chunk + runner->sequence->length - count + 1;
        for (size_t i = 0; i < count; i++)
            perplexity_add_token(perplexity, runner, i, next[i]);
    }
    return perplexity_check(perplexity, runner, error);
}

double perplexity_value(const struct perplexity *perplexity)
{
    return elementary_exp(perplexity->log_loss / (double)perplexity->predictions);
}
