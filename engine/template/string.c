#include "engine/template/string.h"

#include <utf8proc.h>

enum {
    REPLACEMENT = 0xFFFD,
    BYTES_PER_STEP = 8, /* in a search or a comparison */
};

/* Bytes below `used` belong to strings; the one that ends at `used` may take more. */
struct string_store {
    char *data;
    bool *trusted;
    size_t used, capacity;
};

struct string string_empty(void)
{
    static const bool no_flags[1];
    return (struct string){.data = "", .trusted = no_flags};
}

struct string string_copy(struct sandbox *sandbox, struct span text, bool trusted)
{
    struct string string = string_empty();
    string_append_bytes(sandbox, &string, text, trusted);
    return string;
}

struct string string_part(struct string string, size_t begin, size_t end)
{
    return (struct string){string.data + begin, string.trusted + begin, end - begin, string.store};
}

static bool can_grow(const struct string *string, size_t size)
{
    const struct string_store *store = string->store;
    return store && string->data + string->size == store->data + store->used &&
           size <= store->capacity - store->used;
}

static void move_to_new_store(struct sandbox *sandbox, struct string *string, size_t capacity)
{
    struct string_store *store = sandbox_allocate(sandbox, 1, sizeof *store);
    store->data = memcpy(sandbox_allocate(sandbox, capacity, 1), string->data, string->size);
    store->trusted = memcpy(sandbox_allocate(sandbox, capacity, 1), string->trusted, string->size);
    store->used = string->size;
    store->capacity = capacity;
    *string = (struct string){store->data, store->trusted, string->size, store};
}

/* Adds at least one byte, and returns the new bytes' flags for the caller to fill. */
static bool *extend(struct sandbox *sandbox, struct string *string, struct span tail)
{
    if (!can_grow(string, tail.size))
        move_to_new_store(sandbox, string, 2 * string->size + tail.size + 16);
    struct string_store *store = string->store;
    memcpy(store->data + store->used, tail.data, tail.size);
    store->used += tail.size;
    string->size += tail.size;
    return store->trusted + store->used - tail.size;
}

void string_append(struct sandbox *sandbox, struct string *string, struct string tail)
{
    if (string->size == 0)
        *string = tail;
    else if (tail.size > 0)
        memcpy(extend(sandbox, string, string_span(tail)), tail.trusted, tail.size);
}

void string_append_bytes(struct sandbox *sandbox, struct string *string, struct span tail,
                         bool trusted)
{
    if (tail.size > 0)
        memset(extend(sandbox, string, tail), trusted, tail.size);
}

void string_append_character(struct sandbox *sandbox, struct string *string, int32_t character,
                             bool trusted)
{
    utf8proc_uint8_t bytes[4];
    size_t size = (size_t)utf8proc_encode_char(character, bytes);
    string_append_bytes(sandbox, string, (struct span){(const char *)bytes, size}, trusted);
}

int32_t string_next(struct sandbox *sandbox, struct string string, size_t *offset)
{
    sandbox_spend(sandbox, 1);
    utf8proc_int32_t character;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)string.data + *offset,
                                             (utf8proc_ssize_t)(string.size - *offset), &character);
    *offset += size > 0 ? (size_t)size : 1;
    return size > 0 ? character : REPLACEMENT;
}

size_t string_length(struct sandbox *sandbox, struct string string)
{
    size_t length = 0;
    for (size_t offset = 0; offset < string.size; length++)
        string_next(sandbox, string, &offset);
    return length;
}

size_t string_find(struct sandbox *sandbox, struct string string, struct string part, size_t offset)
{
    const char *found = memmem(string.data + offset, string.size - offset, part.data, part.size);
    size_t end = found ? (size_t)(found - string.data) : string.size;
    sandbox_spend(sandbox, 1 + (end - offset + part.size) / BYTES_PER_STEP);
    return found ? end : STRING_NOT_FOUND;
}

int string_compare(struct sandbox *sandbox, struct string left, struct string right)
{
    size_t common = size_min(left.size, right.size);
    sandbox_spend(sandbox, 1 + common / BYTES_PER_STEP);
    int order = memcmp(left.data, right.data, common);
    return order != 0 ? order : (left.size > right.size) - (left.size < right.size);
}

bool character_is_space(int32_t character)
{
    const utf8proc_property_t *property = utf8proc_get_property(character);
    return property->category == UTF8PROC_CATEGORY_ZS ||
           property->bidi_class == UTF8PROC_BIDI_CLASS_WS ||
           property->bidi_class == UTF8PROC_BIDI_CLASS_B ||
           property->bidi_class == UTF8PROC_BIDI_CLASS_S;
}

struct string string_strip(struct sandbox *sandbox, struct string string, enum string_ends ends,
                           const struct string *characters)
{
    size_t kept_begin = string.size, kept_end = 0;
    for (size_t end = 0; end < string.size;) {
        size_t begin = end;
        int32_t character = string_next(sandbox, string, &end);
        if (characters ? string_find(sandbox, *characters, string_part(string, begin, end), 0) !=
                             STRING_NOT_FOUND
                       : character_is_space(character))
            continue;
        kept_begin = size_min(kept_begin, begin);
        kept_end = end;
    }
    if (kept_end == 0)
        return string_empty();
    return string_part(string, ends & STRING_START ? kept_begin : 0,
                       ends & STRING_END ? kept_end : string.size);
}
