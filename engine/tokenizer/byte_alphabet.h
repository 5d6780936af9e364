/* GPT-2's way of spelling any bytes in visible characters: most bytes stand for the code point of
 * the same number, and the other 68 take U+0100 upward. A space is "Ġ". */
#pragma once

#include "engine/base/buffer.h"

/* Appends the spelling of `bytes`. */
void byte_alphabet_spell(struct buffer *out, struct span bytes);

/* Writes the bytes that `spelling` stands for, which are never more than its own, and returns their
 * number. A spelling with a character from outside the alphabet stands for itself. */
size_t byte_alphabet_read(struct span spelling, char *out);
