#include "engine/bench/perplexity.h"

#include <math.h>

#include "kernels/elementary.h"

static void feed(struct runner *runner, const int32_t *tokens, size_t count, size_t logit_rows)
{
    runner_feed(runner, &(struct feed){tokens, count, logit_rows, .phase = PHASE_PREFILL});
}

bool perplexity_add_chunk(struct perplexity *perplexity, struct runner *runner,
                          const int32_t *chunk, int32_t bos, struct error *error)
{
    size_t length = runner->sequence->config.capacity;
    size_t unscored = length / 2;
    sequence_rewind(runner->sequence, NULL, 0);
    if (bos != TOKEN_NONE)
        feed(runner, &bos, 1, 0);
    feed(runner, chunk + runner->sequence->length, unscored - runner->sequence->length, 0);

    for (size_t at = unscored; at < length - 1;) {
        size_t count = size_min(length - 1 - at, size_min(runner->batch, PERPLEXITY_LOGIT_ROWS));
        feed(runner, chunk + at, count, count);
        for (size_t i = 0; i < count; i++)
            perplexity->surprise -= sampler_log_probability(
                runner->sampler, forward_logits(runner->forward, i), chunk[++at]);
        perplexity->predictions += count;
    }
    return isfinite(perplexity->surprise) ||
           FAIL(error, "%s: " SAMPLER_NOT_NUMBERS, runner->file->path);
}

double perplexity_value(const struct perplexity *perplexity)
{
    return elementary_exp(perplexity->surprise / (double)perplexity->predictions);
}
