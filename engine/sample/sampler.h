/* Chooses the next token from logits: suppression, mask, penalties, top-k, top-p, min-p,
 * temperature, draw. It keeps no state between tokens and allocates nothing once made. */
#pragma once

#include "engine/profile/counters.h"
#include "engine/sample/sampling.h"
#include "engine/threads/pool.h"
#include "kernels/kernels.h"

#define SAMPLER_NOT_NUMBERS \
    "the weights are damaged: they give no numbers; download the model again"

struct sampler;

/* One token's worth of input. */
struct sample_request {
    float *logits; /* padded as forward_logits says; those of excluded tokens are overwritten */
    const struct sampling *settings;
    const int32_t *history; /* the sequence so far */
    size_t history_count;
    const int32_t *suppressed; /* tokens that get no probability */
    size_t suppressed_count;
    const uint64_t *allowed; /* a bit for each token that keeps its probability; null for all */
    size_t allowed_words;
    uint64_t seed;
    uint64_t index;                  /* of the token in its reply */
    const struct profile_zone *zone; /* may be null */
};

struct sample_result {
    struct token_choice chosen;
    struct token_choice likeliest[SAMPLING_ALTERNATIVES]; /* ids of -1 past a tiny vocabulary */
};

/* Null when memory runs out. */
struct sampler *sampler_create(const struct kernels *kernels, struct pool *pool, size_t vocabulary);
void sampler_destroy(struct sampler *sampler);

/* False if the logits are not numbers, as from damaged weights, or if no token is allowed. */
bool sampler_choose(struct sampler *sampler, const struct sample_request *request,
                    struct sample_result *sample);

/* The natural logarithm of a token's probability; not finite if the logits are not numbers. */
double sampler_log_probability(struct sampler *sampler, const float *logits, int32_t token);

struct token_logprob {
    int32_t id;
    float logprob;
};

/* What turns a logit into a log-probability. */
struct log_softmax {
    float largest;
    double log_total;
};

/* Finds the likeliest tokens, the best first, with ids of -1 past a tiny vocabulary. False if the
 * logits are not numbers. */
bool sampler_top_logprobs(struct sampler *sampler, const float *logits,
                          const struct profile_zone *zone,
                          struct token_logprob top[static TOP_LOGPROBS_MAX],
                          struct log_softmax *softmax);

/* Always finite: an impossible token gets -9999, as in OpenAI's API. */
struct token_logprob log_softmax_at(struct log_softmax softmax, const float *logits, int32_t id);
