#include "engine/local/draft_window.h"

/* A new window has this many tokens. Up to twice as many are read rather than skipped. */
static const size_t WINDOW_LENGTH = 512;
static const size_t LEAD_DIVISOR = 16;

static const int32_t *show(struct draft_window window, struct draft_text text, int32_t *shown)
{
    if (window.skipped == 0)
        return text.tokens;
    size_t resumed = window.lead + window.skipped;
    memcpy(shown, text.tokens, window.lead * sizeof *shown);
    memcpy(shown + window.lead, text.tokens + resumed, (text.end - resumed) * sizeof *shown);
    return shown;
}

static bool can_continue(const struct sequence *sequence, struct draft_window window,
                         struct draft_text text, size_t most_unread, int32_t *shown)
{
    if (text.count <= window.lead + window.skipped ||
        text.end - window.skipped > sequence->config.capacity)
        return false;
    size_t length = text.end - window.skipped;
    size_t held = sequence_reusable(sequence, show(window, text, shown), length);
    /* Another chat shares the lead, and by chance a little more. */
    return length - held <= most_unread && (window.skipped == 0 || 2 * held > 3 * window.lead);
}

struct draft_window draft_window_choose(const struct sequence *sequence, struct draft_window last,
                                        struct draft_text text, int32_t shown[DRAFT_WINDOW_CONTEXT])
{
    size_t length = size_min(WINDOW_LENGTH, sequence->config.capacity / 2);
    if (can_continue(sequence, last, text, 2 * length, shown))
        return last;
    const struct draft_window whole = {0};
    if (text.count <= length || can_continue(sequence, whole, text, 2 * length, shown))
        return whole;
    const struct draft_window window = {length / LEAD_DIVISOR, text.count - length};
    show(window, text, shown);
    return window;
}

size_t draft_window_length(struct draft_window window, size_t length)
{
    if (length <= window.lead)
        return length;
    return length >= window.lead + window.skipped ? length - window.skipped : 0;
}
