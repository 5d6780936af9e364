#include "engine/model/shape_reader.h"

#include <math.h>
#include <stdlib.h>

const char *shape_key(struct shape_reader *reader, const char *name)
{
    reader->key = architecture_key(reader->architecture, name);
    return reader->key.text;
}

static bool read_layer_item(const struct shape_reader *reader, const char *key, size_t *count)
{
    int32_t *items;
    size_t listed;
    if (!metadata_get_i32s(reader->metadata, key, &items, &listed, reader->error))
        return false;
    bool ok = reader->layer < listed && items[reader->layer] >= 0;
    *count = ok ? (size_t)items[reader->layer] : 0;
    free(items);
    return ok || FAIL(reader->error, "%s should hold a size for each layer", key);
}

bool shape_get_count(struct shape_reader *reader, const char *name, size_t *count)
{
    const char *key = shape_key(reader, name);
    const struct metadata_entry *entry = metadata_find(reader->metadata, key);
    if (entry && entry->is_array)
        return read_layer_item(reader, key, count);
    uint32_t value = (uint32_t)*count;
    bool ok = metadata_get_u32(reader->metadata, key, &value, reader->error);
    *count = value;
    return ok;
}

bool shape_get_size(struct shape_reader *reader, const char *name, size_t fallback, size_t limit,
                    size_t *size)
{
    const char *key = shape_key(reader, name);
    if (fallback == 0 && !metadata_has(reader->metadata, key))
        return FAIL(reader->error, "the setting %s is missing", key);
    *size = fallback;
    return shape_get_count(reader, name, size) &&
           ((*size > 0 && *size <= limit) ||
            FAIL(reader->error, "%s is %zu, outside 1 to %zu", key, *size, limit));
}

bool shape_get_optional_size(struct shape_reader *reader, const char *name, size_t limit,
                             size_t *size)
{
    *size = 0;
    return shape_get_count(reader, name, size) &&
           (*size <= limit ||
            FAIL(reader->error, "%s is %zu, outside 0 to %zu", reader->key.text, *size, limit));
}

bool shape_get_positive(struct shape_reader *reader, const char *name, float fallback, float *value)
{
    const char *key = shape_key(reader, name);
    *value = fallback;
    if (!metadata_get_float(reader->metadata, key, value, reader->error))
        return false;
    return (isfinite(*value) && *value > 0) || *value == fallback ||
           FAIL(reader->error, "%s is %g, not a positive number", key, *value);
}

bool shape_get_flag(struct shape_reader *reader, const char *name, bool fallback, bool *flag)
{
    *flag = fallback;
    return metadata_get_bool(reader->metadata, shape_key(reader, name), flag, reader->error);
}

bool shape_get_layer_flag(struct shape_reader *reader, const char *name, bool *flag)
{
    const struct metadata_entry *list = metadata_find(reader->metadata, shape_key(reader, name));
    if (!list)
        return true;
    if (!list->is_array || list->type != VALUE_BOOL || reader->layer >= list->count)
        return FAIL(reader->error, "%s should hold a flag for each layer", list->key);
    *flag = list->items.data[reader->layer] != 0;
    return true;
}
