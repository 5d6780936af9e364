#include "engine/profile/mirror.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/base/clock.h"
#include "engine/profile/block.h"
#include "engine/profile/counters.h"
#include "engine/profile/requests.h"
#include "engine/profile/timeline_record.h"
#include "engine/profile/view.h"

/* Bounds what a server can make its client allocate. */
static const size_t MIRROR_SIZE_MAX = 48 << 20;

enum { HEAD_VERSION, HEAD_THREADS, HEAD_LAYERS, HEAD_EXPERTS, HEAD_TIME, HEAD_WORDS };

static void append_word(struct buffer *out, uint64_t word)
{
    uint8_t bytes[10];
    size_t size = 0;
    for (; word > 0x7F; word >>= 7)
        bytes[size++] = (uint8_t)(word | 0x80);
    bytes[size++] = (uint8_t)word;
    buffer_append(out, bytes, size);
}

void profile_export(const struct profile *profile, struct buffer *out)
{
    const uint64_t head[HEAD_WORDS] = {PROFILE_BLOCK_VERSION, profile->shape.threads,
                                       profile->shape.layers - 1, profile->shape.experts,
                                       profile_now(profile)};
    for (size_t i = 0; i < HEAD_WORDS; i++)
        append_word(out, head[i]);
    const counter *words = (const counter *)profile->block;
    for (size_t i = 0; i < block_size(profile->shape) / sizeof *words; i++)
        append_word(out, atomic_load(&words[i])); /* in order, for the timeline's seqlock */
}

static bool read_words(struct span *bytes, void *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t word = 0;
        for (unsigned shift = 0, byte = 0x80; byte > 0x7F; shift += 7) {
            if (bytes->size == 0 || shift >= 64)
                return false;
            byte = (uint8_t)*bytes->data++;
            bytes->size--;
            word |= (uint64_t)(byte & 0x7F) << shift;
        }
        memcpy((char *)words + i * sizeof word, &word, sizeof word);
    }
    return true;
}

/* Reads an export into a private profile of its own. */
static struct profile *import(struct span export)
{
    uint64_t head[HEAD_WORDS];
    if (!read_words(&export, head, HEAD_WORDS) || head[HEAD_VERSION] != PROFILE_BLOCK_VERSION ||
        head[HEAD_THREADS] == 0 || head[HEAD_THREADS] > PROFILE_THREAD_MAX ||
        head[HEAD_LAYERS] > PROFILE_LAYER_MAX || head[HEAD_EXPERTS] > PROFILE_EXPERT_MAX)
        return NULL;
    const struct block_shape shape = {head[HEAD_THREADS], head[HEAD_LAYERS] + 1,
                                      head[HEAD_EXPERTS]};
    const struct profile empty = {
        .shape = shape, .descriptor = -1, .clock_offset = head[HEAD_TIME] - clock_nanoseconds()};
    struct profile *profile =
        block_size(shape) <= MIRROR_SIZE_MAX ? profile_allocate(&empty) : NULL;
    if (!profile)
        return NULL;
    if (block_map(profile, PROT_READ | PROT_WRITE) &&
        read_words(&export, profile->block, block_size(shape) / sizeof(counter)) &&
        export.size == 0)
        return profile;
    profile_destroy(profile);
    return NULL;
}

struct profile *profile_mirror_create(struct span export, const char *server)
{
    struct profile *mirror = import(export);
    if (mirror) {
        snprintf(mirror->block->setup.server, sizeof mirror->block->setup.server, "%s", server);
        profile_mirror_end(mirror);
    }
    return mirror;
}

void profile_mirror_begin(struct profile *mirror)
{
    mirror->is_pinned = false;
    counter_write(&mirror->tally->replies.running, 1);
}

/* The live tally's clock is the time when the server started, which tells servers apart. */
static bool follows(const struct profile *mirror, const struct profile *next)
{
    const struct profile_setup *ours = &mirror->block->setup, *theirs = &next->block->setup;
    return mirror->shape.threads == next->shape.threads &&
           mirror->shape.layers == next->shape.layers &&
           mirror->shape.experts == next->shape.experts &&
           memcmp(ours->model, theirs->model, sizeof ours->model) == 0 &&
           (!mirror->is_pinned ||
            counter_read(&mirror->tally->clock) == counter_read(&next->tally->clock));
}

/* The setup is not copied, since readers access it without atomics. The counters of the reply's
 * start are copied first, because a reader fetches them once it sees that a reply has begun. */
static void copy_counters(struct profile *mirror, const struct profile *next)
{
    size_t tally = tally_size(mirror->shape);
    counter_write(&mirror->clock_offset, counter_read(&next->clock_offset));
    counters_copy(block_reply_start(mirror), block_reply_start(next), tally);
    counters_copy(mirror->block->ceilings, next->block->ceilings,
                  sizeof *mirror->block - offsetof(struct profile_block, ceilings));
    counters_copy(mirror->tally, next->tally, tally);
    profile_copy_timeline(mirror, next);
}

bool profile_mirror_update(struct profile *mirror, struct span export)
{
    struct profile *next = import(export);
    bool taken = next && follows(mirror, next);
    if (taken) {
        mirror->is_pinned = true;
        if (counter_read(&next->tally->replies.running) > 0)
            counter_write(&next->tally->replies.ended_at, profile_now(next));
        counter_write(&next->tally->replies.running, 1);
        copy_counters(mirror, next);
    }
    profile_destroy(next);
    return taken;
}

/* Other clients' requests may still run, but no further update will report on them. */
void profile_mirror_end(struct profile *mirror)
{
    struct request_list requests;
    profile_read_requests(mirror, &requests);
    requests.count = requests.queued = 0;
    profile_write_requests(mirror, &requests);
    counter_write(&mirror->tally->replies.running, 0);
}
