/* A decoded token whose times are made up, so that its timeline has a known shape. */
#pragma once

#include "engine/profile/counters.h"

/* Each layer has 100 us of qkv and 300 of ffn down; then come 200 us of logits, and 100 of emit on
 * thread 0. Every thread works all through the others, with these exceptions. */
struct constructed_token {
    size_t depth;
    size_t late_thread, late_layer; /* its ffn down there takes `late_us` longer; from 0 */
    uint64_t late_us;
    size_t absent_thread; /* if not zero, it takes no item */
    bool cancelled;       /* before it is emitted */
};

/* Adds a reply of that one token. */
void constructed_token_add(struct profile *profile, struct constructed_token token);
