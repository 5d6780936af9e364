#include "engine/tokenizer/nfc.h"

#include <stdlib.h>
#include <utf8proc.h>

static bool is_mark(utf8proc_int32_t character)
{
    return utf8proc_category_string(character)[0] == 'M';
}

static size_t piece_size(const utf8proc_uint8_t *bytes, size_t size)
{
    size_t offset = 0;
    for (size_t marks = 0; offset < size && marks < NFC_MARKS_MAX;) {
        utf8proc_int32_t character;
        offset +=
            (size_t)utf8proc_iterate(bytes + offset, (utf8proc_ssize_t)(size - offset), &character);
        marks = is_mark(character) ? marks + 1 : 0;
    }
    return offset;
}

void nfc_append(struct buffer *out, struct span text)
{
    for (size_t offset = 0; offset < text.size && !out->failed;) {
        const utf8proc_uint8_t *piece = (const utf8proc_uint8_t *)text.data + offset;
        size_t size = piece_size(piece, text.size - offset);
        utf8proc_uint8_t *normal = NULL;
        utf8proc_ssize_t normal_size = utf8proc_map(piece, (utf8proc_ssize_t)size, &normal,
                                                    UTF8PROC_STABLE | UTF8PROC_COMPOSE);
        if (normal_size < 0)
            out->failed = true;
        else
            buffer_append(out, normal, (size_t)normal_size);
        free(normal);
        offset += size;
    }
}
