/* How far a model's predictions are from those of a base model with the same vocabulary, over the
 * tokens that perplexity scores. The two run side by side, so only one batch of logits is held. */
#pragma once

#include "engine/bench/perplexity.h"
#include "engine/bench/statistics.h"

/* Zeroed, nothing has been scored. */
struct divergence {
    struct perplexity of_model, of_base;
    struct sample_moments kl;        /* of the model from the base, in nats */
    struct sample_moments agreement; /* 1 where both have the same likeliest token, and else 0 */
    float *values;                   /* each token's divergence */
    size_t capacity;
};

/* As perplexity_add_chunk. Both runners have the same context and batch. */
bool divergence_add_chunk(struct divergence *divergence, struct runner *model, struct runner *base,
                          const int32_t *chunk, int32_t bos, struct error *error);

/* Call it after the last chunk, and before divergence_percentile. */
void divergence_sort(struct divergence *divergence);

/* Interpolated between the two nearest tokens; `share` is from 0 to 1. */
double divergence_percentile(const struct divergence *divergence, double share);

void divergence_free(struct divergence *divergence);
