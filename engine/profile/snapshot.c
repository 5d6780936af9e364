#include "engine/profile/snapshot.h"

#include <stdlib.h>

#include "engine/profile/delta.h"
#include "engine/profile/requests.h"
#include "engine/profile/token_summary.h"

struct profile_setup profile_read_setup(const struct profile *profile)
{
    struct profile_setup setup = profile->block->setup;
#define END_TEXT(member) (setup.member[sizeof setup.member - 1] = '\0')
    END_TEXT(model);
    END_TEXT(server);
    END_TEXT(format);
    END_TEXT(cache_format);
    END_TEXT(isa);
    END_TEXT(best_isa);
    END_TEXT(drafter);
    END_TEXT(known_drafter);
    END_TEXT(cpu);
    END_TEXT(governor);
    END_TEXT(compiler);
    END_TEXT(flags);
#undef END_TEXT
    setup.threads = profile->shape.threads;
    setup.layers = profile->shape.layers - 1;
    setup.experts = profile->shape.experts;
    return setup;
}

struct profile_snapshot *profile_snapshot_create(const struct profile *profile)
{
    size_t head = size_round_up(sizeof(struct profile_snapshot), CACHE_LINE);
    size_t size = head + tally_size(profile->shape);
    struct profile_snapshot *snapshot = aligned_alloc(CACHE_LINE, size);
    if (!snapshot)
        return NULL;
    memset(snapshot, 0, size);
    snapshot->shape = profile->shape;
    snapshot->setup = profile_read_setup(profile);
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
    counter_write(&snapshot->tally->clock, profile_now(profile));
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
        .pauses = (counter_read(&profile->pause_edges) + 1) / 2,
        .paused = profile_is_paused(profile),
    };
}

/* A window that starts after the run does leaves out the idle time at its end. */
static double total_seconds(struct profile_window window)
{
    const struct tally *tally = window.to->tally;
    uint64_t began = window.from ? counter_read(&window.from->tally->clock) : window.to->created;
    bool idle = window.from && counter_read(&tally->replies.running) == 0;
    uint64_t ended = counter_read(idle ? &tally->replies.ended_at : &tally->clock);
    return ended > began ? (double)(ended - began) * 1e-9 : 0;
}

static struct system_summary system_summary(struct profile_window window)
{
    const struct tally *tally = window.to->tally;
    struct pressure growth;
    for (enum pressure_kind kind = 0; kind < PRESSURE_COUNT; kind++)
        growth.counts[kind] = delta(window, &tally->pressure[kind]);
    const uint64_t *counts = growth.counts;
    return (struct system_summary){
        .throttled_seconds = (double)counts[PRESSURE_THROTTLED] * 1e-9,
        .steal_share =
            ratio((double)counts[PRESSURE_STOLEN_TICKS], (double)counts[PRESSURE_BUSY_TICKS]),
        .major_faults = counts[PRESSURE_MAJOR_FAULTS],
        .swap_ins = counts[PRESSURE_SWAP_INS],
        .sampled_seconds = counts[PRESSURE_BUSY_TICKS] ? (double)counts[PRESSURE_CLOCK] * 1e-9 : 0,
        .other_cpus = pressure_other_cpus(&growth),
        .stream_rate = ratio((double)delta(window, &tally->stream.bytes),
                             delta_seconds(window, &tally->stream.elapsed)),
        .calm_stream_rate = ratio((double)counter_read(&tally->calm_stream.bytes),
                                  (double)counter_read(&tally->calm_stream.elapsed) * 1e-9),
        .calm_other_cpus = counter_read(&tally->calm_other_cpus),
    };
}

void profile_view_fill(struct profile_view *view, struct profile_window window)
{
    const struct tally *tally = window.to->tally;
    view->setup = window.to->setup;
    view->ceilings = window.to->ceilings;
    view->total_seconds = total_seconds(window);
    view->running = counter_read(&tally->replies.running) > 0;
    view->phase = counter_read(&tally->phase) % PHASE_COUNT;
    for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
        view->phases[phase] = profile_summarize(window, phase);
        for (size_t thread = 0; thread < window.to->shape.threads; thread++)
            view->threads[phase][thread] = profile_thread(window, phase, thread);
        for (size_t layer = 0; layer < window.to->shape.layers; layer++)
            view->layers[phase][layer] = profile_layer(window, phase, layer);
    }
    view->system = system_summary(window);
    profile_fill_tokens(view, window);
    profile_view_derive(view);
}

struct profile_view *profile_view_create_for(const struct profile *profile)
{
    struct profile_view *view =
        profile_view_create(profile->shape.threads, profile->shape.layers - 1);
    if (view)
        view->setup = profile_read_setup(profile);
    return view;
}

struct profile_view *profile_view_take(const struct profile *profile, enum profile_extent extent)
{
    struct profile_snapshot *from = profile_snapshot_create(profile);
    struct profile_snapshot *to = profile_snapshot_create(profile);
    struct profile_view *view = from && to ? profile_view_create_for(profile) : NULL;
    if (view) {
        if (extent == PROFILE_LAST_REPLY)
            profile_snapshot_take_reply_start(from, profile);
        profile_snapshot_take(to, profile);
        profile_view_fill(view,
                          (struct profile_window){extent == PROFILE_LAST_REPLY ? from : NULL, to});
    }
    profile_snapshot_destroy(from);
    profile_snapshot_destroy(to);
    return view;
}
