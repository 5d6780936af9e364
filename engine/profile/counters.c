#include "engine/profile/counters.h"

#include <stdlib.h>

#include "engine/base/clock.h"
#include "engine/profile/block.h"

static void counter_write(counter *word, uint64_t value)
{
    atomic_store_explicit(word, value, memory_order_relaxed);
}

/* With one writer, the addition itself need not be atomic. */
static void counter_add(counter *word, uint64_t amount)
{
    counter_write(word, counter_read(word) + amount);
}

static size_t zone_index(const struct profile_zone *zone)
{
    return block_zone(counter_read(&zone->profile->layers), zone->phase, zone->layer, zone->role);
}

struct profile *profile_create(size_t threads, size_t layers)
{
    size_t size = block_thread_offset(layers + 1, threads);
    struct profile *profile = aligned_alloc(CACHE_LINE, size);
    if (!profile)
        return NULL;
    memset(profile, 0, size);
    counter_write(&profile->version, PROFILE_BLOCK_VERSION);
    counter_write(&profile->threads, threads);
    counter_write(&profile->layers, layers + 1);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    free(profile);
}

void profile_count_work(const struct profile_zone *zone, size_t worker, uint64_t work,
                        uint64_t spin, int cpu)
{
    struct thread_counters *own = block_thread(zone->profile, worker);
    uint64_t here = (uint64_t)cpu + 1;
    uint64_t before = counter_read(&own->cpu_plus_one);
    counter_add(&own->work[zone_index(zone)], work);
    counter_add(&own->phases[zone->phase].spin, spin);
    counter_add(&own->phases[zone->phase].dispatches, 1);
    counter_add(&own->phases[zone->phase].migrations, before != 0 && before != here);
    counter_write(&own->cpu_plus_one, here);
}

void profile_resume(struct profile *profile, enum profile_phase phase)
{
    counter_write(&profile->phases[phase].counted_until, clock_nanoseconds());
}

void profile_count_dispatch(const struct profile_zone *zone, size_t items, uint64_t began,
                            uint64_t ended)
{
    struct phase_counters *phase = &zone->profile->phases[zone->phase];
    counter_add(&phase->elapsed, ended - counter_read(&phase->counted_until));
    counter_write(&phase->counted_until, ended);

    struct zone_counters *counters = &zone->profile->zones[zone_index(zone)];
    counter_add(&counters->calls, 1);
    counter_add(&counters->items, items);
    counter_add(&counters->elapsed, ended - began);
    counter_add(&counters->bytes, zone->bytes);
    counter_add(&counters->operations, zone->operations);
}

void profile_count_tokens(struct profile *profile, enum profile_phase phase, size_t tokens)
{
    counter_add(&profile->phases[phase].tokens, tokens);
}
