/* The backend that runs a model in this process. */
#pragma once

#include "engine/local/idle_prefill.h"
#include "engine/local/scheduler.h"

struct local {
    struct backend backend;
    struct local_model model;
    struct token_masks masks;
    struct scheduler scheduler;
    double loading_credit; /* seconds that loading may take before the next pass */
    struct idle_prefill idle;
    size_t core_limit; /* this and the next are kept for set_threads */
    enum pinning pinning;
};

struct backend *local_open(const struct engine_config *config, struct backend_host host,
                           struct error *error);
