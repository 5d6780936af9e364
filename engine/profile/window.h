/* How much the counters grew between two snapshots. Only this folder sees it. */
#pragma once

#include "engine/profile/block.h"
#include "engine/profile/snapshot.h"

/* `word` is in the tally of the window's end. A snapshot that was taken while the engine wrote may
 * be a little out of step with itself, so growth is never less than zero. */
static inline uint64_t growth(struct profile_window window, const counter *word)
{
    size_t offset = (size_t)((const char *)word - (const char *)window.to->tally);
    uint64_t before =
        window.from ? counter_read((const void *)((const char *)window.from->tally + offset)) : 0;
    return counter_read(word) - size_min(before, counter_read(word));
}

static inline double growth_seconds(struct profile_window window, const counter *word)
{
    return (double)growth(window, word) * 1e-9;
}

/* The phases must have been filled in. */
void window_fill_tokens(struct profile_view *view, struct profile_window window);
