/* How much a counter grew in a window. */
#pragma once

#include "engine/profile/block.h"
#include "engine/profile/window.h"

/* `word` is in the tally of the window's end. A snapshot that was taken while the engine wrote may
 * be slightly inconsistent, so the difference is clamped at zero. */
static inline uint64_t delta(struct profile_window window, const counter *word)
{
    size_t offset = (size_t)((const char *)word - (const char *)window.to->tally);
    uint64_t before =
        window.from ? counter_read((const void *)((const char *)window.from->tally + offset)) : 0;
    return counter_read(word) - size_min(before, counter_read(word));
}

static inline double delta_seconds(struct profile_window window, const counter *word)
{
    return (double)delta(window, word) * 1e-9;
}
