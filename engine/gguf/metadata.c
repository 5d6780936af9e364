#include "engine/gguf/metadata.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "model files are read in place");

enum number_kind {
    KIND_OTHER,
    KIND_UNSIGNED,
    KIND_SIGNED,
    KIND_REAL,
};

static const struct {
    const char *name;
    size_t size;
    enum number_kind kind;
} types[VALUE_TYPE_COUNT] = {
    [VALUE_U8] = {"u8", 1, KIND_UNSIGNED},   [VALUE_I8] = {"i8", 1, KIND_SIGNED},
    [VALUE_U16] = {"u16", 2, KIND_UNSIGNED}, [VALUE_I16] = {"i16", 2, KIND_SIGNED},
    [VALUE_U32] = {"u32", 4, KIND_UNSIGNED}, [VALUE_I32] = {"i32", 4, KIND_SIGNED},
    [VALUE_U64] = {"u64", 8, KIND_UNSIGNED}, [VALUE_I64] = {"i64", 8, KIND_SIGNED},
    [VALUE_F32] = {"f32", 4, KIND_REAL},     [VALUE_F64] = {"f64", 8, KIND_REAL},
    [VALUE_BOOL] = {"bool", 1, KIND_OTHER},  [VALUE_TEXT] = {"string", 0, KIND_OTHER},
};

size_t value_type_size(enum value_type type)
{
    return types[type].size;
}

void value_append_text(struct buffer *out, struct span text)
{
    uint64_t size = text.size;
    buffer_append(out, &size, sizeof size);
    buffer_append(out, text.data, text.size);
}

void metadata_free(struct metadata *metadata)
{
    for (size_t i = 0; i < metadata->count; i++) {
        free(metadata->entries[i].key);
        buffer_free(&metadata->entries[i].items);
    }
    free(metadata->entries);
    *metadata = (struct metadata){0};
}

struct metadata_entry *metadata_find(const struct metadata *metadata, const char *key)
{
    for (size_t i = 0; i < metadata->count; i++)
        if (strcmp(metadata->entries[i].key, key) == 0)
            return &metadata->entries[i];
    return NULL;
}

bool metadata_has(const struct metadata *metadata, const char *key)
{
    return metadata_find(metadata, key) != NULL;
}

static bool is_integer(enum value_type type)
{
    return types[type].kind == KIND_UNSIGNED || types[type].kind == KIND_SIGNED;
}

/* An integer item, with its sign extended. */
static uint64_t bits_at(const struct metadata_entry *entry, size_t index)
{
    size_t size = types[entry->type].size;
    uint64_t bits = 0;
    memcpy(&bits, entry->items.data + index * size, size);
    uint64_t sign = types[entry->type].kind == KIND_SIGNED ? UINT64_C(1) << (8 * size - 1) : 0;
    return (bits ^ sign) - sign;
}

/* Any numeric item. A double is exact for every integer that a getter accepts. */
static double number_at(const struct metadata_entry *entry, size_t index)
{
    uint64_t bits = bits_at(entry, index);
    if (is_integer(entry->type))
        return types[entry->type].kind == KIND_SIGNED ? (double)(int64_t)bits : (double)bits;
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } real = {bits};
    return entry->type == VALUE_F32 ? real.narrow : real.wide;
}

static struct span text_at(const char *stored)
{
    uint64_t size;
    memcpy(&size, stored, sizeof size);
    return (struct span){stored + sizeof size, size};
}

void metadata_describe(const struct metadata_entry *entry, struct buffer *out)
{
    if (entry->is_array) {
        buffer_printf(out, "%s[%zu]", types[entry->type].name, entry->count);
    } else if (entry->type == VALUE_TEXT) {
        struct span text = text_at(entry->items.data);
        buffer_append(out, text.data, text.size);
    } else if (entry->type == VALUE_BOOL) {
        buffer_append_text(out, bits_at(entry, 0) ? "true" : "false");
    } else if (types[entry->type].kind == KIND_REAL) {
        buffer_printf(out, "%.7g", number_at(entry, 0));
    } else if (types[entry->type].kind == KIND_SIGNED) {
        buffer_printf(out, "%" PRId64, (int64_t)bits_at(entry, 0));
    } else {
        buffer_printf(out, "%" PRIu64, bits_at(entry, 0));
    }
}

