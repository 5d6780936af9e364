/* Translates a call's arguments from a model's notation to JSON, a byte at a time. The JSON goes to
 * a matcher, so the same code parses the arguments and holds them to their schema. */
#pragma once

#include <stdint.h>

#include "engine/grammar/matcher.h"

#define GEMMA_QUOTE "<|\"|>"

enum call_notation {
    NOTATION_JSON,
    NOTATION_XML,    /* \n<parameter=k>\ntext\n</parameter>\n</function> */
    NOTATION_GEMMA,  /* {k:<|"|>text<|"|>,n:1} */
    NOTATION_PYTHON, /* (k='text', on=True) */
};

enum translator_mode {
    TRANSLATOR_STRUCTURE, /* outside keys and strings */
    TRANSLATOR_KEY,       /* one without quotes */
    TRANSLATOR_QUOTED,    /* a string with escapes */
    TRANSLATOR_RAW,       /* a string without */
    TRANSLATOR_TAG,       /* after the "<" of XML's next tag */
    TRANSLATOR_WORD,      /* an XML value whose type is still open */
};

/* Set the first two fields and zero the rest. Copying it saves the state. */
struct translator {
    enum call_notation notation;
    struct matcher *json;

    size_t size; /* of the matcher's text */
    enum translator_mode mode;
    const char *expected; /* the only bytes that can come next; may be null */
    uint64_t objects;     /* a bit for each open container; the innermost is lowest */
    uint8_t depth;
    bool wants_key, after_backslash;
    char quote;
    uint8_t held_start, held_end; /* the part of a raw string's terminator that has come */
    char word[48];                /* terminated */
};

/* Accepts a byte only if the arguments can still be completed. After a refusal, restore a copy. */
bool translator_push(struct translator *translator, unsigned char byte);

bool translator_is_complete(const struct translator *translator);
struct string_hints translator_hints(const struct translator *translator);
