/* Any file may stand where a saved cache should. The input is a list of changes to a sound one:
 * whatever is restored from it must be what was saved. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/local/saved_cache.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/scratch.h"

enum {
    CAPACITY = 3 * ATTENTION_CHUNK,
    SAVED = CAPACITY - 100,
    WINDOW = 4,
};

struct change {
    uint8_t kind, value;
    uint16_t place;
};

extern const struct block_type attention_block;

/* One layer that keeps every position, and one with a window. */
static const struct layer_shape shapes[] = {{1, 1, 16, .window = CONTEXT_MAX},
                                            {1, 1, 16, .window = WINDOW}};
static struct layer layers[] = {{.mixer = {&attention_block, .shape = &shapes[0]}},
                                {.mixer = {&attention_block, .shape = &shapes[1]}}};
static struct sequence *all_saved[2], *all_restored[2];
static struct pool *pool;
static struct saved_cache file = {.key = 1};

static struct sequence *create(size_t layer_count)
{
    struct error error;
    struct sequence *sequence =
        sequence_create(&(struct model){.shape.layers = layer_count, .layers = layers},
                        (struct sequence_config){CAPACITY, .batch = 1}, &error);
    require(sequence != NULL);
    return sequence;
}

static void start(void)
{
    struct error error;
    file.path = scratch_path("chat.kv");
    pool = pool_create(1, &error);
    require(pool != NULL);
    for (size_t kind = 0; kind < 2; kind++) {
        struct sequence *saved = all_saved[kind] = create(1 + kind);
        all_restored[kind] = create(1 + kind);
        for (saved->length = 0; saved->length < SAVED; saved->length++)
            saved->tokens[saved->length] = (int32_t)saved->length % 7;
        for (size_t i = 0; i < 3 * saved->layout.chunk_size; i++)
            saved->chunks[i] = (uint8_t)(i % 251);
        for (size_t i = 0; i < saved->layout.fixed_size; i++)
            saved->states[1].fixed[i] = (uint8_t)(i % 241);
        sequence_checkpoint(saved, SAVED - 200, NULL, 0);
        sequence_checkpoint(saved, SAVED - 1, NULL, 0);
    }
}

static void apply(struct change change, int descriptor, int32_t *tokens, size_t *count)
{
    if (change.kind % 4 == 0)
        require(pwrite(descriptor, &change.value, 1, change.place) == 1);
    else if (change.kind % 4 == 1)
        require(ftruncate(descriptor, change.place) == 0);
    else if (change.kind % 4 == 2)
        tokens[change.place % CAPACITY] = change.value;
    else
        *count = change.place % CAPACITY;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!pool)
        start();
    struct sequence *saved = all_saved[size % 2], *restored = all_restored[size % 2];
    unlink(file.path);
    saved_cache_update(file, saved, 0, IGNORED_ERROR);
    int32_t tokens[CAPACITY];
    size_t count = CAPACITY;
    memcpy(tokens, saved->tokens, sizeof tokens);
    int descriptor = open(file.path, O_WRONLY);
    for (struct change change; size >= sizeof change;
         data += sizeof change, size -= sizeof change) {
        memcpy(&change, data, sizeof change);
        apply(change, descriptor, tokens, &count);
    }
    close(descriptor);

    sequence_rewind(restored, NULL, 0);
    saved_cache_restore(file, restored, tokens, count, pool, (struct pool_job){0});
    size_t length = restored->length;
    require(length <= size_min(count, SAVED));
    require(memcmp(restored->tokens, tokens, length * sizeof *tokens) == 0);
    require(memcmp(saved->tokens, tokens, length * sizeof *tokens) == 0);
    require(memcmp(restored->chunks, saved->chunks,
                   size_divide_up(length, ATTENTION_CHUNK) * saved->layout.chunk_size) == 0);
    for (size_t i = 0; i < restored->checkpoint_slots; i++) {
        const struct sequence_checkpoint *got = &restored->checkpoints[i],
                                         *put = &saved->checkpoints[i];
        require(got->length == 0 ||
                (got->length == put->length && memcmp(got->bytes, put->bytes, put->size) == 0));
    }
    saved_cache_update(file, restored, 0, IGNORED_ERROR);
    return 0;
}
