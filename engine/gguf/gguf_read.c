/* Reads GGUF. Every count and size is checked against the file's size before it is used. */
#include "engine/gguf/gguf.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/gguf/unsupported.h"

enum {
    KEY_COUNT_MAX = 4096,
    TENSOR_COUNT_MAX = 1 << 20,
    NAME_SIZE_MAX = 255,
};

#define DAMAGED "the file is damaged: "
#define PART_SUFFIX "-%05u-of-%05u.gguf"

struct gguf_reader {
    struct mapping file;
    size_t position;
    const char *section; /* for messages */
    struct error *error;
    bool is_head;  /* `file` is only the start of one, so the tensors get no data */
    bool is_short; /* it ended too soon */
};

static bool skip(struct gguf_reader *reader, uint64_t count, size_t item_size)
{
    reader->is_short = count > (reader->file.size - reader->position) / item_size;
    if (reader->is_short)
        return FAIL(reader->error, "the file ends inside its %s" DOWNLOAD_AGAIN, reader->section);
    reader->position += count * item_size;
    return true;
}

static bool take(struct gguf_reader *reader, void *value, size_t size)
{
    if (!skip(reader, size, 1))
        return false;
    memcpy(value, reader->file.data + reader->position - size, size);
    return true;
}

#define TAKE(reader, value) take((reader), (value), sizeof *(value))

static bool take_name(struct gguf_reader *reader, char name[NAME_SIZE_MAX + 1])
{
    uint64_t size;
    if (!TAKE(reader, &size))
        return false;
    if (size <= NAME_SIZE_MAX) {
        if (!take(reader, name, size))
            return false;
        name[size] = '\0';
        if (size > 0 && strlen(name) == size)
            return true;
    }
    return FAIL(reader->error, DAMAGED "its %s holds an impossible name" DOWNLOAD_AGAIN,
                reader->section);
}

static bool read_header(struct gguf_reader *reader, uint64_t *tensor_count, uint64_t *key_count)
{
    size_t magic_size = strlen(GGUF_MAGIC);
    if (memcmp(reader->file.data, GGUF_MAGIC, size_min(magic_size, reader->file.size)) != 0)
        return model_file_fail_wrong_kind(
            reader->file, "not a model: vitro reads GGUF files and safetensors checkpoint folders",
            reader->error);
    uint32_t version;
    if (!skip(reader, magic_size, 1) || !TAKE(reader, &version))
        return false;
    if (version != 0 && (version & 0xFFFFU) == 0)
        return FAIL(reader->error, "this GGUF file is big-endian; download a little-endian one");
    if (version != 2 && version != GGUF_VERSION)
        return FAIL(reader->error, "GGUF version %u is not supported; vitro reads versions 2 and 3",
                    version);
    if (!TAKE(reader, tensor_count) || !TAKE(reader, key_count))
        return false;
    return (*tensor_count <= TENSOR_COUNT_MAX && *key_count <= KEY_COUNT_MAX) ||
           FAIL(reader->error,
                DAMAGED "it claims %" PRIu64 " tensors and %" PRIu64 " keys" DOWNLOAD_AGAIN,
                *tensor_count, *key_count);
}

static bool skip_items(struct gguf_reader *reader, enum value_type type, uint64_t count)
{
    if (type != VALUE_TEXT)
        return skip(reader, count, value_type_size(type));
    for (uint64_t i = 0; i < count; i++) {
        uint64_t size;
        if (!TAKE(reader, &size) || !skip(reader, size, 1))
            return false;
    }
    return true;
}

