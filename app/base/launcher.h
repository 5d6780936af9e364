/* Running under mpirun, srun or another launcher of parallel jobs. All that is known of the job
 * comes from the launcher's environment: nothing links to MPI, and ranks never communicate. */
#pragma once

#include "engine/base/buffer.h"

/* A process that no launcher started is rank 0 of 1. */
struct launch {
    bool launched;
    size_t rank, size;             /* in the job; the size is 0 if the launcher does not say */
    size_t local_rank, local_size; /* on this host; 0 of 1 if the launcher does not say */
};

struct launch launcher_read(void);

/* Appends `path` with a number before its extension, as in p-2.json. */
void launcher_number_path(struct buffer *out, const char *path, char separator, size_t number);

/* Appends `path`; under a launcher, with the rank in it: p.json is p.3.json. */
void launcher_append_path(struct buffer *out, const char *path);

/* A run of cores, counted within those that a process may use. */
struct core_share {
    size_t first, count;
    bool placed; /* if not, only the count is known, and other ranks run on the same cores */
};

/* A rank's share of the `own` cores that it may use, out of the launcher's `host`. */
struct core_share launcher_divide(struct launch launch, size_t own, size_t host);

/* Confines the calling thread, and so the threads that it starts, to this rank's share of the
 * host. Returns how many cores the rank should keep busy, or 0 if it is alone there. Later calls
 * only repeat the answer. */
size_t launcher_take_cores(void);
