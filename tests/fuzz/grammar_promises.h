/* What holds for any grammar that a model may write under, and for any text that it is given. */
#pragma once

#include "engine/base/text.h"
#include "engine/grammar/continuation.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/mask_walk.h"

enum { FUZZ_TEXT_MAX = 300, FUZZ_WALK_TOKENS_MAX = 40 };

/* The input is a source and, after a NUL, a text. */
static inline struct span split_input(const uint8_t *data, size_t size, struct span *text)
{
    struct span source = {(const char *)data, strnlen((const char *)data, size)};
    size_t used = size_min(source.size + 1, size);
    *text = (struct span){source.data + used, size_min(size - used, FUZZ_TEXT_MAX)};
    return source;
}

static inline bool validates(const struct grammar *grammar, struct span text)
{
    struct matcher *matcher = matcher_create(grammar, IGNORED_ERROR);
    bool is_valid = matcher_push_text(matcher, text) == text.size && matcher_is_complete(matcher);
    is_valid |= !matcher_check(matcher, IGNORED_ERROR);
    matcher_destroy(matcher);
    return is_valid;
}

/* Takes what it can of the text, drafts, and walks on. True if that completes it, in `reply`. */
static inline bool finish_text(const struct grammar *grammar, struct span text,
                               struct buffer *reply)
{
    struct matcher *matcher = matcher_create(grammar, IGNORED_ERROR);
    for (size_t i = 0; i < text.size; i++)
        matcher_push(matcher, (unsigned char)text.data[i]);
    char bytes[20];
    struct span draft = {bytes, continuation_likely(matcher, bytes, sizeof bytes)};
    require(matcher_push_text(matcher, draft) == draft.size ||
            !matcher_check(matcher, IGNORED_ERROR));

    struct mask_walker *walker = mask_walker_small();
    walker->noise.state = text.size;
    walker->check_every = 16;
    enum walk_ending ending = mask_walk(walker, matcher, FUZZ_WALK_TOKENS_MAX);
    require(ending != WALK_DEAD_END && ending != WALK_WRONG_MASK);
    struct span written = matcher_text(matcher);
    text_append_printable(reply, written);
    require(ending != WALK_COMPLETE ||
            (reply->size == written.size &&
             memcmp(buffer_text(reply), written.data, written.size) == 0));
    matcher_destroy(matcher);
    return ending == WALK_COMPLETE;
}
