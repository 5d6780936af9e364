/* The words that passages are found by. A change to them needs a new version of the index. */
#pragma once

#include "engine/base/buffer.h"

/* Appends each word and a space after it, in lower case and without accents. An identifier gives
 * its parts and then itself: readFile and read_file both give "read file readfile". A script that
 * has no spaces gives each character and each pair of neighbours. The only ASCII in a word is
 * letters and digits, so FTS5 reads none as syntax. `text` is valid UTF-8. */
void words_append(struct buffer *words, struct span text);
