/* Predicts the bytes that follow a matcher's text, as a draft for speculative decoding. */
#pragma once

#include "engine/grammar/matcher.h"

/* Writes up to `capacity` bytes that the matcher would take, and returns how many. These are the
 * bytes that the grammar forces and, in JSON, also white space in the style used so far and the
 * next required key. It stops where the text may end, and leaves the matcher's text as it was. */
size_t continuation_likely(struct matcher *matcher, char *bytes, size_t capacity);
