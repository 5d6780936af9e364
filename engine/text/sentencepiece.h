/* How SentencePiece spells text: a space is "▁", a byte that has no better token is "<0xC3>", and
 * most models see a space before a text, so that its first word looks like any other. */
#pragma once

#include "engine/text/vocabulary.h"

#define SPACE_MARK "\xE2\x96\x81"

/* Where a space goes, among the stretches of text that special tokens separate. */
enum space_prefix {
    PREFIX_NONE,
    PREFIX_EVERY,
    PREFIX_EVERY_UNSPACED, /* not before a space */
    PREFIX_FIRST_UNSPACED, /* the same, and only at the start of the text */
};

bool sentencepiece_load_prefix(const struct metadata *metadata, enum space_prefix *prefix,
                               struct error *error);

/* Appends the spelling of a stretch of text that is not empty. */
void sentencepiece_spell(struct buffer *out, struct span text, enum space_prefix prefix,
                         bool is_first);

/* Writes the bytes that a token stands for, which are never more than its spelling's, and returns
 * their number. */
size_t sentencepiece_read(const struct token *token, char *out);

/* The token of a single byte; failing that <unk>, or TOKEN_NONE. */
int32_t sentencepiece_byte_id(const struct vocabulary *vocabulary, unsigned char byte);
