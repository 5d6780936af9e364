#include "tests/support/constructed_profile.h"

#include "engine/profile/block.h"
#include "kernels/quant/quant.h"

static const uint64_t BILLION = 1000000000;

struct profile *constructed_profile_create(void)
{
    const struct profile_setup setup = {.model = "made up",
                                        .format = "Q4_K_M",
                                        .cache_format = "F16",
                                        .isa = "avx2",
                                        .best_isa = "avx2",
                                        .vector_bits = 256,
                                        .usable_cores = 2,
                                        .weight_bytes = BILLION,
                                        .l3_bytes = 1 << 20};
    struct profile *profile = profile_create(2, 2);
    profile_publish(profile, &setup);
    profile_set_ceilings(profile,
                         (struct profile_ceilings){BILLION, 4 * BILLION, 10 * BILLION, BILLION});
    return profile;
}

static struct interval seconds(uint64_t start, uint64_t from, uint64_t to)
{
    return (struct interval){start + from * BILLION, start + to * BILLION};
}

void constructed_profile_add_reply(struct profile *profile)
{
    profile_begin_reply(profile);
    uint64_t start = counter_read(&profile->tally->counted_until);
    struct profile_zone zone = {profile,
                                PHASE_DECODE,
                                1,
                                OP_QKV,
                                2 * BILLION,
                                4 * BILLION,
                                .formats = 1 << QUANT_Q4_K | 1 << QUANT_Q6_K};
    profile_count_work(&zone, 0, seconds(start, 0, 6), 0, 4);
    profile_count_work(&zone, 1, seconds(start, 0, 2), 0, 5);
    profile_count_dispatch(&zone, 8, seconds(start, 0, 6), 0);
    zone = (struct profile_zone){profile, PHASE_DECODE, 2, OP_ATTENTION,
                                 .operations = BILLION / 10 * 8};
    profile_count_work(&zone, 0, seconds(start, 6, 7), 0, 4);
    profile_count_work(&zone, 1, seconds(start, 6, 7), BILLION, 6);
    profile_count_dispatch(&zone, 2, seconds(start, 6, 7), 1);
    zone = (struct profile_zone){.profile = profile, .phase = PHASE_DECODE, .op = OP_SAMPLE};
    profile_count_work(&zone, 0, seconds(start, 8, 10), 0, 4);
    profile_count_dispatch(&zone, 1, seconds(start, 8, 10), 0);
    profile_count_tokens(profile, PHASE_DECODE, 4);
    profile_end_reply(profile);
    counter_write(&tally_thread(profile->tally, profile->shape, 1)->cpu_plus_one, 0);
}
