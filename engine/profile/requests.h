/* The list of requests in a profile. One thread writes it, and any may read. */
#pragma once

#include "engine/profile/request_list.h"

struct profile;

void profile_write_requests(struct profile *profile, const struct request_list *list);

/* A copy that is safe to index, though one taken during a write may mix two states. */
void profile_read_requests(const struct profile *profile, struct request_list *list);

/* The time in nanoseconds on the clock of the profile's writer. */
uint64_t profile_now(const struct profile *profile);
