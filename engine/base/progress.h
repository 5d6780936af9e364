/* Progress reports and cancellation for a long job. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    /* Called on the thread that started the job. False asks the job to stop and fail. */
    bool (*report)(void *context, uint64_t done, uint64_t total);
    void *context;
};

/* `progress` may be null. */
static inline bool progress_report(const struct progress *progress, uint64_t done, uint64_t total)
{
    return !progress || progress->report(progress->context, done, total);
}
