/* The file is one record for each chunk of the cache: a head, then the chunk as memory holds it. A
 * head names the key and the tokens before the chunk by a hash, and its checksum covers the whole
 * record. So a record vouches for itself, whoever wrote it and whenever they were stopped. */
#include "engine/local/saved_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    SAVED_CACHE_VERSION = 1
};

struct head {
    char magic[8];
    uint32_t version;
    uint32_t count;
    uint64_t before;
    int32_t tokens[ATTENTION_CHUNK];
    uint64_t checksum;
};

/* The identity samples the weights, so the file's size and time stand in for the rest of them. */
uint64_t saved_cache_key(const struct cache *cache, const char *identity, const char *model_path)
{
    struct stat model = {0};
    stat(model_path, &model);
    const uint64_t facts[] = {
        ARITHMETIC_VERSION,
        cache->types[CACHE_KEYS],
        cache->types[CACHE_VALUES],
        shape_uses_long_rope(cache->shape, cache->capacity),
        (uint64_t)model.st_size,
        (uint64_t)model.st_mtim.tv_sec,
        (uint64_t)model.st_mtim.tv_nsec,
    };
    return XXH3_64bits_withSeed(facts, sizeof facts, XXH3_64bits(identity, strlen(identity)));
}

static size_t chunk_size(const struct cache *cache)
{
    return cache_position_size(cache) * cache->shape->layers * ATTENTION_CHUNK;
}

static uint8_t *chunk_bytes(const struct cache *cache, size_t chunk)
{
    return cache->chunks + chunk * chunk_size(cache);
}

static off_t record_offset(const struct cache *cache, size_t chunk)
{
    return (off_t)(chunk * (sizeof(struct head) + chunk_size(cache)));
}

static uint64_t checksum_of(const struct head *head, const struct cache *cache, size_t chunk)
{
    return XXH3_64bits_withSeed(chunk_bytes(cache, chunk), chunk_size(cache),
                                XXH3_64bits(head, offsetof(struct head, checksum)));
}

/* An open file, and the tokens that are to be read from it or written to it. */
struct transfer {
    int descriptor;
    uint64_t key;
    const struct cache *cache;
    const int32_t *tokens;
    size_t count;
};

/* But for its checksum, the head that a chunk of these tokens has. */
static struct head head_for(const struct transfer *transfer, size_t chunk)
{
    size_t first = chunk * ATTENTION_CHUNK;
    struct head head = {
        .magic = "vitrokv",
        .version = SAVED_CACHE_VERSION,
        .count = (uint32_t)size_min(transfer->count - first, ATTENTION_CHUNK),
        .before = XXH3_64bits_withSeed(transfer->tokens, first * sizeof(int32_t), transfer->key),
    };
    memcpy(head.tokens, transfer->tokens + first, head.count * sizeof(int32_t));
    return head;
}

/* How many of a chunk's tokens the file claims to have. */
static size_t read_head(const struct transfer *transfer, size_t chunk, struct head *head)
{
    const struct head wanted = head_for(transfer, chunk);
    off_t offset = record_offset(transfer->cache, chunk);
    if (pread(transfer->descriptor, head, sizeof *head, offset) != sizeof *head ||
        memcmp(head, &wanted, offsetof(struct head, count)) != 0 || head->before != wanted.before)
        return 0;
    size_t same = 0;
    while (same < size_min(head->count, wanted.count) && head->tokens[same] == wanted.tokens[same])
        same++;
    return same;
}

static size_t count_saved(const struct transfer *transfer)
{
    size_t saved = 0;
    struct head head;
    for (size_t chunk = 0; saved == chunk * ATTENTION_CHUNK && saved < transfer->count; chunk++)
        saved += read_head(transfer, chunk, &head);
    return saved;
}

struct restoration {
    struct transfer transfer;
    size_t first_chunk;
    atomic_bool damaged;
};

static void restore_chunk(void *context, size_t item, size_t worker)
{
    (void)worker;
    struct restoration *job = context;
    const struct transfer *transfer = &job->transfer;
    const struct cache *cache = transfer->cache;
    size_t chunk = job->first_chunk + item, size = chunk_size(cache);
    struct head head;
    if (read_head(transfer, chunk, &head) == head_for(transfer, chunk).count &&
        pread(transfer->descriptor, chunk_bytes(cache, chunk), size,
              record_offset(cache, chunk) + (off_t)sizeof head) == (ssize_t)size &&
        checksum_of(&head, cache, chunk) == head.checksum)
        return;
    /* Attention reads whole blocks of positions, and counts on the unused ones being numbers. */
    memset(chunk_bytes(cache, chunk), 0, size);
    atomic_store(&job->damaged, true);
}

void saved_cache_restore(struct saved_cache file, struct cache *cache, const int32_t *tokens,
                         size_t count, struct pool *pool, struct pool_job job)
{
    int descriptor = open(file.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return;
    struct restoration restoration = {
        .transfer = {descriptor, file.key, cache, tokens, count},
        .first_chunk = cache->length / ATTENTION_CHUNK,
    };
    size_t saved = restoration.transfer.count = count_saved(&restoration.transfer);
    if (saved > cache->length) {
        job.run = restore_chunk;
        job.context = &restoration;
        job.items = size_divide_up(saved, ATTENTION_CHUNK) - restoration.first_chunk;
        bool whole = pool_run(pool, &job) && !restoration.damaged;
        cache->length = whole ? saved : restoration.first_chunk * ATTENTION_CHUNK;
        memcpy(cache->tokens, tokens, cache->length * sizeof *tokens);
    }
    if (restoration.damaged)
        unlink(file.path);
    close(descriptor);
}

static bool update_chunk(const struct transfer *transfer, size_t chunk)
{
    const struct cache *cache = transfer->cache;
    struct head stored, head = head_for(transfer, chunk);
    if (read_head(transfer, chunk, &stored) == head.count)
        return true;
    head.checksum = checksum_of(&head, cache, chunk);
    off_t offset = record_offset(cache, chunk);
    return pwrite(transfer->descriptor, chunk_bytes(cache, chunk), chunk_size(cache),
                  offset + (off_t)sizeof head) == (ssize_t)chunk_size(cache) &&
           pwrite(transfer->descriptor, &head, sizeof head, offset) == sizeof head;
}

void saved_cache_update(struct saved_cache file, const struct cache *cache, uint64_t limit)
{
    size_t chunks = size_divide_up(cache->length, ATTENTION_CHUNK);
    if (limit > 0)
        chunks = size_min(chunks, limit / (uint64_t)record_offset(cache, 1));
    if (chunks == 0)
        return;
    int descriptor = open(file.path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0)
        return;
    const struct transfer transfer = {descriptor, file.key, cache, cache->tokens, cache->length};
    bool written = true;
    for (size_t chunk = 0; written && chunk < chunks; chunk++)
        written = update_chunk(&transfer, chunk);
    /* On a full disk, the room is better left to the chat itself. */
    if (!written || ftruncate(descriptor, record_offset(cache, chunks)) != 0)
        unlink(file.path);
    close(descriptor);
}
