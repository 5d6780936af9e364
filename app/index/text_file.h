/* Reads files that may or may not be text, and never waits for a FIFO or a device. */
#pragma once

#include "engine/base/buffer.h"

enum text_kind {
    TEXT_VALID,
    TEXT_REPAIRED, /* a few bytes were not UTF-8, and became U+FFFD */
    TEXT_BINARY,
    TEXT_UNREADABLE,
};

/* Fills an empty buffer with UTF-8 whose lines end in LF, without a byte order mark or a final
 * newline. UTF-16 needs its mark. Sets the error unless the text is valid. The buffer stays empty
 * for the last two kinds. */
enum text_kind text_file_read(const char *path, struct buffer *text, struct error *error);

/* Judges by the start of the file alone. */
bool text_file_is_binary(const char *path);
