#include "engine/profile/token_summary.h"

#include <math.h>
#include <stdlib.h>

#include "engine/profile/delta.h"

struct timed_token {
    uint32_t depth;
    uint32_t microseconds;
};

enum { BAND_LEAST_TOKENS = 16 };

static int shallowest_first(const void *left, const void *right)
{
    uint32_t a = ((const struct timed_token *)left)->depth;
    uint32_t b = ((const struct timed_token *)right)->depth;
    return (a > b) - (a < b);
}

static int fastest_first(const void *left, const void *right)
{
    uint32_t a = ((const struct timed_token *)left)->microseconds;
    uint32_t b = ((const struct timed_token *)right)->microseconds;
    return (a > b) - (a < b);
}

/* Percentiles by nearest rank. It reorders the tokens, of which there is at least one. */
static struct latency latency_of(struct timed_token *tokens, size_t count)
{
    qsort(tokens, count, sizeof *tokens, fastest_first);
    struct latency latency = {
        .tokens = count,
        .least_depth = UINT64_MAX,
        .median = tokens[size_divide_up(count, 2) - 1].microseconds * 1e-6,
        .p99 = tokens[size_divide_up(count * 99, 100) - 1].microseconds * 1e-6,
    };
    for (size_t i = 0; i < count; i++) {
        latency.least_depth = size_min(latency.least_depth, tokens[i].depth);
        latency.most_depth = size_max(latency.most_depth, tokens[i].depth);
    }
    return latency;
}

static void fill_latencies(struct token_summary *summary, struct profile_window window)
{
    const counter *added = &window.to->tally->replies.later_tokens;
    size_t count = size_min(delta(window, added), PROFILE_TOKEN_RING);
    if (count == 0)
        return;
    struct timed_token tokens[PROFILE_TOKEN_RING];
    for (size_t i = 0; i < count; i++) {
        size_t place = (counter_read(added) - count + i) % PROFILE_TOKEN_RING;
        uint64_t word = counter_read(&window.to->tokens[place]);
        tokens[i] = (struct timed_token){(uint32_t)(word >> 32), (uint32_t)word};
        if (count - i <= PROFILE_RECENT_TOKENS)
            summary->recent[summary->recent_count++] = (float)tokens[i].microseconds * 1e-6F;
    }
    qsort(tokens, count, sizeof *tokens, shallowest_first);
    summary->band_count = size_min(size_max(count / BAND_LEAST_TOKENS, 1), PROFILE_DEPTH_BANDS);
    for (size_t band = 0; band < summary->band_count; band++) {
        size_t begin = count * band / summary->band_count;
        size_t end = count * (band + 1) / summary->band_count;
        summary->bands[band] = latency_of(tokens + begin, end - begin);
    }
    summary->latency = latency_of(tokens, count);
}

static enum first_token_part part_of(enum profile_op op)
{
    return op == OP_TOKENIZE  ? FIRST_TOKENIZE
           : op == OP_RESTORE ? FIRST_RESTORE
           : op == OP_SAMPLE  ? FIRST_SAMPLE
                              : FIRST_PREFILL;
}

/* The window's prefill may hold more than these replies' own, as when one was cancelled; the parts
 * are then scaled to fit. */
static void fill_first_token(struct token_summary *summary, const struct phase_summary *prefill,
                             double seconds, double replies)
{
    double *parts = summary->first_token_parts;
    double counted = 0;
    for (const struct kernel_row *row = prefill->rows; row < kernel_rows_end(prefill); row++) {
        if (row->op == OP_COUNT)
            continue;
        parts[part_of(row->op)] += row->seconds + row->wait_seconds;
        counted += row->seconds + row->wait_seconds;
    }
    parts[FIRST_REST] = fmax(seconds - counted, 0);
    summary->first_token_seconds = ratio(seconds, replies);
    for (enum first_token_part part = 0; part < FIRST_PART_COUNT; part++)
        parts[part] *= ratio(summary->first_token_seconds, fmax(seconds, counted));
}

void profile_fill_tokens(struct profile_view *view, struct profile_window window)
{
    const struct reply_counters *replies = &window.to->tally->replies;
    uint64_t first_tokens = delta(window, &replies->first_tokens);
    struct token_summary *summary = &view->tokens;
    *summary = (struct token_summary){
        .replies = delta(window, &replies->begun),
        .prompt_tokens = delta(window, &replies->prompt_tokens),
        .reused_tokens = delta(window, &replies->reused_tokens),
        .reply_tokens = first_tokens + delta(window, &replies->later_tokens),
        .drafted = delta(window, &replies->drafted),
        .accepted = delta(window, &replies->accepted),
        .cache_bytes = counter_read(&replies->cache_bytes),
    };
    double decoding = view->phases[PHASE_DECODE].seconds;
    double saved = delta_seconds(window, &replies->drafting_saved) -
                   delta_seconds(window, &replies->drafting_lost);
    if (summary->drafted > 0)
        summary->drafting_gain = ratio(fmax(decoding + saved, 0), decoding);
    fill_first_token(summary, &view->phases[PHASE_PREFILL],
                     delta_seconds(window, &replies->first_token_latency), (double)first_tokens);
    fill_latencies(summary, window);
}
