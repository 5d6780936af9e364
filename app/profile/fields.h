/* The profile's structs as JSON fields: one table for each, used to write it and to read it. */
#pragma once

#include <jansson.h>
#include <stddef.h>

#include "engine/base/error.h"

enum field_kind {
    FIELD_TEXT,  /* an array of char */
    FIELD_COUNT, /* uint64_t */
    FIELD_FLAG,  /* uint64_t, 0 or 1 */
    FIELD_REAL,  /* double, never negative */
};

/* A table ends with a null key. */
struct profile_field {
    const char *key;
    size_t offset, size;
    enum field_kind kind;
    bool required;
};

#define PROFILE_FIELD(type, key, kind, member, required)                                   \
    {                                                                                      \
        (key), offsetof(type, member), sizeof((type *)0)->member, FIELD_##kind, (required) \
    }

extern const struct profile_field origin_fields[], setup_fields[], ceilings_fields[],
    phase_fields[], metric_fields[], kernel_fields[], thread_fields[], token_fields[],
    latency_fields[], system_fields[], noise_fields[];

/* Takes ownership of `object`, which may be null, and returns it.
 * When memory runs out it returns null, so that only the outermost call needs a check. */
json_t *fields_add(json_t *object, const struct profile_field *fields, const void *from);

/* An absent field leaves its member alone, and an absent object counts as empty. Long text is cut
 * short. The error names the field. */
bool fields_read(const json_t *object, const struct profile_field *fields, void *to,
                 struct error *error);
bool fields_read_real(const json_t *object, const char *key, double *to, struct error *error);