static bool read_key(struct gguf_reader *reader, struct metadata *metadata)
{
    char key[NAME_SIZE_MAX + 1];
    uint32_t type;
    if (!take_name(reader, key) || !TAKE(reader, &type))
        return false;
    bool is_array = type == VALUE_ARRAY;
    uint64_t count = 1;
    if (is_array && (!TAKE(reader, &type) || !TAKE(reader, &count)))
        return false;
    if (type == VALUE_ARRAY)
        return FAIL(reader->error, "%s is an array of arrays, which is not supported", key);
    if (type >= VALUE_TYPE_COUNT)
        return FAIL(reader->error, DAMAGED "%s has the unknown type %u" DOWNLOAD_AGAIN, key, type);
    if (metadata_has(metadata, key))
        return FAIL(reader->error, DAMAGED "it holds the key %s twice", key);
    size_t start = reader->position;
    if (!skip_items(reader, type, count))
        return false;
    struct span items = {(const char *)reader->file.data + start, reader->position - start};
    metadata_set_stored(metadata, key, type, is_array, count, items);
    return !metadata->failed || FAIL_MEMORY(reader->error);
}

static bool fail_format(const char *tensor_name, uint32_t type, struct error *error)
{
    const char *name = quant_type_name(type);
    if (!name)
        return FAIL(error, "tensor %s has the unknown format %u; download the Q4_K_M or Q8_0 file",
                    tensor_name, type);
    bool is_ternary = type == QUANT_TQ1_0 || type == QUANT_TQ2_0;
    return FAIL(error,
                "the format %s (of tensor %s) is not supported; download the %s file instead", name,
                tensor_name, is_ternary ? "Q2_K, Q3_K_M or Q4_K_M" : "Q4_K_M or Q8_0");
}

static bool read_tensor(struct gguf_reader *reader, struct model_file *file, uint64_t *offset)
{
    char name[NAME_SIZE_MAX + 1];
    uint32_t rank, type;
    uint64_t dims[TENSOR_RANK_MAX];
    if (!take_name(reader, name) || !TAKE(reader, &rank))
        return false;
    if (rank > TENSOR_RANK_MAX)
        return FAIL(reader->error, DAMAGED "tensor %s has %u dimensions" DOWNLOAD_AGAIN, name,
                    rank);
    if (!take(reader, dims, rank * sizeof *dims) || !TAKE(reader, &type) || !TAKE(reader, offset))
        return false;
    /* Do not suggest another format if the architecture is unsupported too. */
    if (!quant_format_of(type))
        return unsupported_refuse(file->metadata, reader->error) &&
               fail_format(name, type, reader->error);
    struct tensor *tensor = model_file_add_tensor(file, span_of(name), reader->error);
    if (!tensor)
        return false;
    tensor->format = quant_format_of(type);
    return tensor_set_shape(tensor, dims, rank, reader->error);
}

/* Points the tensors at their data, which starts after the reader's position. */
static bool place_tensors(const struct gguf_reader *reader, uint32_t alignment,
                          struct tensor *tensors, const uint64_t *offsets, size_t count)
{
    if (alignment == 0 || (alignment & (alignment - 1)) != 0)
        return FAIL(reader->error, "general.alignment is %u, which is no power of two", alignment);
    size_t start = size_round_up(reader->position, alignment), expected = 0, total = 0;
    const char *first_cut = NULL;
    for (size_t i = 0; i < count; i++) {
        total += tensors[i].size;
        if (offsets[i] > STORED_SIZE_MAX || total > STORED_SIZE_MAX || offsets[i] % alignment != 0)
            return FAIL(reader->error, DAMAGED "tensor %s has an impossible place" DOWNLOAD_AGAIN,
                        tensors[i].name);
        size_t end = start + offsets[i] + tensors[i].size;
        expected = size_max(expected, end);
        if (end <= reader->file.size)
            tensors[i].data = reader->file.data + start + offsets[i];
        else if (!first_cut)
            first_cut = tensors[i].name;
    }
    if (first_cut)
        return model_file_fail_truncated(first_cut, reader->file.size, expected, reader->error);
    return total <= expected - start ||
           FAIL(reader->error, DAMAGED "its tensors overlap" DOWNLOAD_AGAIN);
}

