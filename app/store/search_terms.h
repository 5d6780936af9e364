/* Text as search compares it: a list of terms, each after a space, without case, accents or
 * compatibility forms. A term is a word of Latin, Greek, Cyrillic or Armenian letters and digits,
 * or one character of any other kind. Words are therefore found by their start, and punctuation
 * and the other scripts, many of which join words without spaces, are found anywhere.
 *
 * The store's index holds these terms, so a change to them needs a migration that rebuilds it. */
#pragma once

#include "engine/base/buffer.h"

/* The only ASCII in a term is letters and digits, so FTS5's ascii tokenizer leaves it whole. */
void search_terms_append(struct buffer *terms, struct span text);

/* Appends the terms of each word of the query, and a newline after each word. Quotes, brackets and
 * sentence punctuation around a word are left out. */
void search_terms_of_query(struct buffer *words, struct span query);

/* Whether `terms` holds each of `words`: at the start of a term, or else `anywhere`. */
bool search_terms_hold(const char *terms, const char *words, bool anywhere);

/* The offset in `text` of the first of `words`; zero if it is not there. */
size_t search_terms_locate(struct span text, const char *words);