static bool wrong_kind(const struct metadata_entry *entry, const char *wanted, struct error *error)
{
    return FAIL(error, "%s should be %s, but it is %s %s", entry->key, wanted,
                entry->is_array ? "an array of" : "of type", types[entry->type].name);
}

static bool number_within(const struct metadata_entry *entry, size_t index, double min, double max,
                          double *value, struct error *error)
{
    *value = number_at(entry, index);
    return (*value >= min && *value <= max) ||
           FAIL(error, "%s is out of range (%.15g)", entry->key, *value);
}

bool metadata_get_u32(const struct metadata *metadata, const char *key, uint32_t *value,
                      struct error *error)
{
    const struct metadata_entry *entry = metadata_find(metadata, key);
    if (!entry)
        return true;
    if (entry->is_array || !is_integer(entry->type))
        return wrong_kind(entry, "a whole number", error);
    double number;
    if (!number_within(entry, 0, 0, UINT32_MAX, &number, error))
        return false;
    *value = (uint32_t)number;
    return true;
}

bool metadata_get_float(const struct metadata *metadata, const char *key, float *value,
                        struct error *error)
{
    const struct metadata_entry *entry = metadata_find(metadata, key);
    if (!entry)
        return true;
    if (entry->is_array || types[entry->type].kind == KIND_OTHER)
        return wrong_kind(entry, "a number", error);
    double number;
    if (!number_within(entry, 0, -FLT_MAX, FLT_MAX, &number, error))
        return false;
    *value = (float)number;
    return true;
}

bool metadata_get_bool(const struct metadata *metadata, const char *key, bool *value,
                       struct error *error)
{
    const struct metadata_entry *entry = metadata_find(metadata, key);
    if (!entry)
        return true;
    if (entry->is_array || entry->type != VALUE_BOOL)
        return wrong_kind(entry, "true or false", error);
    *value = bits_at(entry, 0) != 0;
    return true;
}

bool metadata_get_text(const struct metadata *metadata, const char *key, struct span *value,
                       struct error *error)
{
    const struct metadata_entry *entry = metadata_find(metadata, key);
    if (!entry)
        return true;
    if (entry->is_array || entry->type != VALUE_TEXT)
        return wrong_kind(entry, "a string", error);
    *value = text_at(entry->items.data);
    return true;
}

bool metadata_text_is(const struct metadata *metadata, const char *key, const char *text)
{
    struct span value = span_of("");
    return metadata_get_text(metadata, key, &value, IGNORED_ERROR) && span_equals(value, text);
}

bool metadata_get_texts(const struct metadata *metadata, const char *key, struct span **items,
                        size_t *count, struct error *error)
{
    const struct metadata_entry *entry = metadata_find(metadata, key);
    *items = NULL;
    *count = 0;
    if (!entry)
        return true;
    if (!entry->is_array || entry->type != VALUE_TEXT)
        return wrong_kind(entry, "an array of strings", error);
    struct span *texts = calloc(size_max(entry->count, 1), sizeof *texts);
    if (!texts)
        return FAIL_MEMORY(error);
    const char *stored = entry->items.data;
    for (size_t i = 0; i < entry->count; i++) {
        texts[i] = text_at(stored);
        stored = texts[i].data + texts[i].size;
    }
    *items = texts;
    *count = entry->count;
    return true;
}

