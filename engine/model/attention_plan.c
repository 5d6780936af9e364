/* The cost model's unit of time is that of one query on one chunk. */
#include "engine/model/attention_plan.h"

#include <math.h>

#include "engine/base/common.h"
#include "kernels/kernels.h"

/* The time to read a chunk from memory with one or two threads, and with eight or more. */
static const size_t READ_TIME = 4, CROWDED_READ_TIME = 16;
static const size_t LOAD_TIME = 1; /* to load a chunk into registers, for each slice */
static const double MERGE_TIME = 1;

/* Threads differ a little in speed, so they wait for about this share of the last piece. */
static const double STRAGGLER_SHARE = 0.125;

/* Shorter slices read the cache more often, so their estimate must be lower by this factor. */
static const double CLEAR_GAIN = 0.98;

/* The time until the last team finishes, in pieces on a full-speed core. */
static double rounds_of(const struct teams *teams, size_t pieces)
{
    double most = 0;
    for (size_t i = 0; i < teams->count; i++) {
        struct unit_range share = team_share(teams, i, pieces);
        size_t rounds = size_divide_up(share.end - share.begin, teams->team[i].workers);
        most = fmax(most, ((double)rounds + STRAGGLER_SHARE) / (double)teams->team[i].speed);
    }
    return most * FULL_SPEED;
}

static double estimate(const struct attention_load *load, struct attention_cut cut)
{
    size_t chunks = size_max((load->positions + ATTENTION_CHUNK / 2) / ATTENTION_CHUNK, 1);
    size_t tasks = size_divide_up(load->queries, cut.slice_queries) * load->kv_heads;
    size_t pieces = cut.by_chunk ? tasks * chunks : tasks;
    size_t piece = size_max(cut.slice_queries + LOAD_TIME, READ_TIME) * (cut.by_chunk ? 1 : chunks);
    size_t read = size_min(teams_workers(load->teams) * READ_TIME / 2, CROWDED_READ_TIME);
    double longest = rounds_of(load->teams, pieces) * (double)piece;
    double memory = (double)(tasks * chunks * read * FULL_SPEED) / (double)teams_speed(load->teams);
    /* A smooth maximum: which of the two dominates depends on the machine. */
    return hypot(longest, memory) + (cut.by_chunk ? MERGE_TIME : 0);
}

struct attention_cut attention_plan_cut(const struct attention_load *load)
{
    struct attention_cut best = {size_min(load->queries, SLICE_QUERIES_MAX), false};
    double least = INFINITY;
    size_t shortest = size_min(load->queries, READ_TIME);
    if (teams_workers(load->teams) == 1)
        return best;
    for (size_t size = best.slice_queries; size >= shortest; size--) {
        for (int by_chunk = 0; by_chunk <= load->may_split_chunks; by_chunk++) {
            const struct attention_cut cut = {size, by_chunk};
            double time = estimate(load, cut);
            if (time < least * (size < best.slice_queries ? CLEAR_GAIN : 1)) {
                best = cut;
                least = time;
            }
        }
    }
    return best;
}

size_t attention_plan_chunk_queries(const struct teams *teams)
{
    size_t slowest = FULL_SPEED;
    for (size_t i = 0; i < teams->count; i++)
        slowest = size_min(slowest, teams->team[i].speed);
    return CROWDED_READ_TIME * teams_workers(teams) * size_divide_up(FULL_SPEED, slowest);
}
