/* A reply as vitro prints, stores and continues it: one text that keeps the markers and the white
 * space around the reasoning, and a layout that locates its parts. */
#pragma once

#include "engine/base/common.h"

/* The type of a piece of a streamed reply. The pieces in order make up its text. */
enum delta_kind {
    DELTA_OPEN, /* the opening marker and the white space after it */
    DELTA_REASONING,
    DELTA_CLOSE, /* likewise; with no DELTA_OPEN before it, the answer so far becomes reasoning */
    DELTA_ANSWER,
};

/* Offsets in the text. The answer runs to the end, so in a zeroed layout all of it is the
 * answer. */
struct reply_layout {
    size_t reasoning_start, reasoning_end, answer_start;
    bool reasoning_open;
};

/* Updates the layout for a delta that covers bytes [start, end) of the text. */
static inline void reply_layout_add(struct reply_layout *layout, enum delta_kind kind, size_t start,
                                    size_t end)
{
    if (kind == DELTA_OPEN)
        *layout = (struct reply_layout){end, end, end, true};
    else if (kind == DELTA_REASONING)
        *layout = (struct reply_layout){layout->reasoning_start, end, end, true};
    else if (kind == DELTA_CLOSE && layout->answer_start == 0)
        *layout = (struct reply_layout){0, start, end, false};
    else if (kind == DELTA_CLOSE)
        *layout = (struct reply_layout){layout->reasoning_start, layout->reasoning_end, end, false};
}

static inline struct span reply_reasoning(const char *text, struct reply_layout layout)
{
    size_t start = layout.reasoning_start;
    return span_trim((struct span){text + start, layout.reasoning_end - start});
}
