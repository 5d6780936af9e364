#include "engine/profile/interference.h"

#include <math.h>

#include "engine/base/quota.h"
#include "engine/profile/block.h"

/* In nanoseconds. One sample costs under 0.2% of its period. */
static const uint64_t THREAD_SAMPLE_PERIOD = 100000000;
static const uint64_t SYSTEM_SAMPLE_PERIOD = 1000000000;
static const uint64_t LONG_OVERDUE = 150000000;

/* The kernel counts CPU time in ticks of 10 ms, so a shorter sample says little of other load. */
static const uint64_t SHORTEST_SAMPLE = 250000000;

static void count_delta(counter *total, counter *seen, uint64_t now)
{
    if (now > counter_read(seen))
        counter_add(total, now - counter_read(seen));
    counter_write(seen, now);
}

bool profile_threads_are_due(const struct profile *profile)
{
    profile = profile->drafts_for ? profile->drafts_for : profile;
    return !profile_is_paused(profile) &&
           counter_read(&profile->tally->counted_until) >=
               counter_read(&tally_thread(profile->tally, profile->shape, 0)->next_sample);
}

void profile_sample_thread(const struct profile *profile, size_t worker)
{
    profile = profile->drafts_for ? profile->drafts_for : profile;
    struct thread_counters *own = tally_thread(profile->tally, profile->shape, worker);
    uint64_t now = counter_read(&profile->tally->counted_until);
    size_t phase = counter_read(&profile->tally->phase) % PHASE_COUNT;
    struct thread_pressure pressure = pressure_read_thread();
    if (counter_read(&own->next_sample) == 0) { /* exclude the model's loading */
        counter_write(&own->seen_preemptions, pressure.preemptions);
        counter_write(&own->seen_queued, pressure.queued);
    }
    count_delta(&own->phases[phase].preemptions, &own->seen_preemptions, pressure.preemptions);
    count_delta(&own->phases[phase].queued, &own->seen_queued, pressure.queued);
    counter_write(&own->node, pressure.node);
    counter_write(&own->next_sample, now + THREAD_SAMPLE_PERIOD);
}

void profile_catch_up_thread(const struct profile *profile, size_t worker, uint64_t now)
{
    const struct thread_counters *own = tally_thread(profile->tally, profile->shape, worker);
    if (now > counter_read(&own->next_sample) + LONG_OVERDUE && !profile_is_paused(profile))
        profile_sample_thread(profile, worker);
}

/* Sums the samples with the least outside load. The fastest single sample would be mostly noise. */
static void count_calm_stream(struct profile *profile, const struct pressure *growth)
{
    struct tally *tally = profile->tally;
    const struct stream_counters *seen = &profile->seen_stream;
    uint64_t bytes = counter_read(&tally->stream.bytes) - counter_read(&seen->bytes);
    uint64_t elapsed = counter_read(&tally->stream.elapsed) - counter_read(&seen->elapsed);
    if (elapsed == 0 || growth->counts[PRESSURE_CLOCK] < SHORTEST_SAMPLE)
        return;
    double others = pressure_other_cpus(growth);
    uint64_t cpus =
        pressure_others_are_busy(others, profile->shape.threads) ? (uint64_t)round(others) : 0;
    if (counter_read(&tally->calm_stream.elapsed) == 0 ||
        cpus < counter_read(&tally->calm_other_cpus)) {
        counter_write(&tally->calm_other_cpus, cpus);
        counter_write(&tally->calm_stream.bytes, bytes);
        counter_write(&tally->calm_stream.elapsed, elapsed);
    } else if (cpus == counter_read(&tally->calm_other_cpus)) {
        counter_add(&tally->calm_stream.bytes, bytes);
        counter_add(&tally->calm_stream.elapsed, elapsed);
    }
}

void profile_count_pressure(struct profile *profile, const struct pressure *growth)
{
    for (enum pressure_kind kind = 0; kind < PRESSURE_COUNT; kind++)
        counter_add(&profile->tally->pressure[kind], growth->counts[kind]);
    count_calm_stream(profile, growth);
    counters_copy(&profile->seen_stream, &profile->tally->stream, sizeof profile->seen_stream);
}

void profile_sample_system(struct profile *profile, bool counting)
{
    if (profile->shape.threads == 0)
        return;
    struct pressure pressure = pressure_read("/proc", QUOTA_MOUNT);
    struct pressure growth = pressure_since(&profile->seen_pressure, &pressure);
    if (counter_read(&profile->tally->replies.first_tokens) == 0)
        growth.counts[PRESSURE_MAJOR_FAULTS] = 0; /* exclude paging in the weights */
    profile_count_pressure(profile, counting ? &growth : &(struct pressure){0});
    profile->seen_pressure = pressure;
    profile->next_sample = pressure.counts[PRESSURE_CLOCK] + SYSTEM_SAMPLE_PERIOD;
}
