/* What every form of a replay's results needs on its way out. */
#pragma once

#include <jansson.h>

#include "engine/base/buffer.h"

/* A string from bytes that may not be UTF-8, such as a file's name. */
json_t *json_of_name(const char *name);

/* Appends `value`, which may be null if memory ran out, and a newline. No control is left raw. */
void write_json(struct buffer *out, const json_t *value, bool on_one_line);

/* Replaces the file with `text`, whole or not at all. */
bool write_file(const char *path, const struct buffer *text, struct error *error);

/* To standard output at once, made harmless for a terminal. */
void write_text(const char *text);
