#include "engine/text/sentencepiece.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MARK_SIZE = sizeof SPACE_MARK - 1,
    BYTE_SPELLING_SIZE = sizeof "<0xFF>" - 1,
};

bool sentencepiece_load_prefix(const struct metadata *metadata, enum space_prefix *prefix,
                               struct error *error)
{
    bool adds_space = true;
    struct span scheme = {0};
    if (!metadata_get_bool(metadata, SPACE_PREFIX_KEY, &adds_space, error) ||
        !metadata_get_text(metadata, PREFIX_SCHEME_KEY, &scheme, error))
        return false;
    if (!adds_space)
        *prefix = PREFIX_NONE;
    else if (scheme.size == 0)
        *prefix = PREFIX_EVERY;
    else if (span_equals(scheme, "always"))
        *prefix = PREFIX_EVERY_UNSPACED;
    else if (span_equals(scheme, "first"))
        *prefix = PREFIX_FIRST_UNSPACED;
    else
        return FAIL(error, PREFIX_SCHEME_KEY " is '%.*s', which is not supported",
                    SPAN_ARGUMENTS(scheme));
    return true;
}

static bool has_mark_at(struct span text, size_t offset)
{
    return text.size - offset >= MARK_SIZE &&
           memcmp(text.data + offset, SPACE_MARK, MARK_SIZE) == 0;
}

void sentencepiece_spell(struct buffer *out, struct span text, enum space_prefix prefix,
                         bool is_first)
{
    bool if_unspaced =
        prefix == PREFIX_EVERY_UNSPACED || (prefix == PREFIX_FIRST_UNSPACED && is_first);
    if (prefix == PREFIX_EVERY || (if_unspaced && text.data[0] != ' ' && !has_mark_at(text, 0)))
        buffer_append(out, SPACE_MARK, MARK_SIZE);
    size_t done = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] != ' ')
            continue;
        buffer_append(out, text.data + done, i - done);
        buffer_append(out, SPACE_MARK, MARK_SIZE);
        done = i + 1;
    }
    buffer_append(out, text.data + done, text.size - done);
}

size_t sentencepiece_read(const struct token *token, char *out)
{
    struct span spelling = token->spelling;
    if (token->kind == TOKEN_BYTE && spelling.size == BYTE_SPELLING_SIZE) {
        *out = (char)strtoul((char[]){spelling.data[3], spelling.data[4], '\0'}, NULL, 16);
        return 1;
    }
    size_t size = 0;
    for (size_t offset = 0; offset < spelling.size;) {
        bool is_space = has_mark_at(spelling, offset);
        out[size++] = (char)(is_space ? ' ' : spelling.data[offset]);
        offset += is_space ? MARK_SIZE : 1;
    }
    return size;
}

int32_t sentencepiece_byte_id(const struct vocabulary *vocabulary, unsigned char byte)
{
    char spelling[BYTE_SPELLING_SIZE + 1];
    snprintf(spelling, sizeof spelling, "<0x%02X>", byte);
    int32_t id = vocabulary_find(vocabulary, span_of(spelling));
    return id != TOKEN_NONE ? id : vocabulary_find(vocabulary, span_of("<unk>"));
}
