#include "tests/support/constructed_token.h"

#include "engine/profile/block.h"
#include "engine/profile/timeline_record.h"

static void dispatch(struct profile_zone zone, struct constructed_token token, uint64_t us)
{
    uint64_t began = counter_read(&zone.profile->tally->counted_until), ended = began + us * 1000;
    uint64_t late =
        zone.op == OP_FFN_DOWN && zone.layer == token.late_layer + 1 ? token.late_us * 1000 : 0;
    size_t threads = zone.op == OP_EMIT ? 1 : zone.profile->shape.threads;
    for (size_t thread = 0; thread < threads; thread++) {
        const struct interval work = {began, ended + (thread == token.late_thread ? late : 0)};
        if (thread == 0 || thread != token.absent_thread)
            profile_count_work(&zone, thread, work, 0, (int)thread);
    }
    profile_count_dispatch(&zone, threads, (struct interval){began, ended + late},
                           token.late_thread);
}

void constructed_token_add(struct profile *profile, struct constructed_token token)
{
    profile_begin_reply(profile);
    profile_begin_timeline(profile, 1, token.depth);
    for (size_t layer = 1; layer < profile->shape.layers; layer++) {
        dispatch((struct profile_zone){profile, PHASE_DECODE, layer, .op = OP_QKV}, token, 100);
        dispatch((struct profile_zone){profile, PHASE_DECODE, layer, .op = OP_FFN_DOWN}, token,
                 300);
    }
    dispatch((struct profile_zone){profile, PHASE_DECODE, .op = OP_LOGITS}, token, 200);
    if (!token.cancelled)
        dispatch((struct profile_zone){profile, PHASE_DECODE, .op = OP_EMIT}, token, 100);
    profile_count_tokens(profile, PHASE_DECODE, 1);
    profile_end_reply(profile);
}
