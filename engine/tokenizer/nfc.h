/* Unicode's composed normal form, in linear time. */
#pragma once

#include "engine/base/buffer.h"

/* utf8proc orders a run of combining marks in quadratic time, so a longer run than this is
 * normalized in pieces. No language comes near it: Unicode's stream-safe format allows 30. */
enum {
    NFC_MARKS_MAX = 128
};

/* `text` must be valid UTF-8. */
void nfc_append(struct buffer *out, struct span text);
