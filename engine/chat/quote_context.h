/* Follows a reply's Markdown code and quotation marks, to tell a marker that the model uses from
 * one that it only mentions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Zeroed, it is at the start of a text. */
struct quote_context {
    char recent[4]; /* the last bytes; the newest is last */
    size_t run;     /* how often the newest is repeated */
    char fence;     /* the byte that opened a code span or block; zero outside one */
    size_t fence_size;
};

void quote_context_add(struct quote_context *before, char byte);

/* Zero at the start of a text. */
static inline char quote_context_last(const struct quote_context *before)
{
    return before->recent[sizeof before->recent - 1];
}

/* Whether the text ends with an opening quotation mark or backtick. */
bool quote_context_just_opened(const struct quote_context *before);

/* Whether it ends with one of those, or inside code. */
bool quote_context_is_quoting(const struct quote_context *before);

/* Whether a closing marker that comes here, has no opening one, and is followed by `next`, is in
 * code, in quotes, or a word of a sentence. */
bool quote_context_mentions_marker(struct quote_context *before, char next);
