/* Finds the special tokens in a text, which are cut out before the rest is tokenized. */
#pragma once

#include "engine/tokenizer/vocabulary.h"

struct specials {
    const struct token **sorted; /* by spelling, so that a common prefix is a range */
    size_t count;
};

/* The vocabulary must outlive the index. */
bool specials_index(struct specials *specials, const struct vocabulary *vocabulary,
                    struct error *error);
void specials_free(struct specials *specials);

/* The longest special token that `text` starts with, or null. A control token must lie within the
 * first `trusted_size` bytes. */
const struct token *specials_match(const struct specials *specials, struct span text,
                                   size_t trusted_size);
