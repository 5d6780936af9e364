#include "engine/base/utf8_stream.h"

/* The size of the character that starts with this byte; 0 for NUL or an invalid lead byte. */
static size_t character_size(unsigned char lead)
{
    if (lead < 0x80)
        return lead != 0;
    if (lead < 0xC2 || lead > 0xF4)
        return 0;
    return lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
}

/* Whether `byte` can continue the pending character. After the lead bytes E0, ED, F0 and F4 its
 * range is narrower, which rules out overlong forms, surrogates and values above U+10FFFF. */
static bool continues(const struct utf8_stream *stream, unsigned char byte)
{
    unsigned char lead = stream->count == 1 ? stream->pending[0] : 0;
    unsigned char lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    unsigned char highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    return byte >= lowest && byte <= highest;
}

size_t utf8_stream_push(struct utf8_stream *stream, unsigned char byte, char *out)
{
    size_t written = continues(stream, byte) ? 0 : utf8_stream_finish(stream, out);
    stream->pending[stream->count++] = byte;
    size_t size = character_size(stream->pending[0]);
    if (size == 0)
        return written + utf8_stream_finish(stream, out + written);
    if (stream->count < size)
        return written;
    memcpy(out + written, stream->pending, size);
    stream->count = 0;
    return written + size;
}

size_t utf8_stream_finish(struct utf8_stream *stream, char *out)
{
    static const char replacement[] = {'\xEF', '\xBF', '\xBD'};
    if (stream->count == 0)
        return 0;
    stream->count = 0;
    memcpy(out, replacement, sizeof replacement);
    return sizeof replacement;
}

struct buffer utf8_repair(struct span text)
{
    struct buffer valid = {0};
    struct utf8_stream stream = {0};
    char bytes[UTF8_STREAM_OUTPUT_MAX];
    for (size_t i = 0; i < text.size; i++)
        buffer_append(&valid, bytes, utf8_stream_push(&stream, (unsigned char)text.data[i], bytes));
    buffer_append(&valid, bytes, utf8_stream_finish(&stream, bytes));
    return valid;
}
