/* The file is one record for each checkpoint slot of the sequence, then one for each chunk: a
 * header, then the bytes as memory holds them. A header has a hash of the key and of the earlier
 * tokens, and a checksum of the whole record. So each record can be verified alone, even after a
 * crash. A file is empty or begins with the magic at every moment, and is locked while in use. */
#include "engine/local/saved_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#define MAGIC "vitrokv"

enum {
    SAVED_CACHE_VERSION = 2,
    LOCK_WAIT_MILLISECONDS = 1000,
    LOCK_RETRY_MILLISECONDS = 5,
};

struct record_header {
    char magic[8];
    uint32_t version;
    uint32_t first;  /* a chunk's first position, or a checkpoint's length */
    uint64_t before; /* the hash of the tokens before that */
    uint64_t size;   /* of the bytes that follow */
    uint64_t count;  /* of a chunk's tokens */
    int32_t tokens[ATTENTION_CHUNK];
    uint64_t checksum;
};

/* The identity samples the weights, so the file's size and time cover the rest. */
uint64_t saved_cache_key(const struct model *model, const struct sequence *sequence,
                         const char *identity)
{
    struct stat file = {0};
    stat(model->file->path, &file);
    const uint64_t facts[] = {
        ARITHMETIC_VERSION,
        sequence->config.key_type,
        sequence->config.value_type,
        sequence->layout.checkpoint_size,
        shape_uses_long_rope(&model->shape, sequence->config.capacity),
        (uint64_t)file.st_size,
        (uint64_t)file.st_mtim.tv_sec,
        (uint64_t)file.st_mtim.tv_nsec,
    };
    return XXH3_64bits_withSeed(facts, sizeof facts, XXH3_64bits(identity, strlen(identity)));
}

static bool fail_with_errno(const char *path, struct error *error)
{
    return FAIL(error, "%s: %s", path, strerror(errno));
}

static int open_for_writing(const char *path)
{
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, S_IRUSR | S_IWUSR);
}

static bool check_is_cache(int descriptor, const char *path, struct error *error)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return FAIL(error, "%s: not a regular file", path);
    char magic[sizeof MAGIC];
    ssize_t size = pread(descriptor, magic, sizeof magic, 0);
    if (size < 0)
        return fail_with_errno(path, error);
    return size == 0 || (size == sizeof magic && memcmp(magic, MAGIC, sizeof magic) == 0) ||
           FAIL(error, "%s: not a cache of vitro's; name another file, or remove this one", path);
}

bool saved_cache_prepare(const char *path, enum saved_cache_use use, struct error *error)
{
    int descriptor = use == SAVED_CACHE_READ_ONLY ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                                                  : open_for_writing(path);
    if (descriptor < 0)
        return fail_with_errno(path, error);
    bool is_cache = check_is_cache(descriptor, path, error);
    close(descriptor);
    return is_cache;
}

/* The wait is bounded, since the holder may have been stopped. Where a file system has no locks,
 * the checksums still keep out a record that was half written. */
