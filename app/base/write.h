/* Text and JSON on their way out, to a file, the store or a terminal. */
#pragma once

#include <jansson.h>

#include "engine/base/buffer.h"
#include "engine/base/json_file.h"

/* Appends to an array, and takes over both. Null if either is, so that running out of memory never
 * gives a shorter list. */
json_t *json_with_item(json_t *array, json_t *item);

enum json_layout {
    LAYOUT_ONE_LINE,
    LAYOUT_INDENTED,
};

/* Appends `value` and a newline, and releases it. Null fails the buffer. No control is left raw. */
void write_json(struct buffer *out, json_t *value, enum json_layout layout);

/* To standard output at once, made harmless for a terminal. */
void write_text(const char *text);
