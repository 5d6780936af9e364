/* Divides the attention of one run of rows among the threads. Each KV head's queries are split into
 * slices. A piece of work is a slice against all of its chunks, or against one chunk. */
#pragma once

#include <stdbool.h>

#include "engine/threads/team.h"

enum { SLICE_QUERIES_MAX = 48 }; /* a slice shares each read of a chunk */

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

/* The division with the lowest estimated time. */
struct attention_cut attention_plan_cut(const struct attention_load *load);

/* The most queries, over all KV heads, that gain from being split by chunk. More than that make
 * enough slices for every thread, allowing several for a fast thread when speeds differ. */
size_t attention_plan_chunk_queries(const struct teams *teams);
