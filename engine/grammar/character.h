/* Characters as a reply spells them, read one byte at a time: UTF-8, and JSON's escapes. */
#pragma once

#include <stdint.h>

#include "engine/base/common.h"

enum {
    SURROGATE_FIRST = 0xD800,
    LOW_SURROGATE_FIRST = 0xDC00,
    SURROGATE_LAST = 0xDFFF,
    CHARACTER_LAST = 0x10FFFF,
};

struct character_range {
    uint32_t first, last;
};

/* Empty if its first is past its last. */
static inline struct character_range character_overlap(struct character_range a,
                                                       struct character_range b)
{
    return (struct character_range){a.first > b.first ? a.first : b.first,
                                    a.last < b.last ? a.last : b.last};
}

/* The plain characters stand for themselves in a JSON string, and a regular expression's dot
 * matches them: all but controls, line separators, the double quote and the backslash. */
enum { PLAIN_RANGE_COUNT = 6 };
extern const struct character_range plain_ranges[PLAIN_RANGE_COUNT];

/* How many plain characters the text is, of which the last may be cut short. Zero if it holds
 * anything else. */
size_t plain_length(struct span text);

/* The character after `offset` in valid UTF-8; `offset` moves past it. */
uint32_t character_next(struct span text, size_t *offset);

static inline uint32_t character_of_surrogates(uint32_t high, uint32_t low)
{
    return 0x10000 + ((high - SURROGATE_FIRST) << 10) + (low - LOW_SURROGATE_FIRST);
}

/* Negative if the character is not a hexadecimal digit. */
int hex_digit_value(uint32_t character);

enum character_spelling {
    SPELLING_UTF8,      /* no escapes */
    SPELLING_JSON,      /* whatever JSON allows, but for lone surrogates */
    SPELLING_PRINTABLE, /* the same, with DEL and the C1 controls escaped: safe to print */
    SPELLING_CANONICAL, /* the same, with only the escapes that are needed, each in one way */
};

/* Zeroed, it is between characters. */
struct character_reader {
    uint32_t value;
    uint16_t form;
    uint16_t left; /* bytes, or hexadecimal digits */
};

enum character_progress { CHARACTER_REFUSED, CHARACTER_PARTIAL, CHARACTER_WHOLE };

/* A JSON string's closing quote is refused, so the caller must look for it first. */
enum character_progress character_read(struct character_reader *reader,
                                       enum character_spelling spelling, unsigned char byte,
                                       uint32_t *character);

static inline bool character_is_partial(const struct character_reader *reader)
{
    return reader->form != 0;
}

/* Whether the partial character can still become one in this range. An escape that need not be
 * canonical is taken to become anything. */
bool character_may_be(const struct character_reader *reader, enum character_spelling spelling,
                      struct character_range range);
