/* A template's strings. Each byte has a flag that says whether it is trusted, that is, from the
 * template itself, and every operation preserves the flags. Strings are immutable, so substrings
 * share memory. */
#pragma once

#include <stdint.h>

#include "engine/template/sandbox.h"

#define STRING_NOT_FOUND SIZE_MAX

struct string {
    const char *data; /* never null; not terminated */
    const bool *trusted;
    size_t size;
    struct string_store *store; /* where the string may grow in place; or null */
};

enum string_ends {
    STRING_START = 1,
    STRING_END = 2,
    STRING_BOTH_ENDS = STRING_START | STRING_END,
};

struct string string_empty(void);
struct string string_copy(struct sandbox *sandbox, struct span text, bool trusted);
struct string string_part(struct string string, size_t begin, size_t end);

static inline struct span string_span(struct string string)
{
    return (struct span){string.data, string.size};
}

#define STRING_ARGUMENTS(string) SPAN_ARGUMENTS(string_span(string))

/* These make `*string` longer in amortized linear time; other copies of it stay as they were. */
void string_append(struct sandbox *sandbox, struct string *string, struct string tail);
void string_append_bytes(struct sandbox *sandbox, struct string *string, struct span tail,
                         bool trusted);
void string_append_character(struct sandbox *sandbox, struct string *string, int32_t character,
                             bool trusted);

/* Decodes the character at `*offset` and advances past it. Invalid UTF-8 reads as U+FFFD. */
int32_t string_next(struct sandbox *sandbox, struct string string, size_t *offset);

/* In characters. */
size_t string_length(struct sandbox *sandbox, struct string string);

/* The first offset of `part` from `offset` on, or STRING_NOT_FOUND. */
size_t string_find(struct sandbox *sandbox, struct string string, struct string part,
                   size_t offset);
int string_compare(struct sandbox *sandbox, struct string left, struct string right);

/* Drops `characters`, or white space if that is null. */
struct string string_strip(struct sandbox *sandbox, struct string string, enum string_ends ends,
                           const struct string *characters);

/* As Python's str.isspace. */
bool character_is_space(int32_t character);
