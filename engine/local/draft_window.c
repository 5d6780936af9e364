#include "engine/local/draft_window.h"

/* A new window has this many tokens. Up to twice as many are read rather than skipped. */
static const size_t WINDOW_LENGTH = 512;
static const size_t SINK_DIVISOR = 16;

static const int32_t *apply_window(struct draft_window window, struct draft_text text,
                                   int32_t *windowed)
{
    if (window.skipped == 0)
        return text.tokens;
    size_t resumed = window.sinks + window.skipped;
    memcpy(windowed, text.tokens, window.sinks * sizeof *windowed);
    memcpy(windowed + window.sinks, text.tokens + resumed, (text.end - resumed) * sizeof *windowed);
    return windowed;
}

static bool can_continue(const struct sequence *sequence, struct draft_window window,
                         struct draft_text text, size_t most_unread, int32_t *windowed)
{
    if (text.count <= window.sinks + window.skipped ||
        text.end - window.skipped > sequence->config.capacity)
        return false;
    size_t length = text.end - window.skipped;
    size_t held = sequence_reusable(sequence, apply_window(window, text, windowed), length);
    /* A different chat shares the sinks too, and by chance a little more. */
    return length - held <= most_unread && (window.skipped == 0 || 2 * held > 3 * window.sinks);
}

struct draft_window draft_window_choose(const struct sequence *sequence, struct draft_window last,
                                        struct draft_text text,
                                        int32_t windowed[DRAFT_WINDOW_CONTEXT])
{
    size_t length = size_min(WINDOW_LENGTH, sequence->config.capacity / 2);
    if (can_continue(sequence, last, text, 2 * length, windowed))
        return last;
    const struct draft_window whole = {0};
    if (text.count <= length || can_continue(sequence, whole, text, 2 * length, windowed))
        return whole;
    const struct draft_window window = {length / SINK_DIVISOR, text.count - length};
    apply_window(window, text, windowed);
    return window;
}

size_t draft_window_length(struct draft_window window, size_t length)
{
    if (length <= window.sinks)
        return length;
    return length >= window.sinks + window.skipped ? length - window.skipped : 0;
}
