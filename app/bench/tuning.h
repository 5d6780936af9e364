/* Measures which settings run a model fastest on this machine. A first trial sizes the work to the
 * time allowed. Settings that the user has given are not varied. */
#pragma once

#include "app/bench/experiment.h"

enum experiment_kind {
    EXPERIMENT_ENGINE,  /* threads, pinning, batch size and cache type, without drafting */
    EXPERIMENT_PROSE,   /* drafting where it gains least, */
    EXPERIMENT_EDITING, /* and where it gains most */
    EXPERIMENT_COUNT,
};

enum { TUNING_PROMPT_MAX = 1024 }; /* tokens */

/* Set the first three members and zero the rest. */
struct tuning {
    const struct model_choice *choice;
    const char *model_path;
    double seconds; /* to aim for; every experiment gets three rounds, however long they take */

    char name[128]; /* the model's; untrusted, and empty until it has been loaded */
    const char *format;
    size_t threads; /* the baseline's, as is `pins` */
    bool pins;
    bool has_template;
    size_t prompt_tokens; /* at most, in the first experiment */
    struct buffer prompt;
    struct experiment experiments[EXPERIMENT_COUNT];
};

/* Shows its progress on standard error. Defer Ctrl-C around it: that makes it fail, and the trials
 * so far are kept. */
bool tuning_run(struct tuning *tuning, struct error *error);
void tuning_free(struct tuning *tuning);

/* The settings that won beyond the noise. A cache type never does, since it changes the text. */
struct tuned_settings tuning_winner(const struct tuning *tuning);

/* The share of the time that the baseline waited for a CPU. */
double tuning_cpu_wait(const struct tuning *tuning);
