#include "app/bench/experiment.h"

#include <assert.h>
#include <math.h>

void experiment_add(struct experiment *experiment, enum tuning_factor factor,
                    struct tuned_settings settings)
{
    for (size_t i = 0; i < experiment->count; i++) {
        if (strcmp(tuned_describe(&experiment->candidates[i].settings).text,
                   tuned_describe(&settings).text) == 0)
            return;
    }
    assert(experiment->count < EXPERIMENT_CANDIDATES_MAX);
    experiment->candidates[experiment->count++] =
        (struct tuning_candidate){.factor = factor, .settings = settings};
}

const char *factor_judged_by(enum tuning_factor factor)
{
    return factor == FACTOR_BATCH ? "prefill" : factor == FACTOR_DRAFTING ? "decode" : "turn";
}

static double judged_speed(enum tuning_factor factor, const struct trial_result *result)
{
    if (factor == FACTOR_BATCH)
        return result->prefill;
    if (factor == FACTOR_DRAFTING)
        return result->decode;
    return 1 / (TURN_PROMPT_TOKENS / result->prefill + TURN_REPLY_TOKENS / result->decode);
}

struct candidate_summary experiment_summarize(const struct experiment *experiment,
                                              const struct tuning_candidate *candidate)
{
    struct sample_moments prefill = {0}, decode = {0}, log_ratios = {0};
    for (size_t round = 0; round < EXPERIMENT_ROUNDS_MAX; round++) {
        const struct trial_result *own = &candidate->rounds[round];
        const struct trial_result *base = &experiment->candidates->rounds[round];
        if (own->reply_tokens == 0)
            continue;
        moments_add(&prefill, log(own->prefill));
        moments_add(&decode, log(own->decode));
        if (own != base && base->reply_tokens > 0)
            moments_add(&log_ratios, log(judged_speed(candidate->factor, own) /
                                         judged_speed(candidate->factor, base)));
    }
    if (prefill.count == 0)
        return (struct candidate_summary){0};
    return (struct candidate_summary){prefill.count, exp(prefill.mean), exp(decode.mean),
                                      change_of_rounds(log_ratios)};
}

const struct tuning_candidate *experiment_winner(const struct experiment *experiment,
                                                 enum tuning_factor factor)
{
    const struct tuning_candidate *winner = NULL;
    double best = 0;
    for (size_t i = 0; i < experiment->count; i++) {
        const struct tuning_candidate *candidate = &experiment->candidates[i];
        struct speed_change change = experiment_summarize(experiment, candidate).change;
        if (candidate->factor == factor && change.verdict == VERDICT_FASTER &&
            change.ratio > best) {
            winner = candidate;
            best = change.ratio;
        }
    }
    return winner;
}
