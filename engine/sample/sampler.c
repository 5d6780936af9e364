/* The pool computes the softmax's maximum and sum for fixed slices of the vocabulary. One thread
 * then combines the slices, and ranks only the few that can hold a top token. */
#include "engine/sample/sampler.h"

#include <float.h>
#include <stdlib.h>

#include "engine/base/common.h"
#include "engine/sample/ranking.h"
#include "kernels/arithmetic.h"
#include "kernels/elementary.h"

enum {
    SLICE = 256,
    ITEM_SLICES = 16,
};

static const float LEAST_LOGIT = -FLT_MAX; /* above a suppressed token */
static const double LEAST_LOGPROB = -9999;

struct sampler {
    const struct kernels *kernels;
    struct pool *pool;
    size_t vocabulary;
    size_t slice_count;
    struct softmax_part *slices;
    struct candidate *candidates;
    const float *logits;
    float largest; /* logit */
    double total;  /* of e^(logit - largest) */

    const struct sample_request *request;
    struct sample_result *sample;
    struct candidate *unpenalized; /* the distinct tokens of the window, with their own logits */
    size_t penalized;
    uint32_t *occurrences; /* of each token in the window; all zero between calls */
    bool *stale_slices;    /* a penalty has changed them since they were summarized */
};

static float weight_of(float difference)
{
    return exp2_negative(difference * LOG2_E);
}

static void summarize_slice(struct sampler *sampler, size_t slice)
{
    size_t count = size_min(sampler->vocabulary - slice * SLICE, SLICE);
    sampler->slices[slice] = sampler->kernels->softmax_sum(sampler->logits + slice * SLICE,
                                                           size_round_up(count, SUM_LANES));
}

/* False if the slice has no token left. */
static bool mask_slice(const struct sampler *sampler, size_t slice)
{
    const struct sample_request *request = sampler->request;
    size_t end = size_min((slice + 1) * SLICE, sampler->vocabulary);
    bool any = false;
    for (size_t first = slice * SLICE; first < end; first += 64) {
        uint64_t word = first / 64 < request->allowed_words ? request->allowed[first / 64] : 0;
        any |= word != 0;
        for (size_t id = first; word != UINT64_MAX && id < size_min(first + 64, end); id++)
            if (!(word >> id % 64 & 1))
                request->logits[id] = -INFINITY;
    }
    return any;
}

static void summarize_item(void *context, size_t item, size_t worker UNUSED)
{
    struct sampler *sampler = context;
    size_t end = size_min((item + 1) * ITEM_SLICES, sampler->slice_count);
    bool is_masked = sampler->request && sampler->request->allowed;
    for (size_t slice = item * ITEM_SLICES; slice < end; slice++) {
        if (!is_masked || mask_slice(sampler, slice))
            summarize_slice(sampler, slice);
        else
            sampler->slices[slice] = (struct softmax_part){.largest = -INFINITY};
    }
}

/* False if no logit is finite, or one is infinitely large. */
static bool summarize(struct sampler *sampler, const float *logits, const struct profile_zone *zone)
{
    sampler->logits = logits;
    pool_run(sampler->pool,
             &(struct pool_job){.run = summarize_item,
                                .context = sampler,
                                .items = size_divide_up(sampler->slice_count, ITEM_SLICES),
                                .zone = zone});
    sampler->largest = -INFINITY;
    for (size_t i = 0; i < sampler->slice_count; i++)
        sampler->largest = fmaxf(sampler->largest, sampler->slices[i].largest);
    sampler->total = 0;
    for (size_t i = 0; i < sampler->slice_count; i++)
        sampler->total +=
            sampler->slices[i].sum * weight_of(sampler->slices[i].largest - sampler->largest);
    return isfinite(sampler->largest);
}

/* Ranks a superset of the best `wanted` tokens that reach `floor`. The best `wanted` slices each
 * have a token at least as high as the lowest of their maxima, so that raises the floor. */
static struct ranking rank_best(struct sampler *sampler, size_t wanted, float floor)
{
    if (wanted <= sampler->slice_count) {
        for (size_t i = 0; i < sampler->slice_count; i++)
            sampler->candidates[i] = (struct candidate){sampler->slices[i].largest, (int32_t)i};
        struct ranking slices = ranking_begin(sampler->candidates, sampler->slice_count);
        floor = fmaxf(floor, ranking_at(&slices, wanted - 1).score);
    }
    size_t count = 0;
    for (size_t slice = 0; slice < sampler->slice_count; slice++) {
        if (sampler->slices[slice].largest < floor)
            continue;
        size_t end = size_min((slice + 1) * SLICE, sampler->vocabulary);
        for (size_t id = slice * SLICE; id < end; id++) {
            if (sampler->logits[id] >= floor)
                sampler->candidates[count++] = (struct candidate){sampler->logits[id], (int32_t)id};
        }
    }
    return ranking_begin(sampler->candidates, count);
}

