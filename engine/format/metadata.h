/* A model's settings and vocabulary, as typed values under GGUF's keys. A checkpoint's JSON files
 * are translated into the same keys, so nothing past this point knows where a model came from. */
#pragma once

#include <stdint.h>

#include "engine/base/common.h"
#include "engine/base/error.h"

struct metadata;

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

/* Arrays. The caller frees `*items`; an absent key gives null and a count of zero. */
bool metadata_get_texts(const struct metadata *metadata, const char *key, struct span **items,
                        size_t *count, struct error *error);
bool metadata_get_i32s(const struct metadata *metadata, const char *key, int32_t **items,
                       size_t *count, struct error *error);