static bool lock(int descriptor, int operation)
{
    for (int waited = 0; flock(descriptor, operation | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         waited += LOCK_RETRY_MILLISECONDS) {
        if (waited >= LOCK_WAIT_MILLISECONDS)
            return false;
        poll(NULL, 0, LOCK_RETRY_MILLISECONDS);
    }
    return true;
}

/* An open file, and the tokens that are to be read from it or written to it. */
struct cache_transfer {
    int descriptor;
    uint64_t key;
    const struct sequence *sequence;
    const int32_t *tokens;
    size_t count;
};

/* Records are numbered in the file's order. */
static off_t record_offset(const struct sequence *sequence, size_t record)
{
    size_t slots = size_min(record, sequence->checkpoint_slots);
    return (off_t)(record * sizeof(struct record_header) +
                   slots * sequence->layout.checkpoint_size +
                   (record - slots) * sequence->layout.chunk_size);
}

static uint8_t *record_bytes(const struct sequence *sequence, size_t record)
{
    if (record < sequence->checkpoint_slots)
        return sequence->checkpoints[record].bytes;
    return sequence->chunks + (record - sequence->checkpoint_slots) * sequence->layout.chunk_size;
}

static uint64_t checksum_of(const struct record_header *header, const uint8_t *bytes)
{
    return XXH3_64bits_withSeed(bytes, header->size,
                                XXH3_64bits(header, offsetof(struct record_header, checksum)));
}

/* Without its checksum. `checkpoint` is used only for a slot's record. */
static struct record_header header_for(const struct cache_transfer *transfer, size_t record,
                                       struct sequence_checkpoint checkpoint)
{
    const struct sequence *sequence = transfer->sequence;
    bool is_chunk = record >= sequence->checkpoint_slots;
    size_t first = is_chunk ? (record - sequence->checkpoint_slots) * ATTENTION_CHUNK
                            : size_min(checkpoint.length, transfer->count);
    struct record_header header = {
        .magic = MAGIC,
        .version = SAVED_CACHE_VERSION,
        .first = (uint32_t)first,
        .before = XXH3_64bits_withSeed(transfer->tokens, first * sizeof(int32_t), transfer->key),
        .size = is_chunk ? sequence->layout.chunk_size
                         : size_min(checkpoint.size, sequence->layout.checkpoint_size),
        .count = is_chunk ? size_min(transfer->count - first, ATTENTION_CHUNK) : 0,
    };
    memcpy(header.tokens, transfer->tokens + first, header.count * sizeof(int32_t));
    return header;
}

/* The length of the prefix of the tokens that a record claims to reach, or zero. */
static size_t read_header(const struct cache_transfer *transfer, size_t record,
                          struct record_header *header)
{
    off_t offset = record_offset(transfer->sequence, record);
    if (pread(transfer->descriptor, header, sizeof *header, offset) != sizeof *header)
        return 0;
    const struct record_header wanted = header_for(
        transfer, record, (struct sequence_checkpoint){header->first, .size = header->size});
    if (memcmp(header, &wanted, offsetof(struct record_header, count)) != 0)
        return 0;
    size_t same = 0;
    while (same < size_min(header->count, wanted.count) &&
           header->tokens[same] == wanted.tokens[same])
        same++;
    return wanted.first + same;
}

/* Shortens the transfer to what the file can restore. With fixed state, that is a checkpoint.
 * Returns how many tokens the chunks share. */
static size_t keep_saved_tokens(struct cache_transfer *transfer)
{
    size_t slots = transfer->sequence->checkpoint_slots, saved = 0, last = 0;
    struct record_header header;
    for (size_t chunk = 0; saved == chunk * ATTENTION_CHUNK && saved < transfer->count; chunk++)
        saved = size_max(saved, read_header(transfer, slots + chunk, &header));
    transfer->count = saved;
    for (size_t slot = 0; slot < slots; slot++)
        last = size_max(last, read_header(transfer, slot, &header));
    transfer->count = slots > 0 ? last : saved;
    return saved;
}

/* Truncating a file, unlike removing it, keeps its links, its permissions and its locks. */
static bool empty(const char *path)
{
    return truncate(path, 0) == 0;
}

struct cache_restoration {
    struct cache_transfer transfer;
    struct sequence_checkpoint *checkpoints;
    size_t first_chunk;
    atomic_bool damaged;
};

static void restore_record(void *context, size_t item, size_t worker UNUSED)
{
    struct cache_restoration *job = context;
    const struct sequence *sequence = job->transfer.sequence;
    bool is_chunk = item >= sequence->checkpoint_slots;
    size_t record = is_chunk ? job->first_chunk + item : item;
    uint8_t *bytes = record_bytes(sequence, record);
    struct record_header header;
    size_t end = read_header(&job->transfer, record, &header);
    if (!is_chunk && end == 0)
        return;
    bool valid =
        end > 0 &&
        (!is_chunk || end == size_min(header.first + ATTENTION_CHUNK, job->transfer.count)) &&
        pread(job->transfer.descriptor, bytes, header.size,
              record_offset(sequence, record) + (off_t)sizeof header) == (ssize_t)header.size &&
        checksum_of(&header, bytes) == header.checksum;
    if (!is_chunk)
        job->checkpoints[item] =
            (struct sequence_checkpoint){valid ? end : 0, valid ? header.size : 0, bytes};
    else if (!valid) /* attention reads unused positions too, and needs them to be finite */
        memset(bytes, 0, sequence->layout.chunk_size);
    if (!valid)
        atomic_store(&job->damaged, true);
}

size_t saved_cache_restore(struct saved_cache file, struct sequence *sequence,
                           const int32_t *tokens, size_t count, struct pool *pool,
                           struct pool_job job)
{
    int descriptor = open(file.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return 0;
    if (!lock(descriptor, LOCK_SH)) {
        close(descriptor);
        return 0;
    }
    struct cache_restoration restoration = {{descriptor, file.key, sequence, tokens, count},
                                            sequence->checkpoints,
                                            .first_chunk = sequence->length / ATTENTION_CHUNK};
    size_t shared = keep_saved_tokens(&restoration.transfer);
    size_t saved = restoration.transfer.count;
    if (saved > sequence->length) {
        job.run = restore_record;
        job.context = &restoration;
        job.items = sequence->checkpoint_slots + size_divide_up(saved, ATTENTION_CHUNK) -
                    restoration.first_chunk;
        if (pool_run(pool, &job) && !restoration.damaged)
            sequence_resume(sequence, tokens, saved);
        else
            sequence_rewind(sequence, tokens, restoration.first_chunk * ATTENTION_CHUNK);
    }
    if (restoration.damaged && file.use != SAVED_CACHE_READ_ONLY)
        empty(file.path);
    close(descriptor);
    return shared;
}

/* After a short write, the next one gives the reason. */
static bool write_at(int descriptor, const void *bytes, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(descriptor, (const uint8_t *)bytes + done, size - done, offset + (off_t)done);
        if (written <= 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

/* A checkpoint past the saved chunks is skipped, so the file keeps the earlier one in its slot. */
static bool update_record(const struct cache_transfer *transfer, size_t record)
{
    const struct sequence *sequence = transfer->sequence;
    struct sequence_checkpoint checkpoint = {0};
    if (record < sequence->checkpoint_slots)
        checkpoint = sequence->checkpoints[record];
    struct record_header stored, header = header_for(transfer, record, checkpoint);
    size_t end = header.first + header.count;
    if (end == 0 || checkpoint.length > transfer->count ||
        read_header(transfer, record, &stored) == end)
        return true;
    const uint8_t *bytes = record_bytes(sequence, record);
    header.checksum = checksum_of(&header, bytes);
    off_t offset = record_offset(sequence, record);
    return write_at(transfer->descriptor, bytes, header.size, offset + (off_t)sizeof header) &&
           write_at(transfer->descriptor, &header, sizeof header, offset);
}

static bool update_records(int descriptor, struct saved_cache file, const struct sequence *sequence,
                           size_t chunks, struct error *error)
{
    const struct cache_transfer transfer = {descriptor, file.key, sequence, sequence->tokens,
                                            size_min(sequence->length, chunks * ATTENTION_CHUNK)};
    size_t records = sequence->checkpoint_slots + chunks;
    bool written = write_at(descriptor, MAGIC, sizeof MAGIC, 0);
    for (size_t record = 0; written && record < records; record++)
        written = update_record(&transfer, record);
    if (written && ftruncate(descriptor, record_offset(sequence, records)) == 0)
        return true;
    fail_with_errno(file.path, error);
    empty(file.path); /* on a full disk, the space is better left to the chat itself */
    return false;
}

bool saved_cache_update(struct saved_cache file, const struct sequence *sequence, uint64_t limit,
                        struct error *error)
{
    size_t slots = sequence->checkpoint_slots,
           chunks = size_divide_up(sequence->length, ATTENTION_CHUNK);
    while (limit > 0 && chunks > 0 && (uint64_t)record_offset(sequence, slots + chunks) > limit)
        chunks--;
    if (chunks == 0 || file.use == SAVED_CACHE_READ_ONLY)
        return true;
    int descriptor = open_for_writing(file.path);
    if (descriptor < 0)
        return fail_with_errno(file.path, error);
    bool ok = !lock(descriptor, LOCK_EX) ||
              ((file.use == SAVED_CACHE_CHAT || check_is_cache(descriptor, file.path, error)) &&
               update_records(descriptor, file, sequence, chunks, error));
    close(descriptor);
    return ok;
}
