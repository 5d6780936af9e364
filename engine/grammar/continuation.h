/* What will follow a matcher's text, for drafts. Each function writes up to `capacity` bytes that
 * the matcher would take, returns how many, and leaves the matcher's text as it was. Both stop
 * where the text may end. */
#pragma once

#include "engine/grammar/matcher.h"

/* The bytes that are the only ones allowed. */
size_t continuation_forced(struct matcher *matcher, char *bytes, size_t capacity);

/* A guess that goes further: across gaps, in the style that the JSON has had so far, and through
 * the next required key. */
size_t continuation_likely(struct matcher *matcher, char *bytes, size_t capacity);
