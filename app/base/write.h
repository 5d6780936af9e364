/* Writes text and JSON for a file, the store or a terminal. */
#pragma once

#include <jansson.h>

#include "engine/base/buffer.h"
#include "engine/base/json_file.h"

/* Appends to an array, and takes ownership of both. Null if either is, so that running out of
 * memory never gives a shorter list. */
json_t *json_with_item(json_t *array, json_t *item);

/* The same for a member of an object. */
json_t *json_with_member(json_t *object, const char *key, json_t *value);

enum json_layout {
    LAYOUT_ONE_LINE,
    LAYOUT_INDENTED,
};

/* Appends `value` and a newline, and releases it. Null fails the buffer. Controls are escaped. */
void write_json(struct buffer *out, json_t *value, enum json_layout layout);

/* These write to standard output with control characters escaped, and flush it. write_finish
 * reports their failures. */
void write_span(struct span text);
void write_text_and_free(struct buffer *text);

/* Writes `text` to standard output as it is, unless it is incomplete, and frees it. */
bool write_buffer(struct buffer *text, struct error *error);

/* Flushes standard output. False if any output was lost. */
bool write_finish(struct error *error);
