#include "engine/profile/requests.h"

#include "engine/base/clock.h"
#include "engine/profile/block.h"

void profile_write_requests(struct profile *profile, const struct request_list *list)
{
    size_t size = offsetof(struct request_list, running) + list->count * sizeof *list->running;
    for (size_t i = 0; i < size / sizeof(counter); i++) {
        uint64_t word;
        memcpy(&word, (const char *)list + i * sizeof word, sizeof word);
        counter_write(&profile->block->requests[i], word);
    }
}

void profile_read_requests(const struct profile *profile, struct request_list *list)
{
    for (size_t i = 0; i < COUNT_OF(profile->block->requests); i++) {
        uint64_t word = counter_read(&profile->block->requests[i]);
        memcpy((char *)list + i * sizeof word, &word, sizeof word);
    }
    list->slots = size_min(list->slots, PROFILE_REQUESTS_MAX);
    list->count = size_min(list->count, list->slots);
}

uint64_t profile_now(const struct profile *profile)
{
    return clock_nanoseconds() + counter_read(&profile->clock_offset);
}
