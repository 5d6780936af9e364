/* Small text helpers: escaping for a terminal, UTF-8 validation, and sizes in readable units. */
#pragma once

#include <stdint.h>

#include "engine/base/buffer.h"

/* Appends `text` with no control sequences. Newlines and tabs are kept, and carriage returns
 * dropped. Other C0 controls become their pictures (ESC is U+241B); C1 controls and bytes that are
 * not UTF-8 become U+FFFD. */
void text_append_printable(struct buffer *out, struct span text);

/* The length of the longest prefix that is valid UTF-8. */
size_t text_valid_length(struct span text);

/* Turns each byte that is not part of valid UTF-8 into U+FFFD, and returns how many there were. */
size_t text_replace_invalid(struct buffer *text);

struct size_text {
    char text[16];
};

/* "724 MB", "4.9 GB": decimal units, as the model hub shows them. */
struct size_text text_of_size(uint64_t bytes);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* What follows the prefix, or null if the text does not begin with it. */
const char *text_after(const char *text, const char *prefix);
