/* The short table that --perf and /stats show. */
#pragma once

#include "app/profile/profile_file.h"

/* Each phase's speed with the time of each kernel and thread, then latencies and advice. */
void perf_table_append(const struct profile_file *record, struct buffer *out);
