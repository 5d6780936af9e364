/* Reads and checks the keys that begin with an architecture's name. Where a key lists a value for
 * each layer, the current layer's is read. */
#pragma once

#include "engine/model/architecture.h"

struct shape_reader {
    const struct metadata *metadata;
    const struct architecture *architecture;
    struct error *error;
    struct metadata_key key; /* the latest */
    size_t layer;
};

const char *shape_key(struct shape_reader *reader, const char *name);

/* Accepts zero. Leaves `count` unchanged if the key is absent. */
bool shape_get_count(struct shape_reader *reader, const char *name, size_t *count);

/* From 1 to `limit`. A fallback of zero makes the key required. */
bool shape_get_size(struct shape_reader *reader, const char *name, size_t fallback, size_t limit,
                    size_t *size);

/* From 0, which an absent key also gives, to `limit`. */
bool shape_get_optional_size(struct shape_reader *reader, const char *name, size_t limit,
                             size_t *size);

/* With a fallback of zero, zero is also accepted, and means none. */
bool shape_get_positive(struct shape_reader *reader, const char *name, float fallback,
                        float *value);

bool shape_get_flag(struct shape_reader *reader, const char *name, bool fallback, bool *flag);

/* From a list with a flag for each layer. Leaves `flag` unchanged if the key is absent. */
bool shape_get_layer_flag(struct shape_reader *reader, const char *name, bool *flag);
