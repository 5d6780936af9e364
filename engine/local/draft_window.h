/* The part of a text that a paired draft model reads: all of a short one, and of a long one the
 * first few tokens and the end. That bounds its prefill, its attention and its cache. Prompt lookup
 * still sees the whole text. */
#pragma once

#include "engine/model/sequence.h"

enum { DRAFT_WINDOW_CONTEXT = 4096 }; /* the most that its sequence may hold */

struct draft_window {
    size_t sinks;   /* the first tokens, kept as attention sinks */
    size_t skipped; /* after those */
};

/* The text's first `count` tokens are settled, and those from there to `end` are drafts. */
struct draft_text {
    const int32_t *tokens;
    size_t count, end;
};

/* Chooses the window in which the sequence reads the text. It keeps `last` while the sequence has
 * cached most of that and has room for the rest. If the window skips tokens, `windowed` gets the
 * ones that remain. */
struct draft_window draft_window_choose(const struct sequence *sequence, struct draft_window last,
                                        struct draft_text text,
                                        int32_t windowed[DRAFT_WINDOW_CONTEXT]);

/* A prefix of the text as a prefix of the window; zero if it ends among the skipped tokens. */
size_t draft_window_length(struct draft_window window, size_t length);