static struct token_choice choice_of(const struct sampler *sampler, int32_t id)
{
    float weight = weight_of(sampler->logits[id] - sampler->largest);
    return (struct token_choice){id, (float)(weight / sampler->total)};
}

/* How many of the latest tokens are penalized. */
static size_t penalty_window(const struct sample_request *request)
{
    const struct sampling *settings = request->settings;
    if (settings->repeat_penalty == 1 && settings->presence_penalty == 0 &&
        settings->frequency_penalty == 0)
        return 0;
    size_t most = settings->repeat_last_n < 0 ? SIZE_MAX : (size_t)settings->repeat_last_n;
    return size_min(request->history_count, most);
}

/* A draft model's history may hold tokens that only the main model has. */
static void count_occurrences(struct sampler *sampler)
{
    const struct sample_request *request = sampler->request;
    sampler->penalized = 0;
    for (size_t i = request->history_count - penalty_window(request); i < request->history_count;
         i++) {
        int32_t id = request->history[i];
        if ((size_t)id < sampler->vocabulary && sampler->occurrences[id]++ == 0)
            sampler->unpenalized[sampler->penalized++] =
                (struct candidate){request->logits[id], id};
    }
}

/* The result stays finite, so that no penalty can rule out every token. */
static float penalize(float logit, uint32_t occurrences, const struct sampling *settings)
{
    if (logit == -INFINITY)
        return logit;
    logit = logit > 0 ? logit / settings->repeat_penalty : logit * settings->repeat_penalty;
    logit -= (float)occurrences * settings->frequency_penalty + settings->presence_penalty;
    return fmaxf(logit, -FLT_MAX);
}

static void apply_penalties(struct sampler *sampler)
{
    const struct sample_request *request = sampler->request;
    count_occurrences(sampler);
    for (size_t i = 0; i < sampler->penalized; i++) {
        struct candidate was = sampler->unpenalized[i];
        request->logits[was.id] =
            penalize(was.score, sampler->occurrences[was.id], request->settings);
        sampler->occurrences[was.id] = 0;
        sampler->stale_slices[was.id / SLICE] = true;
    }
    for (size_t slice = 0; slice < sampler->slice_count; slice++) {
        if (sampler->stale_slices[slice])
            summarize_slice(sampler, slice);
        sampler->stale_slices[slice] = false;
    }
}

static void undo_penalties(struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->penalized; i++)
        sampler->request->logits[sampler->unpenalized[i].id] = sampler->unpenalized[i].score;
}

/* How many of the best `count` pass top-p, which keeps the one that reaches it, and min-p. */
static size_t count_survivors(struct ranking *ranking, size_t count,
                              const struct sampling *settings)
{
    float best = ranking_at(ranking, 0).score;
    if (count < ranking->count)
        ranking_at(ranking, count - 1); /* which gathers them at the end */
    double total = 0;
    for (size_t i = ranking->count - count; i < ranking->count; i++)
        total += weight_of(ranking->items[i].score - best);

    double enough = settings->top_p < 1 ? settings->top_p * total : INFINITY;
    double mass = 1;
    size_t kept = 1;
    for (; kept < count && mass < enough; kept++) {
        float weight = weight_of(ranking_at(ranking, kept).score - best);
        if (weight < settings->min_p)
            break;
        mass += weight;
    }
    return kept;
}

/* SplitMix64's finalizer. */
static uint64_t scramble(uint64_t x)
{
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9U;
    x = (x ^ x >> 27) * 0x94D049BB133111EBU;
    return x ^ x >> 31;
}

static double uniform(uint64_t seed, uint64_t index)
{
    return (double)(scramble(scramble(seed) + (index + 1) * 0x9E3779B97F4A7C15U) >> 11) * 0x1p-53;
}

/* A logit below which no token matters. Top-p needs the sum over all of them, so only without it
 * does min-p rule them out. The margin covers rounding. */
static float least_logit(const struct sampler *sampler, const struct sampling *settings)
{
    if (settings->top_p < 1 || settings->min_p <= 0)
        return LEAST_LOGIT;
    float best = LEAST_LOGIT;
    for (size_t i = 0; i < sampler->slice_count; i++)
        best = fmaxf(best, sampler->slices[i].largest);
    return fmaxf(best + (float)elementary_log(fminf(settings->min_p, 1)) - 0.01F, LEAST_LOGIT);
}

