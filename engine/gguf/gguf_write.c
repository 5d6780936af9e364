/* Writes GGUF, with the tensors one after another in the order listed, as llama.cpp requires. */
#include "engine/gguf/gguf.h"

#include <stdlib.h>

#include "engine/base/staged_file.h"

struct gguf_writer {
    struct staged_file *file;
    size_t data_start;
    size_t offsets[]; /* from data_start: of each tensor, then of the end of the file */
};

static void append_u32(struct buffer *out, uint32_t value)
{
    buffer_append(out, &value, sizeof value);
}

static void append_u64(struct buffer *out, uint64_t value)
{
    buffer_append(out, &value, sizeof value);
}

static void append_key(struct buffer *out, const struct metadata_entry *entry)
{
    value_append_text(out, span_of(entry->key));
    if (entry->is_array)
        append_u32(out, VALUE_ARRAY);
    append_u32(out, entry->type);
    if (entry->is_array)
        append_u64(out, entry->count);
    buffer_append(out, entry->items.data, entry->items.size);
}

static void append_tensor(struct buffer *out, const struct tensor *tensor, size_t offset)
{
    value_append_text(out, span_of(tensor->name));
    append_u32(out, (uint32_t)tensor->rank);
    for (size_t i = 0; i < tensor->rank; i++)
        append_u64(out, tensor->dims[i]);
    append_u32(out, tensor->format->type);
    append_u64(out, offset);
}

static bool start(struct gguf_writer *writer, const char *path, const struct metadata *metadata,
                  const struct tensor *tensors, size_t count, struct error *error)
{
    SCOPED_BUFFER header = {0};
    buffer_append_text(&header, GGUF_MAGIC);
    append_u32(&header, GGUF_VERSION);
    append_u64(&header, count);
    append_u64(&header, metadata->count);
    for (size_t i = 0; i < metadata->count; i++)
        append_key(&header, &metadata->entries[i]);
    for (size_t i = 0; i < count; i++) {
        append_tensor(&header, &tensors[i], writer->offsets[i]);
        writer->offsets[i + 1] =
            size_round_up(writer->offsets[i] + tensors[i].size, GGUF_DEFAULT_ALIGNMENT);
    }
    writer->data_start = size_round_up(header.size, GGUF_DEFAULT_ALIGNMENT);

    if (header.failed || metadata->failed)
        return FAIL_MEMORY(error);
    writer->file = staged_file_open(path, writer->data_start + writer->offsets[count], error);
    return writer->file && staged_file_write(writer->file, 0, header.data, header.size, error);
}

struct gguf_writer *gguf_writer_open(const char *path, const struct metadata *metadata,
                                     const struct tensor *tensors, size_t count,
                                     struct error *error)
{
    struct gguf_writer *writer = calloc(1, sizeof *writer + (count + 1) * sizeof(size_t));
    if (writer ? start(writer, path, metadata, tensors, count, error) : FAIL_MEMORY(error))
        return writer;
    gguf_writer_close(writer);
    return NULL;
}

bool gguf_writer_put(const struct gguf_writer *writer, size_t tensor, size_t offset,
                     const void *bytes, size_t size, struct error *error)
{
    size_t position = writer->data_start + writer->offsets[tensor] + offset;
    return staged_file_write(writer->file, position, bytes, size, error);
}

bool gguf_writer_commit(struct gguf_writer *writer, struct error *error)
{
    return staged_file_commit(writer->file, error);
}

void gguf_writer_close(struct gguf_writer *writer)
{
    if (writer)
        staged_file_close(writer->file);
    free(writer);
}
