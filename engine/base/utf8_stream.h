/* Turns tokens' bytes, which may end inside a character, into valid UTF-8. Bytes that can never be
 * part of a character, and NULs, become U+FFFD. A stream allocates nothing. */
#pragma once

#include "engine/base/buffer.h"

enum {
    UTF8_STREAM_OUTPUT_MAX = 8 /* the most that one call writes */
};

/* A zeroed stream is at a character boundary. */
struct utf8_stream {
    unsigned char pending[4];
    size_t count;
};

/* Takes one byte. Writes the whole characters that it completes, and returns their size. */
size_t utf8_stream_push(struct utf8_stream *stream, unsigned char byte, char *out);

/* Ends the text: an unfinished character becomes U+FFFD. Returns the size written. */
size_t utf8_stream_finish(struct utf8_stream *stream, char *out);

/* Repairs a whole text, into a buffer that the caller frees. */
struct buffer utf8_repair(struct span text);
