#include "engine/bench/divergence.h"

#include <math.h>
#include <stdlib.h>

#include "engine/base/buffer.h"
#include "kernels/elementary.h"

/* A million tokens this unlikely hold less than 1e-7 of the probability. */
static const double LEAST_LOG_PROBABILITY = -30;

/* The two predictions of one token. */
struct prediction_pair {
    const float *logits, *base_logits;
    double log_total, base_log_total; /* a logit less this is a log-probability */
    double kl;
    bool agrees;
};

struct pair_batch {
    size_t vocabulary; /* without the padding that only one model has */
    struct prediction_pair pairs[PERPLEXITY_LOGIT_ROWS];
};

static void compare_pair(void *context, size_t item, size_t worker UNUSED)
{
    struct pair_batch *batch = context;
    struct prediction_pair *pair = &batch->pairs[item];
    size_t top = 0, base_top = 0;
    double kl = 0;
    for (size_t i = 0; i < batch->vocabulary; i++) {
        top = pair->logits[i] > pair->logits[top] ? i : top;
        base_top = pair->base_logits[i] > pair->base_logits[base_top] ? i : base_top;
        double expected = pair->base_logits[i] - pair->base_log_total;
        if (expected > LEAST_LOG_PROBABILITY)
            kl += elementary_exp(expected) * (expected - (pair->logits[i] - pair->log_total));
    }
    pair->kl = fmax(kl, 0); /* rounding can take it just below */
    pair->agrees = top == base_top;
}

/* Scores the `count` tokens at `next`, which the latest batch of both runners predicts. */
static void add_batch(struct divergence *divergence, struct runner *model, struct runner *base,
                      const int32_t *next, size_t count)
{
    struct pair_batch batch = {
        .vocabulary = size_min(model->model->shape.vocabulary, base->model->shape.vocabulary)};
    for (size_t i = 0; i < count; i++) {
        struct prediction_pair *pair = &batch.pairs[i];
        pair->logits = forward_logits(model->forward, i);
        pair->base_logits = forward_logits(base->forward, i);
        pair->log_total =
            pair->logits[next[i]] - perplexity_add_token(&divergence->of_model, model, i, next[i]);
        pair->base_log_total = pair->base_logits[next[i]] -
                               perplexity_add_token(&divergence->of_base, base, i, next[i]);
    }
    pool_run(model->pool,
             &(struct pool_job){.run = compare_pair, .context = &batch, .items = count});
    for (size_t i = 0; i < count; i++) {
        divergence->values[divergence->kl.count] = (float)batch.pairs[i].kl;
        moments_add(&divergence->kl, batch.pairs[i].kl);
        moments_add(&divergence->agreement, batch.pairs[i].agrees);
    }
}

bool divergence_add_chunk(struct divergence *divergence, struct runner *model, struct runner *base,
                          const int32_t *chunk, int32_t bos, struct error *error)
{
    float *values =
        array_reserve(divergence->values, &divergence->capacity,
                      divergence->kl.count + model->sequence->config.capacity, sizeof *values);
    if (!values)
        return FAIL_MEMORY(error);
    divergence->values = values;
    perplexity_begin_chunk(model, chunk, bos);
    perplexity_begin_chunk(base, chunk, bos);
    for (size_t count; (count = perplexity_feed(model, chunk)) > 0;) {
        perplexity_feed(base, chunk);
        add_batch(divergence, model, base, chunk + model->sequence->length - count + 1, count);
    }
    return perplexity_check(&divergence->of_model, model, error) &&
           perplexity_check(&divergence->of_base, base, error);
}

static int smallest_first(const void *left, const void *right)
{
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

void divergence_sort(struct divergence *divergence)
{
    qsort(divergence->values, divergence->kl.count, sizeof *divergence->values, smallest_first);
}

double divergence_percentile(const struct divergence *divergence, double share)
{
    size_t last = divergence->kl.count - 1;
    double place = share * (double)last;
    size_t below = (size_t)place;
    double low = divergence->values[below], high = divergence->values[size_min(below + 1, last)];
    return low + (high - low) * (place - (double)below);
}

void divergence_free(struct divergence *divergence)
{
    free(divergence->values);
}
