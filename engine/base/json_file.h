/* Helpers around Jansson: parsing, JSON files, checked access to fields, and strings from arbitrary
 * bytes. A field that is null counts as absent. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "engine/base/file.h"

struct json_file {
    struct buffer path;
    json_t *root; /* an object; null if an optional file is not there */
};

/* Takes Jansson's flags. Null on failure, with errno ENOMEM or, for invalid JSON, EINVAL. */
json_t *json_parse(struct span text, size_t flags, struct error *error);

/* These fill a zeroed `file`, which must be closed even if they fail. Every number is read as a
 * real, since checkpoints hold integers too long for 64 bits. */
bool json_file_open_path(struct json_file *file, const char *path, struct error *error);
bool json_file_open(struct json_file *file, const char *folder, const char *name, bool is_required,
                    struct error *error);
void json_file_close(struct json_file *file);

/* Prefixes the error with the file's path, and returns false. */
bool json_file_fail(const struct json_file *file, struct error *error);

/* Null if the field is absent or `object` is not an object. */
json_t *json_field(const json_t *object, const char *key);

/* Empty unless the field is a string. */
const char *json_text_field(const json_t *object, const char *key);

static inline struct span json_span(const json_t *string)
{
    return (struct span){json_string_value(string), json_string_length(string)};
}

/* A string from any bytes; NULs and invalid UTF-8 become U+FFFD. Null when memory runs out. */
json_t *json_of_span(struct span text);

static inline json_t *json_of_text(const char *text)
{
    return json_of_span(span_of(text));
}

/* False unless `value` is a whole number from zero to `limit`. */
bool json_whole(const json_t *value, uint64_t limit, uint64_t *number);

/* These read a positive number. If the field is absent, `value` keeps its default; a default of
 * zero makes the field required. */
bool json_count_field(const json_t *object, const char *key, uint32_t *value, struct error *error);
bool json_real_field(const json_t *object, const char *key, double *value, struct error *error);
