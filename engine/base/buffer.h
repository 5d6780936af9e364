/* Growable storage. A zeroed buffer is empty and ready. When memory runs out it keeps what it has,
 * ignores later additions and sets `failed`, so that a run of additions needs one check. */
#pragma once

#include "engine/base/common.h"
#include "engine/base/error.h"

struct buffer {
    char *data; /* null until something is added; then followed by a NUL */
    size_t size;
    size_t capacity;
    bool failed;
};

void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_append_text(struct buffer *buffer, const char *text);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);

/* Keeps the first `size` bytes, and the memory. */
void buffer_truncate(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);

#define SCOPED_BUFFER SCOPED(buffer_free) struct buffer

/* The contents as a C string, never null. */
static inline const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

static inline struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){buffer_text(buffer), buffer->size};
}

/* Returns `items`, moved if need be, with room for `count` items (at least one), and updates
 * `capacity`. Null when memory runs out; `items` is then untouched. */
void *array_reserve(void *items, size_t *capacity, size_t count, size_t item_size);
