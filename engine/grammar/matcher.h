/* Follows one text through a grammar, a byte at a time. Unless the grammar is for validating, a
 * byte is taken only if the text can still be finished. One thread at a time may use a matcher. */
#pragma once

#include "engine/grammar/grammar.h"

struct matcher;

/* The grammar must outlive the matcher. */
struct matcher *matcher_create(const struct grammar *grammar, struct error *error);
void matcher_destroy(struct matcher *matcher);

/* Lowers GRAMMAR_BRANCHES_MAX, and so the time that a mask may take, unless `most` is zero. */
void matcher_limit_branches(struct matcher *matcher, size_t most);

/* False if the byte is refused, which changes nothing. */
bool matcher_push(struct matcher *matcher, unsigned char byte);

/* Pushes bytes until one is refused, and returns how many were taken. */
size_t matcher_push_text(struct matcher *matcher, struct span text);

/* The bytes taken so far; valid until the matcher is next used. matcher_undo takes their size. */
struct span matcher_text(const struct matcher *matcher);

/* Goes back to the first `size` bytes, in constant time. */
void matcher_undo(struct matcher *matcher, size_t size);

/* Whether the text may end here. More may also be allowed, as after a digit of a bare number. */
bool matcher_is_complete(const struct matcher *matcher);

/* Facts about the next bytes that let a mask allow or refuse whole slices of the vocabulary without
 * trying their tokens. Zeroed, it promises nothing. */
struct string_hints {
    size_t plain_run; /* this many plain characters (character.h) can follow, whichever they are */
    bool takes_apostrophe; /* the run may include apostrophes */
    bool refuses_controls; /* no byte below 32 can come before the next double quote */
};

struct string_hints matcher_hints(const struct matcher *matcher);

/* False if memory ran out or the text had too many readings. Every byte is refused from then on,
 * so ask this before blaming a refusal on the text. */
bool matcher_check(const struct matcher *matcher, struct error *error);
