/* How SentencePiece spells text: a space is "▁", a byte that has no better token is "<0xC3>", and
 * most models see a space before a text, so that its first word looks like any other. */
#pragma once

#include "engine/tokenizer/pretokenizer.h"
#include "engine/tokenizer/vocabulary.h"

#define SPACE_MARK "\xE2\x96\x81"

/* Where a space goes, among the segments of text that special tokens separate. */
enum space_prefix {
    PREFIX_NONE,
    PREFIX_EVERY,
    PREFIX_EVERY_UNSPACED, /* not before a space */
    PREFIX_FIRST_UNSPACED, /* the same, and only at the start of the text */
};

/* A segment's position in its text. */
enum segment {
    SEGMENT_FIRST,
    SEGMENT_LATER,
    SEGMENT_CONTINUED, /* it goes on from earlier tokens, and never gets a space */
};

struct sentencepiece {
    enum space_prefix prefix;
    bool joins_space[256]; /* whether some token has a space after this byte */
};

/* Fills a zeroed `model`, with no prefix, and marks byte tokens that the file lists as normal. */
void sentencepiece_init(struct sentencepiece *model, struct vocabulary *vocabulary);

bool sentencepiece_load_prefix(struct sentencepiece *model, const struct metadata *metadata,
                               struct error *error);

/* Passes a non-empty segment to the sink, with its spaces marked. It is cut at the spaces that no
 * token spans, which changes no result and keeps the merging within the CPU's cache. */
bool sentencepiece_split(const struct sentencepiece *model, struct span text, enum segment segment,
                         struct word_sink sink, struct error *error);

/* Writes the bytes that a token stands for, which are never more than its spelling's, and returns
 * their number. */
size_t sentencepiece_read(const struct token *token, char *out);

/* The token of a single byte; failing that <unk>, or TOKEN_NONE. */
int32_t sentencepiece_byte_id(const struct vocabulary *vocabulary, unsigned char byte);
