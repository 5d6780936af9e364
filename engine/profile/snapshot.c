#include "engine/profile/snapshot.h"

#include <stdlib.h>

#include "engine/base/clock.h"
#include "engine/profile/block.h"

struct profile_snapshot *profile_snapshot_create(const struct profile *profile)
{
    size_t head = size_round_up(sizeof(struct profile_snapshot), CACHE_LINE);
    size_t size = head + tally_size(profile->shape);
    struct profile_snapshot *snapshot = aligned_alloc(CACHE_LINE, size);
    if (!snapshot)
        return NULL;
    memset(snapshot, 0, size);
    snapshot->shape = profile->shape;
    snapshot->setup = block_read_setup(profile);
    snapshot->tally = (void *)((char *)snapshot + head);
    snapshot->created = counter_read(&profile->tally->clock);
    counter_write(&snapshot->tally->clock, snapshot->created);
    return snapshot;
}

void profile_snapshot_destroy(struct profile_snapshot *snapshot)
{
    free(snapshot);
}

static struct profile_ceilings read_ceilings(const struct profile *profile)
{
    struct profile_ceilings ceilings = {0};
    uint64_t words[COUNT_OF(profile->block->ceilings)];
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        words[i] = counter_read(&profile->block->ceilings[i]);
        if (words[i] == 0)
            return ceilings;
    }
    memcpy(&ceilings, words, sizeof ceilings);
    return ceilings;
}

void profile_snapshot_take(struct profile_snapshot *snapshot, const struct profile *profile)
{
    snapshot->ceilings = read_ceilings(profile);
    uint64_t tokens = atomic_load(&profile->tally->replies.later_tokens);
    counters_copy(snapshot->tokens, profile->block->tokens, sizeof snapshot->tokens);
    counters_copy(snapshot->tally, profile->tally, tally_size(profile->shape));
    counter_write(&snapshot->tally->replies.later_tokens, tokens);
    counter_write(&snapshot->tally->clock, clock_nanoseconds());
}

void profile_snapshot_take_reply_start(struct profile_snapshot *snapshot,
                                       const struct profile *profile)
{
    counters_copy(snapshot->tally, block_reply_start(profile), tally_size(profile->shape));
}

struct profile_state profile_state(const struct profile *profile)
{
    return (struct profile_state){
        .replies = counter_read(&profile->tally->replies.begun),
        .running = counter_read(&profile->tally->replies.running) > 0,
        .phase = counter_read(&profile->tally->phase) % PHASE_COUNT,
        .has_ceilings = read_ceilings(profile).memory_bytes > 0,
    };
}