static int32_t draw(struct sampler *sampler)
{
    const struct sampling *settings = sampler->request->settings;
    size_t top_k = settings->top_k > 0 ? (size_t)settings->top_k : SIZE_MAX;
    struct ranking ranking =
        rank_best(sampler, settings->temperature > 0 ? top_k : 1, least_logit(sampler, settings));
    struct candidate best = ranking_at(&ranking, 0);
    if (settings->temperature <= 0)
        return best.id;

    size_t count = count_survivors(&ranking, size_min(top_k, ranking.count), settings);
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += weight_of((ranking_at(&ranking, i).score - best.score) / settings->temperature);
    double left = total * uniform(sampler->request->seed, sampler->request->index);
    for (size_t i = 0; i < count; i++) {
        left -= weight_of((ranking_at(&ranking, i).score - best.score) / settings->temperature);
        if (left < 0)
            return ranking_at(&ranking, i).id;
    }
    return best.id;
}

static void choose_item(void *context, size_t item UNUSED, size_t worker UNUSED)
{
    struct sampler *sampler = context;
    struct ranking ranking = rank_best(sampler, SAMPLING_ALTERNATIVES, LEAST_LOGIT);
    for (size_t i = 0; i < SAMPLING_ALTERNATIVES; i++)
        sampler->sample->likeliest[i] = i < ranking.count
                                            ? choice_of(sampler, ranking_at(&ranking, i).id)
                                            : (struct token_choice){-1, 0};
    apply_penalties(sampler);
    int32_t id = draw(sampler);
    undo_penalties(sampler);
    sampler->sample->chosen = choice_of(sampler, id);
}

bool sampler_choose(struct sampler *sampler, const struct sample_request *request,
                    struct sample_result *sample)
{
    /* A draft model may have fewer tokens than the model that it drafts for. */
    for (size_t i = 0; i < request->suppressed_count; i++)
        if ((size_t)request->suppressed[i] < sampler->vocabulary)
            request->logits[request->suppressed[i]] = -INFINITY;
    sampler->request = request;
    sampler->sample = sample;
    if (!summarize(sampler, request->logits, request->zone))
        return false;
    /* A single item, run through the pool so that the profile counts its time. */
    return pool_run(sampler->pool,
                    &(struct pool_job){choose_item, sampler, 1, .zone = request->zone});
}

double sampler_log_probability(struct sampler *sampler, const float *logits, int32_t token)
{
    sampler->request = NULL;
    if (!summarize(sampler, logits, NULL))
        return NAN;
    return (double)logits[token] - sampler->largest - elementary_log(sampler->total);
}

bool sampler_top_logprobs(struct sampler *sampler, const float *logits,
                          const struct profile_zone *zone,
                          struct token_logprob top[static TOP_LOGPROBS_MAX],
                          struct log_softmax *softmax)
{
    sampler->request = NULL;
    if (!summarize(sampler, logits, zone) || !isfinite(sampler->total))
        return false;
    *softmax = (struct log_softmax){sampler->largest, elementary_log(sampler->total)};
    struct ranking ranking = rank_best(sampler, TOP_LOGPROBS_MAX, LEAST_LOGIT);
    for (size_t i = 0; i < TOP_LOGPROBS_MAX; i++)
        top[i] = i < ranking.count ? log_softmax_at(*softmax, logits, ranking_at(&ranking, i).id)
                                   : (struct token_logprob){-1, 0};
    return true;
}

struct token_logprob log_softmax_at(struct log_softmax softmax, const float *logits, int32_t id)
{
    double logprob = (double)logits[id] - softmax.largest - softmax.log_total;
    return (struct token_logprob){id, (float)fmin(fmax(logprob, LEAST_LOGPROB), 0)};
}

struct sampler *sampler_create(const struct kernels *kernels, struct pool *pool, size_t vocabulary)
{
    struct sampler *sampler = malloc(sizeof *sampler);
    if (!sampler)
        return NULL;
    size_t slice_count = size_divide_up(vocabulary, SLICE);
    *sampler = (struct sampler){
        .kernels = kernels,
        .pool = pool,
        .vocabulary = vocabulary,
        .slice_count = slice_count,
        .slices = calloc(slice_count, sizeof *sampler->slices),
        .candidates = calloc(vocabulary, sizeof *sampler->candidates),
        .unpenalized = calloc(vocabulary, sizeof *sampler->unpenalized),
        .occurrences = calloc(vocabulary, sizeof *sampler->occurrences),
        .stale_slices = calloc(slice_count, sizeof *sampler->stale_slices),
    };
    if (sampler->slices && sampler->candidates && sampler->unpenalized && sampler->occurrences &&
        sampler->stale_slices)
        return sampler;
    sampler_destroy(sampler);
    return NULL;
}

void sampler_destroy(struct sampler *sampler)
{
    if (!sampler)
        return;
    free(sampler->slices);
    free(sampler->candidates);
    free(sampler->unpenalized);
    free(sampler->occurrences);
    free(sampler->stale_slices);
    free(sampler);
}
