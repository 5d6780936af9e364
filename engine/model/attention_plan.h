/* How the attention of one run of rows is cut into pieces for the threads. Its queries of each KV
 * head are cut into slices. A piece is a slice against all of its chunks, or against one. */
#pragma once

#include <stdbool.h>

#include "engine/threads/team.h"

enum { SLICE_QUERIES_MAX = 48 }; /* that share one read of a chunk */

struct attention_load {
    const struct teams *teams;
    size_t kv_heads;
    size_t queries;   /* of each KV head */
    size_t positions; /* that any of them sees */
    bool may_split_chunks;
};

struct attention_cut {
    size_t slice_queries;
    bool by_chunk; /* each chunk's results are then stored, and merged in a later dispatch */
};

/* The cut that should end soonest. */
struct attention_cut attention_plan_cut(const struct attention_load *load);

/* The most queries, of all KV heads together, that can gain from being split by chunk. More make
 * enough slices for every thread; where speeds differ, a fast thread needs several. */
size_t attention_plan_chunk_queries(const struct teams *teams);
