/* Assertions on grammars. In schemas and in texts, an apostrophe stands for a double quote. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/grammar/matcher.h"

/* A grammar, with a matcher at its start. */
struct matching {
    struct grammar *grammar;
    struct matcher *matcher;
    const char *source;
};

/* These fail the test if it does not compile. */
struct matching matching_schema(const char *schema, enum grammar_mode mode);
struct matching matching_regex(const char *pattern, enum grammar_mode mode);
void matching_free(struct matching *matching);

#define SCOPED_MATCHING SCOPED(matching_free) struct matching

struct buffer with_double_quotes(const char *text);

/* Makes this the matcher's whole text. */
void matching_reset(struct matching *matching, const char *text);

/* Texts are separated by " | ". The valid ones are complete, and the others are not. */
void assert_verdicts(struct matching *matching, const char *valid, const char *invalid);

/* Each text is taken up to its last byte, which is refused. */
void assert_stops(struct matching *matching, const char *texts);

/* Walks under masks that are checked, and meets no dead end. */
void assert_walks(struct matching *matching);

/* Compiling fails, with an error that holds `message`. */
void assert_schema_refused(const char *schema, const char *message);
