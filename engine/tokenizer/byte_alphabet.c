#include "engine/tokenizer/byte_alphabet.h"

#include <utf8proc.h>

/* The remapped bytes: up to the space, from DEL to the no-break space, and the soft hyphen. */
enum {
    DELETE = 0x7F,
    NO_BREAK_SPACE = 0xA0,
    SOFT_HYPHEN = 0xAD,
    MOVED_NUL = 0x100,
    MOVED_DELETE = MOVED_NUL + ' ' + 1,
    MOVED_SOFT_HYPHEN = MOVED_DELETE + (NO_BREAK_SPACE - DELETE) + 1,
};

static int character_of(int byte)
{
    if (byte <= ' ')
        return MOVED_NUL + byte;
    if (byte >= DELETE && byte <= NO_BREAK_SPACE)
        return MOVED_DELETE + (byte - DELETE);
    return byte == SOFT_HYPHEN ? MOVED_SOFT_HYPHEN : byte;
}

/* Negative for a character outside the alphabet. */
static int byte_of(int character)
{
    if (character < MOVED_NUL)
        return character_of(character) == character ? character : -1;
    if (character < MOVED_DELETE)
        return character - MOVED_NUL;
    if (character < MOVED_SOFT_HYPHEN)
        return DELETE + (character - MOVED_DELETE);
    return character == MOVED_SOFT_HYPHEN ? SOFT_HYPHEN : -1;
}

void byte_alphabet_spell(struct buffer *out, struct span bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        utf8proc_uint8_t encoded[4];
        int character = character_of((unsigned char)bytes.data[i]);
        buffer_append(out, encoded, (size_t)utf8proc_encode_char(character, encoded));
    }
}

size_t byte_alphabet_read(struct span spelling, char *out)
{
    size_t size = 0;
    for (size_t offset = 0; offset < spelling.size;) {
        utf8proc_int32_t character;
        utf8proc_ssize_t length =
            utf8proc_iterate((const utf8proc_uint8_t *)spelling.data + offset,
                             (utf8proc_ssize_t)(spelling.size - offset), &character);
        int byte = length > 0 ? byte_of(character) : -1;
        if (byte < 0) {
            memcpy(out, spelling.data, spelling.size);
            return spelling.size;
        }
        out[size++] = (char)byte;
        offset += (size_t)length;
    }
    return size;
}
