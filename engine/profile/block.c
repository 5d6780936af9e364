/* A block lives in a sealed file with no name. Other processes find it among this one's
 * descriptors, and it is gone with the last of them, however they end. */
#include "engine/profile/block.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/profile/counters.h"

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

bool block_map(struct profile *profile, int protection)
{
    void *memory = mmap(NULL, block_size(profile->shape), protection,
                        profile->descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED,
                        profile->descriptor, 0);
    if (memory == MAP_FAILED)
        return false;
    profile->block = memory;
    profile->tally = (void *)(profile->block + 1);
    return true;
}

/* Where the system refuses a shared file, the profile only cannot be seen from outside. */
struct profile *profile_create(size_t threads, size_t layers)
{
    struct profile *profile = calloc(1, sizeof *profile);
    if (!profile)
        return NULL;
    profile->shape = (struct block_shape){threads, layers + 1};
    profile->descriptor = create_shared_file(block_size(profile->shape));
    if (!block_map(profile, PROT_READ | PROT_WRITE)) {
        profile_destroy(profile);
        return NULL;
    }
    profile->block->setup = (struct profile_setup){.threads = threads, .layers = layers};
    uint64_t now = clock_nanoseconds();
    counter_write(&profile->tally->clock, now);
    counter_write(&profile->tally->counted_until, now);
    counter_write(&block_reply_start(profile)->clock, now);
    return profile;
}

struct profile *profile_create_drafting(struct profile *main)
{
    struct profile *profile = malloc(sizeof *profile);
    if (profile)
        *profile = (struct profile){.descriptor = -1, .drafts_for = main};
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (profile && profile->block)
        munmap(profile->block, block_size(profile->shape));
    if (profile && profile->descriptor >= 0)
        close(profile->descriptor);
    free(profile);
}

void profile_publish(struct profile *profile, const struct profile_setup *setup)
{
    profile->block->setup = *setup;
    profile->block->setup.threads = profile->shape.threads;
    profile->block->setup.layers = profile->shape.layers - 1;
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

struct profile_setup block_read_setup(const struct profile *profile)
{
    struct profile_setup setup = profile->block->setup;
#define END_TEXT(member) (setup.member[sizeof setup.member - 1] = '\0')
    END_TEXT(model);
    END_TEXT(server);
    END_TEXT(format);
    END_TEXT(cache_format);
    END_TEXT(isa);
    END_TEXT(best_isa);
    END_TEXT(cpu);
    END_TEXT(governor);
    END_TEXT(compiler);
    END_TEXT(flags);
#undef END_TEXT
    setup.threads = profile->shape.threads;
    setup.layers = profile->shape.layers - 1;
    return setup;
}
