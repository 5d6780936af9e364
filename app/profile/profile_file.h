/* A run's profile with its origin, and the "vitro-profile" JSON files that store one. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/bench/statistics.h"
#include "engine/profile/snapshot.h"

enum { PROFILE_FILE_BYTES_MAX = 8 * 1000 * 1000 };

/* Every string in it is untrusted. */
struct profile_file {
    struct run_origin origin;
    struct profile_view *view;
    struct measurement noise; /* only the time, and the error of decode's speed */
    uint64_t absent_settings; /* a bit for each of setup_fields that the file lacks */
};

/* Takes the profile of this process's whole run so far. */
bool profile_file_take(struct profile_file *record, const struct profile *profile, uint64_t seed,
                       struct error *error);
bool profile_file_write(const struct profile_file *record, const char *path, struct error *error);

/* Fills a zeroed record, which must be freed even if this fails. */
bool profile_file_parse(struct profile_file *record, struct span text, struct error *error);

void profile_file_free(struct profile_file *record);