bool metadata_get_i32s(const struct metadata *metadata, const char *key, int32_t **items,
                       size_t *count, struct error *error)
{
    const struct metadata_entry *entry = metadata_find(metadata, key);
    *items = NULL;
    *count = 0;
    if (!entry)
        return true;
    if (!entry->is_array || !is_integer(entry->type))
        return wrong_kind(entry, "an array of whole numbers", error);
    int32_t *numbers = calloc(size_max(entry->count, 1), sizeof *numbers);
    if (!numbers)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < entry->count; i++) {
        double number;
        if (!number_within(entry, i, INT32_MIN, INT32_MAX, &number, error)) {
            free(numbers);
            return false;
        }
        numbers[i] = (int32_t)number;
    }
    *items = numbers;
    *count = entry->count;
    return true;
}

static struct metadata_entry *find_or_add(struct metadata *metadata, const char *key)
{
    struct metadata_entry *entry = metadata_find(metadata, key);
    if (entry)
        return entry;
    struct metadata_entry *entries =
        array_reserve(metadata->entries, &metadata->capacity, metadata->count + 1, sizeof *entries);
    if (!entries)
        return NULL;
    metadata->entries = entries;
    entries[metadata->count] = (struct metadata_entry){.key = strdup(key)};
    return entries[metadata->count].key ? &entries[metadata->count++] : NULL;
}

/* Takes ownership of `items`. */
static void set(struct metadata *metadata, const char *key, enum value_type type, bool is_array,
                size_t count, struct buffer items)
{
    struct metadata_entry *entry = items.failed ? NULL : find_or_add(metadata, key);
    if (!entry) {
        metadata->failed = true;
        buffer_free(&items);
        return;
    }
    buffer_free(&entry->items);
    *entry = (struct metadata_entry){entry->key, type, is_array, count, items};
}

void metadata_set_stored(struct metadata *metadata, const char *key, enum value_type type,
                         bool is_array, size_t count, struct span items)
{
    struct buffer copy = {0};
    buffer_append(&copy, items.data, items.size);
    set(metadata, key, type, is_array, count, copy);
}

static void set_single(struct metadata *metadata, const char *key, enum value_type type,
                       const void *value)
{
    metadata_set_stored(metadata, key, type, false, 1, (struct span){value, types[type].size});
}

void metadata_set_u32(struct metadata *metadata, const char *key, uint32_t value)
{
    set_single(metadata, key, VALUE_U32, &value);
}

void metadata_set_float(struct metadata *metadata, const char *key, float value)
{
    set_single(metadata, key, VALUE_F32, &value);
}

void metadata_set_bool(struct metadata *metadata, const char *key, bool value)
{
    set_single(metadata, key, VALUE_BOOL, &value);
}

void metadata_set_text(struct metadata *metadata, const char *key, struct span value)
{
    struct buffer stored = {0};
    value_append_text(&stored, value);
    set(metadata, key, VALUE_TEXT, false, 1, stored);
}

void metadata_set_texts(struct metadata *metadata, const char *key, const struct span *items,
                        size_t count)
{
    struct buffer stored = {0};
    for (size_t i = 0; i < count; i++)
        value_append_text(&stored, items[i]);
    set(metadata, key, VALUE_TEXT, true, count, stored);
}

void metadata_set_i32s(struct metadata *metadata, const char *key, const int32_t *items,
                       size_t count)
{
    struct span stored = {(const char *)items, count * sizeof *items};
    metadata_set_stored(metadata, key, VALUE_I32, true, count, stored);
}

void metadata_rename(struct metadata *metadata, const char *from, const char *to)
{
    struct metadata_entry *entry = metadata_find(metadata, from);
    if (!entry || metadata_has(metadata, to))
        return;
    char *key = strdup(to);
    if (!key) {
        metadata->failed = true;
        return;
    }
    free(entry->key);
    entry->key = key;
}

void metadata_truncate(struct metadata *metadata, const char *key, size_t count)
{
    struct metadata_entry *entry = metadata_find(metadata, key);
    if (!entry || !entry->is_array || entry->count <= count)
        return;
    size_t size = count * value_type_size(entry->type);
    for (size_t i = 0; entry->type == VALUE_TEXT && i < count; i++)
        size += sizeof(uint64_t) + text_at(entry->items.data + size).size;
    entry->count = count;
    buffer_truncate(&entry->items, size);
}