static bool read_contents(struct gguf_reader *reader, struct model_file *file,
                          struct metadata *metadata)
{
    uint64_t tensor_count = 0, key_count = 0;
    if (!read_header(reader, &tensor_count, &key_count))
        return false;
    reader->section = "metadata";
    for (size_t i = 0; i < key_count; i++)
        if (!read_key(reader, metadata))
            return false;
    if (tensor_count == 0)
        return true;

    reader->section = "list of tensors";
    size_t first = file->tensor_count;
    uint32_t alignment = GGUF_DEFAULT_ALIGNMENT;
    uint64_t *offsets = calloc(tensor_count, sizeof *offsets);
    bool ok = offsets || FAIL_MEMORY(reader->error);
    for (size_t i = 0; ok && i < tensor_count; i++)
        ok = read_tensor(reader, file, &offsets[i]);
    ok = ok && metadata_get_u32(metadata, "general.alignment", &alignment, reader->error) &&
         (reader->is_head ||
          place_tensors(reader, alignment, file->tensors + first, offsets, tensor_count));
    free(offsets);
    return ok;
}

struct split_part {
    uint32_t index, count;
};

/* Adds one file's tensors to the model, and says which part of a split it is. */
static bool read_part(struct model_file *file, const char *path, struct metadata *metadata,
                      struct split_part *part, struct error *error)
{
    struct gguf_reader reader = {.section = "header", .error = error};
    if (!model_file_map(file, path, &reader.file, error))
        return false;
    *part = (struct split_part){0, 1};
    if (!read_contents(&reader, file, metadata) ||
        !metadata_get_u32(metadata, "split.no", &part->index, error) ||
        !metadata_get_u32(metadata, "split.count", &part->count, error))
        return FAIL_IN(error, "%s", path);
    model_file_release(file, reader.file.data, reader.position); /* the keys were copied */
    return true;
}

static bool read_later_part(struct model_file *file, size_t stem_size, struct split_part wanted,
                            struct error *error)
{
    SCOPED_BUFFER path = {0};
    buffer_printf(&path, "%.*s" PART_SUFFIX, (int)stem_size, file->path, wanted.index + 1,
                  wanted.count);
    SCOPED(metadata_free) struct metadata metadata = {0};
    struct split_part part;
    bool ok =
        (!path.failed || FAIL_MEMORY(error)) && read_part(file, path.data, &metadata, &part, error);
    if (ok && (part.index != wanted.index || part.count != wanted.count))
        ok = FAIL(error, "%s: this is not part %u of %u" DOWNLOAD_AGAIN, path.data,
                  wanted.index + 1, wanted.count);
    return ok;
}

bool gguf_read(struct model_file *file, struct error *error)
{
    struct split_part part;
    if (!read_part(file, file->path, file->metadata, &part, error))
        return false;
    if (part.count <= 1)
        return true;
    char suffix[32];
    size_t suffix_size = (size_t)snprintf(suffix, sizeof suffix, PART_SUFFIX, 1U, part.count);
    size_t stem_size = size_max(strlen(file->path), suffix_size) - suffix_size;
    if (part.index != 0 || strcmp(file->path + stem_size, suffix) != 0)
        return FAIL(error,
                    "%s: this is part %u of %u; open the first, under a name that ends in %s",
                    file->path, part.index + 1, part.count, suffix);
    for (part.index = 1; part.index < part.count; part.index++)
        if (!read_later_part(file, stem_size, part, error))
            return false;
    return true;
}

bool gguf_read_head(struct model_file *file, struct span head, bool *is_short, struct error *error)
{
    struct gguf_reader reader = {
        .file = {.data = (const uint8_t *)head.data, .size = head.size},
        .section = "header",
        .error = error,
        .is_head = true,
    };
    bool ok = read_contents(&reader, file, file->metadata);
    *is_short = reader.is_short;
    return ok;
}
