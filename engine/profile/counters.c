#include "engine/profile/counters.h"

#include <assert.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/profile/block.h"
#include "engine/profile/interference.h"
#include "engine/profile/timeline_record.h"

/* A block lives in a sealed memfd. Other processes find it in /proc/PID/fd, and it is freed with
 * its last descriptor, even after a crash. */
static int create_shared_file(size_t size)
{
    struct rlimit limit; /* going over it would raise SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size)
        return -1;
    int file = memfd_create(PROFILE_BLOCK_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file < 0 || (ftruncate(file, (off_t)size) == 0 &&
                     fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0))
        return file;
    close(file);
    return -1;
}

/* If there is no memfd, the profile still works, but other processes cannot attach. */
struct profile *profile_create_with_experts(size_t threads, size_t layers, size_t experts)
{
    struct profile *profile =
        profile_allocate(&(struct profile){.shape = {threads, layers + 1, experts}});
    if (!profile)
        return NULL;
    profile->timeline = timeline_create(threads, layers);
    profile->descriptor = create_shared_file(block_size(profile->shape));
    if (!profile->timeline || !block_map(profile, PROT_READ | PROT_WRITE)) {
        profile_destroy(profile);
        return NULL;
    }
    profile->block->setup =
        (struct profile_setup){.threads = threads, .layers = layers, .experts = experts};
    uint64_t now = clock_nanoseconds();
    counter_write(&profile->tally->clock, now);
    counter_write(&profile->tally->counted_until, now);
    counter_write(&block_reply_start(profile)->clock, now);
    return profile;
}

struct profile *profile_create_drafting(struct profile *main)
{
    return profile_allocate(&(struct profile){.descriptor = -1, .drafts_for = main});
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    if (profile->block)
        munmap(profile->block, block_size(profile->shape));
    if (profile->descriptor >= 0)
        close(profile->descriptor);
    timeline_destroy(profile->timeline);
    free(profile);
}

void profile_publish(struct profile *profile, const struct profile_setup *setup)
{
    profile->block->setup = *setup;
    profile->block->setup.threads = profile->shape.threads;
    profile->block->setup.layers = profile->shape.layers - 1;
    profile->block->setup.experts = profile->shape.experts;
    atomic_store(&profile->block->version, PROFILE_BLOCK_VERSION);
}

const struct profile_setup *profile_setup(const struct profile *profile)
{
    return &profile->block->setup;
}

void profile_set_ceilings(struct profile *profile, struct profile_ceilings ceilings)
{
    uint64_t words[COUNT_OF(profile->block->ceilings)];
    memcpy(words, &ceilings, sizeof words);
    for (size_t i = 0; i < COUNT_OF(words); i++)
        counter_write(&profile->block->ceilings[i], words[i]);
}

void profile_set_trace(struct profile *profile, struct trace *trace)
{
    profile->trace = trace;
}

static uint64_t nanoseconds(double seconds)
{
    return (uint64_t)(fmax(seconds, 0) * 1e9);
}

/* Redirects a draft model's zone to OP_DRAFT of the main profile. */
static struct profile_zone resolve(const struct profile_zone *zone)
{
    struct profile_zone resolved = *zone;
    if (zone->profile->drafts_for) {
        resolved.profile = zone->profile->drafts_for;
        resolved.layer = 0;
        resolved.op = OP_DRAFT;
        resolved.streams = false;
    }
    return resolved;
}

static size_t zone_index(const struct profile_zone *zone)
{
    assert(zone->layer < zone->profile->shape.layers && zone->op < OP_COUNT);
    return block_zone(zone->profile->shape, zone->phase, zone->layer, zone->op);
}

static size_t plan_index(const struct profile_zone *zone)
{
    return block_zone(zone->profile->shape, zone->phase, 0, OP_PLAN);
}

void profile_prepare(const struct profile_zone *zone, size_t worker, uint64_t now)
{
    const struct profile_zone at = resolve(zone);
    const struct tally *tally = at.profile->tally;
    const struct thread_counters *own = tally_thread(tally, at.profile->shape, worker);
    __builtin_prefetch(own, 1);
    __builtin_prefetch(&own->phases[at.phase].spin, 1);
    __builtin_prefetch(&own->work[zone_index(&at)], 1);
    if (worker > 0) {
        profile_catch_up_thread(at.profile, worker, now);
        return;
    }
    __builtin_prefetch(&tally->counted_until, 1);
    __builtin_prefetch(&tally->stream.elapsed, 1);
    __builtin_prefetch(&tally->zones[zone_index(&at)], 1);
    __builtin_prefetch(&tally->zones[plan_index(&at)], 1);
    __builtin_prefetch(&own->work[plan_index(&at)], 1);
    __builtin_prefetch(&at.profile->next_sample);
}

void profile_count_work(const struct profile_zone *zone, size_t worker, struct interval work,
                        uint64_t spin, int cpu)
{
    const struct profile_zone at = resolve(zone);
    struct thread_counters *own = tally_thread(at.profile->tally, at.profile->shape, worker);
    if (profile_is_paused(at.profile)) {
        counter_write(&own->next_sample, 0); /* the next sample starts afresh */
        return;
    }
    uint64_t here = (uint64_t)cpu + 1;
    uint64_t before = counter_read(&own->cpu_plus_one);
    counter_add(&own->work[zone_index(&at)], work.ended - work.began);
    counter_add(&own->phases[at.phase].spin, spin);
    counter_add(&own->phases[at.phase].dispatches, 1);
    counter_add(&own->phases[at.phase].migrations, before != 0 && before != here);
    counter_write(&own->cpu_plus_one, here);
    if (at.profile->recording)
        profile_record_work(at.profile, worker, work);
    if (at.profile->trace)
        trace_add(at.profile->trace, worker,
                  (struct trace_event){work, (uint32_t)at.layer, at.phase, at.op});
}

/* The dispatching thread plans alone, while the others wait. */
static void count_planning(const struct profile_zone *zone, uint64_t until)
{
    struct tally *tally = zone->profile->tally;
    const struct interval work = {counter_read(&tally->counted_until), until};
    uint64_t elapsed = work.ended - work.began;
    struct zone_counters *counters = &tally->zones[plan_index(zone)];
    counter_add(&counters->calls, 1);
    counter_add(&counters->items, 1);
    counter_add(&counters->elapsed, elapsed);
    counter_add(&tally_thread(tally, zone->profile->shape, 0)->work[plan_index(zone)], elapsed);
    if (zone->profile->trace)
        trace_add(zone->profile->trace, 0, (struct trace_event){work, 0, zone->phase, OP_PLAN});
}

void profile_count_dispatch(const struct profile_zone *zone, size_t items, struct interval dispatch,
                            size_t last_worker)
{
    const struct profile_zone at = resolve(zone);
    if (profile_is_paused(at.profile))
        return;
    struct tally *tally = at.profile->tally;
    if (at.planned)
        count_planning(&at, dispatch.began);
    if (at.streams) {
        counter_add(&tally->stream.bytes, at.bytes);
        counter_add(&tally->stream.elapsed, dispatch.ended - dispatch.began);
    }
    if (at.profile->recording)
        profile_record_step(at.profile, dispatch, at.layer, at.op, items);
    counter_add(&tally->phases[at.phase].elapsed,
                dispatch.ended - counter_read(&tally->counted_until));
    counter_write(&tally->counted_until, dispatch.ended);
    counter_write(&tally->phase, at.phase);

    struct zone_counters *counters = &tally->zones[zone_index(&at)];
    counter_add(&counters->calls, 1);
    counter_add(&counters->items, items);
    counter_add(&counters->elapsed, dispatch.ended - dispatch.began);
    counter_add(&counters->blas_elapsed, at.blas ? dispatch.ended - dispatch.began : 0);
    counter_add(&counters->bytes, at.bytes);
    counter_add(&counters->operations, at.operations);
    counter_write(&counters->formats, counter_read(&counters->formats) | at.formats);
    if (items > 1)
        counter_add(&tally_thread(tally, at.profile->shape, last_worker)->finished_last[at.phase],
                    1);
    if (dispatch.ended >= at.profile->next_sample && counter_read(&tally->replies.running) > 0)
        profile_sample_system(at.profile, true);
}

void profile_count_serial(const struct profile_zone *zone, uint64_t began)
{
    const struct interval work = {began, clock_nanoseconds()};
    profile_count_work(zone, 0, work, 0, sched_getcpu());
    profile_count_dispatch(zone, 1, work, 0);
}

void profile_resume(struct profile *profile, enum profile_phase phase)
{
    counter_write(&profile->tally->counted_until, clock_nanoseconds());
    counter_write(&profile->tally->phase, phase);
}

void profile_count_tokens(struct profile *profile, enum profile_phase phase, size_t tokens)
{
    if (!profile->drafts_for && !profile_is_paused(profile))
        counter_add(&profile->tally->phases[phase].tokens, tokens);
}

void profile_count_route(struct profile *profile, enum profile_phase phase, size_t layer,
                         size_t expert)
{
    if (expert < profile->shape.experts && !profile_is_paused(profile))
        counter_add(&tally_routes(profile->tally, profile->shape, phase, layer)[expert], 1);
}

void profile_begin_pause(struct profile *profile)
{
    assert(!profile_is_paused(profile));
    counter_add(&profile->pause_edges, 1);
}

void profile_end_pause(struct profile *profile)
{
    assert(profile_is_paused(profile));
    counter_add(&profile->pause_edges, 1);
}

void profile_begin_reply(struct profile *profile)
{
    struct reply_counters *replies = &profile->tally->replies;
    if (counter_read(&replies->running) == 0) {
        uint64_t now = clock_nanoseconds();
        counters_copy(block_reply_start(profile), profile->tally, tally_size(profile->shape));
        counter_write(&block_reply_start(profile)->clock, now);
        profile_sample_system(profile, false);
        profile->next_timeline = 0;
        profile_resume(profile, PHASE_PREFILL);
    }
    counter_add(&replies->begun, 1);
    counter_add(&replies->running, 1);
}

void profile_end_reply(struct profile *profile)
{
    struct reply_counters *replies = &profile->tally->replies;
    assert(counter_read(&replies->running) > 0);
    uint64_t now = clock_nanoseconds();
    profile_sample_system(profile, true);
    profile_finish_timeline(profile);
    counter_write(&replies->ended_at, now);
    counter_write(&replies->running, counter_read(&replies->running) - 1);
}

void profile_count_prompt(struct profile *profile, size_t tokens, size_t reused)
{
    counter_add(&profile->tally->replies.prompt_tokens, tokens);
    counter_add(&profile->tally->replies.reused_tokens, reused);
    if (profile->shape.threads == 0)
        profile_count_tokens(profile, PHASE_PREFILL, tokens - size_min(reused, tokens));
}

void profile_count_reply_token(struct profile *profile, struct profile_token token)
{
    struct tally *tally = profile->tally;
    uint64_t latency = nanoseconds(token.latency);
    if (token.first) {
        if (counter_read(&tally->replies.first_tokens) == 0)
            profile_sample_system(profile, counter_read(&tally->replies.running) > 0);
        counter_add(&tally->replies.first_tokens, 1);
        counter_add(&tally->replies.first_token_latency, latency);
    } else {
        size_t place = counter_read(&tally->replies.later_tokens) % PROFILE_TOKEN_RING;
        counter_write(&profile->block->tokens[place],
                      (uint64_t)token.depth << 32 | size_min(latency / 1000, UINT32_MAX));
        atomic_fetch_add(&tally->replies.later_tokens, 1); /* publishes the token to readers */
    }
    if (profile->shape.threads == 0) {
        counter_add(&tally->phases[token.first ? PHASE_PREFILL : PHASE_DECODE].elapsed, latency);
        profile_count_tokens(profile, PHASE_DECODE, !token.first);
        counter_write(&tally->phase, PHASE_DECODE);
    }
}

void profile_count_drafts(struct profile *profile, size_t drafted, size_t accepted, double saved)
{
    struct reply_counters *replies = &profile->tally->replies;
    counter_add(&replies->drafted, drafted);
    counter_add(&replies->accepted, accepted);
    counter_add(&replies->drafting_saved, nanoseconds(saved));
    counter_add(&replies->drafting_lost, nanoseconds(-saved));
}

void profile_set_cache_use(struct profile *profile, size_t bytes)
{
    counter_write(&profile->tally->replies.cache_bytes, bytes);
}
