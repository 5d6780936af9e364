/* How a chat gives a model its earlier turns. */
#pragma once

#include <stdbool.h>

struct metadata;

/* Zeroed, earlier replies lose their reasoning, and a full context drops as few turns as it can. */
struct history_policy {
    bool with_reasoning; /* which the template may still drop */
    bool drops_in_bulk;  /* a full context frees enough for the next turns to reuse the cache */
};

struct history_policy history_policy_of(const struct metadata *metadata);
