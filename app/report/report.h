/* A run's profile, as JSON for other programs and as a table for people. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/engine.h"

struct report {
    const struct engine_info *info;
    uint64_t seed;
    struct profile_window window;
};

/* For each phase that ran: its speed, and the time of each kernel and thread. */
void report_append_table(const struct report *report, struct buffer *out);
