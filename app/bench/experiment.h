/* An experiment times candidate settings on the same work, in interleaved rounds, and finds those
 * that are significantly faster than the baseline. */
#pragma once

#include "app/bench/trial.h"
#include "app/session/tuned.h"
#include "engine/bench/statistics.h"

enum {
    EXPERIMENT_CANDIDATES_MAX = 16,
    EXPERIMENT_ROUNDS_MAX = 20,

    /* The typical chat turn that weights prefill against decode. */
    TURN_PROMPT_TOKENS = 512,
    TURN_REPLY_TOKENS = 128,
};

/* What a candidate varies. Each has its own winner. */
enum tuning_factor {
    FACTOR_NONE,      /* the baseline */
    FACTOR_PLACEMENT, /* threads and pinning, judged by a turn */
    FACTOR_BATCH,     /* judged by prefill */
    FACTOR_CACHE,     /* judged by a turn */
    FACTOR_DRAFTING,  /* judged by decode */
};

struct tuning_candidate {
    enum tuning_factor factor;
    struct tuned_settings settings;
    struct trial_result rounds[EXPERIMENT_ROUNDS_MAX];
};

/* The first candidate is the baseline. There are none if the experiment is not to run. */
struct experiment {
    struct trial_work work;
    struct tuning_candidate candidates[EXPERIMENT_CANDIDATES_MAX];
    size_t count;
    struct error error; /* why a trial failed; or empty */
};

/* Does nothing if a candidate already has these settings. */
void experiment_add(struct experiment *experiment, enum tuning_factor factor,
                    struct tuned_settings settings);

/* Geometric means over the rounds that have run. */
struct candidate_summary {
    size_t rounds;
    double prefill, decode;
    struct speed_change change; /* none for the baseline */
};

struct candidate_summary experiment_summarize(const struct experiment *experiment,
                                              const struct tuning_candidate *candidate);

/* "turn", "prefill" or "decode". */
const char *factor_judged_by(enum tuning_factor factor);

/* The factor's fastest candidate, if it beats the baseline by more than the noise; or null. */
const struct tuning_candidate *experiment_winner(const struct experiment *experiment,
                                                 enum tuning_factor factor);
