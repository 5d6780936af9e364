/* Parses regular expressions in the syntax of ECMA-262, over code points and with no flags. */
#pragma once

#include "engine/grammar/charset.h"

#define REGEX_UNBOUNDED UINT32_MAX

enum regex_kind {
    REGEX_CHARACTER,
    REGEX_SEQUENCE,
    REGEX_CHOICE,
    REGEX_REPEAT,
    REGEX_START,
    REGEX_END,
    REGEX_LOOKAHEAD,
    REGEX_NEGATIVE_LOOKAHEAD,
};

struct regex {
    enum regex_kind kind;
    struct charset characters;
    struct regex *parts; /* a repeat and a lookahead have one */
    size_t part_count;
    uint32_t min, max; /* of a repeat */
};

/* Without alternatives, the result is a sequence. */
struct regex regex_parse(struct compilation *compilation, struct span source);
