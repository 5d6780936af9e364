/* A model's settings and vocabulary, as typed values under GGUF's keys. A checkpoint's JSON files
 * are translated into the same keys, so nothing past this point knows where a model came from. */
#pragma once

#include <stdint.h>

#include "engine/base/buffer.h"

/* The values are GGUF's type ids. */
enum value_type {
    VALUE_U8,
    VALUE_I8,
    VALUE_U16,
    VALUE_I16,
    VALUE_U32,
    VALUE_I32,
    VALUE_F32,
    VALUE_BOOL,
    VALUE_TEXT,
    VALUE_ARRAY,
    VALUE_U64,
    VALUE_I64,
    VALUE_F64,
    VALUE_TYPE_COUNT,
};

struct metadata_entry {
    char *key;
    enum value_type type; /* of the items, so never VALUE_ARRAY */
    bool is_array;
    size_t count;        /* 1 unless it is an array */
    struct buffer items; /* as GGUF stores them: a text is a 64-bit size and its bytes */
};

/* Zeroed metadata is empty and ready. As with a buffer, a run of changes needs one check of
 * `failed`. */
struct metadata {
    struct metadata_entry *entries; /* in the order that they were first set */
    size_t count, capacity;
    bool failed; /* memory ran out */
};

void metadata_free(struct metadata *metadata);

/* Null if the key is absent. */
struct metadata_entry *metadata_find(const struct metadata *metadata, const char *key);

/* The getters leave `value` alone when the key is absent, so it can hold a default. They fail, with
 * the key's name, on a value of the wrong kind or out of range. Integers may have any width. Text
 * lives as long as the metadata. */
bool metadata_has(const struct metadata *metadata, const char *key);
bool metadata_get_u32(const struct metadata *metadata, const char *key, uint32_t *value,
                      struct error *error);
bool metadata_get_float(const struct metadata *metadata, const char *key, float *value,
                        struct error *error);
bool metadata_get_bool(const struct metadata *metadata, const char *key, bool *value,
                       struct error *error);
bool metadata_get_text(const struct metadata *metadata, const char *key, struct span *value,
                       struct error *error);

/* An absent key is "", and a value that is not text matches nothing. */
bool metadata_text_is(const struct metadata *metadata, const char *key, const char *text);

/* Arrays. The caller frees `*items`; an absent key gives null and a count of zero. */
bool metadata_get_texts(const struct metadata *metadata, const char *key, struct span **items,
                        size_t *count, struct error *error);
bool metadata_get_i32s(const struct metadata *metadata, const char *key, int32_t **items,
                       size_t *count, struct error *error);

/* The setters copy their arguments and replace any earlier value. */
void metadata_set_u32(struct metadata *metadata, const char *key, uint32_t value);
void metadata_set_float(struct metadata *metadata, const char *key, float value);
void metadata_set_bool(struct metadata *metadata, const char *key, bool value);
void metadata_set_text(struct metadata *metadata, const char *key, struct span value);
void metadata_set_texts(struct metadata *metadata, const char *key, const struct span *items,
                        size_t count);
void metadata_set_i32s(struct metadata *metadata, const char *key, const int32_t *items,
                       size_t count);

/* `items` must hold exactly `count` well-formed items. */
void metadata_set_stored(struct metadata *metadata, const char *key, enum value_type type,
                         bool is_array, size_t count, struct span items);

/* Does nothing if there is no key `from`, or there already is a key `to`. */
void metadata_rename(struct metadata *metadata, const char *from, const char *to);

/* Keeps at most the first `count` items of an array. */
void metadata_truncate(struct metadata *metadata, const char *key, size_t count);

/* Zero for texts and arrays, whose size varies. */
size_t value_type_size(enum value_type type);

/* Appends a string as GGUF stores it. */
void value_append_text(struct buffer *out, struct span text);

/* Appends a value for people to read: a number, a text as it is, or an array's length and type. */
void metadata_describe(const struct metadata_entry *entry, struct buffer *out);
