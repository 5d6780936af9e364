/* The GGUF container: a header, typed keys, a list of tensors, and their data. */
#pragma once

#include "engine/gguf/model_file.h"

#define GGUF_MAGIC "GGUF"

enum {
    GGUF_VERSION = 3,
    GGUF_DEFAULT_ALIGNMENT = 32,
};

/* Fills an empty model file from its path, and from the other parts of a split model. */
bool gguf_read(struct model_file *file, struct error *error);

/* Reads only the keys and the list of tensors, from the first bytes of one file. After a failure,
 * `is_short` says whether more bytes are needed. */
bool gguf_read_head(struct model_file *file, struct span head, bool *is_short, struct error *error);

/* A file being written. It appears at its path atomically, when it is committed. */
struct gguf_writer;

/* Writes the header and allocates the disk space. The tensors' `data` is not used, and the metadata
 * must not set another alignment. */
struct gguf_writer *gguf_writer_open(const char *path, const struct metadata *metadata,
                                     const struct tensor *tensors, size_t count,
                                     struct error *error);

/* Writes part of a tensor's data. Thread-safe. */
bool gguf_writer_put(const struct gguf_writer *writer, size_t tensor, size_t offset,
                     const void *bytes, size_t size, struct error *error);

bool gguf_writer_commit(struct gguf_writer *writer, struct error *error);

/* Discards the file unless it was committed. */
void gguf_writer_close(struct gguf_writer *writer);
