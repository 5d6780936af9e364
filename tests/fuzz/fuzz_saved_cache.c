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
    CHUNK_SIZE = ATTENTION_CHUNK * 16 * 4,
};

struct change {
    uint8_t kind, value;
    uint16_t place;
};

static const struct shape shape = {.layers = 1, .heads = 1, .kv_heads = 1, .head_size = 16};
static struct cache *saved, *restored;
static struct pool *pool;
static struct saved_cache file = {.key = 1};

static void start(void)
{
    struct error error;
    file.path = scratch_path("chat.kv");
    pool = pool_create(1, &error);
    saved = cache_create(&shape, CAPACITY, CACHE_F16, CACHE_F16, &error);
    restored = cache_create(&shape, CAPACITY, CACHE_F16, CACHE_F16, &error);
    require(pool && saved && restored);
    for (saved->length = 0; saved->length < SAVED; saved->length++)
        saved->tokens[saved->length] = (int32_t)saved->length % 7;
    for (size_t i = 0; i < (size_t)3 * CHUNK_SIZE; i++)
        saved->chunks[i] = (uint8_t)(i % 251);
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
    unlink(file.path);
    saved_cache_update(file, saved, 0);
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

    restored->length = 0;
    saved_cache_restore(file, restored, tokens, count, pool, (struct pool_job){0});
    size_t length = restored->length;
    require(length <= size_min(count, SAVED));
    require(memcmp(restored->tokens, tokens, length * sizeof *tokens) == 0);
    require(memcmp(saved->tokens, tokens, length * sizeof *tokens) == 0);
    require(memcmp(restored->chunks, saved->chunks,
                   size_divide_up(length, ATTENTION_CHUNK) * CHUNK_SIZE) == 0);
    saved_cache_update(file, restored, 0);
    return 0;
}
