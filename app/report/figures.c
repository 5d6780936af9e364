#include "app/report/figures.h"

#include <math.h>
#include <stdio.h>

#include "engine/base/text.h"

#define FIGURE(owner, type, key, label, member, style, shown)                                \
    {                                                                                        \
        (key), (label), (owner), offsetof(struct type, member), STYLE_##style, SHOWN_##shown \
    }
#define VIEW(...) FIGURE(OF_VIEW, profile_view, __VA_ARGS__, UNLESS_ZERO)
#define PHASE(...) FIGURE(OF_PHASE, phase_summary, __VA_ARGS__)
#define KERNEL(...) FIGURE(OF_KERNEL, kernel_row, __VA_ARGS__)
#define THREAD(...) FIGURE(OF_THREAD, thread_row, __VA_ARGS__)
#define FIRST(name, part) \
    VIEW("first_token_" name "_seconds", "  " name, tokens.first_token_parts[part], MILLISECONDS)
#define SPEED PHASE("tokens_per_second", "tok/s", tokens_per_second, NUMBER, UNLESS_ZERO)
#define KERNEL_TIME KERNEL("seconds_per_token", "ms/tok", seconds, PER_TOKEN, ALWAYS)

const struct report_figure figure_speed = SPEED;
const struct report_figure figure_kernel_time = KERNEL_TIME;

const struct report_figure run_figures[] = {
    VIEW("total_seconds", "total time", total_seconds, SECONDS),
    VIEW("profiled_seconds", "profiled time", profiled_seconds, SECONDS),
    VIEW("replies", "replies", tokens.replies, COUNT),
    VIEW("prompt_tokens", "prompt tokens", tokens.prompt_tokens, COUNT),
    VIEW("reused_tokens", "  reused", tokens.reused_tokens, COUNT),
    VIEW("reply_tokens", "reply tokens", tokens.reply_tokens, COUNT),
    VIEW("first_token_seconds", "time to first token", tokens.first_token_seconds, MILLISECONDS),
    FIRST("tokenize", FIRST_TOKENIZE),
    FIRST("restore", FIRST_RESTORE),
    FIRST("prefill", FIRST_PREFILL),
    FIRST("sample", FIRST_SAMPLE),
    FIRST("rest", FIRST_REST),
    VIEW("median_latency", "median latency", tokens.latency.median, MILLISECONDS),
    VIEW("p99_latency", "p99 latency", tokens.latency.p99, MILLISECONDS),
    VIEW("drafted", "drafted tokens", tokens.drafted, COUNT),
    VIEW("accepted", "  accepted", tokens.accepted, COUNT),
    VIEW("drafting_gain", "  gain", tokens.drafting_gain, TIMES),
    VIEW("cache_bytes", "cache in use", tokens.cache_bytes, BYTES),
    VIEW("throttled_seconds", "throttled", system.throttled_seconds, SECONDS),
    VIEW("steal_share", "steal time", system.steal_share, PERCENT),
    VIEW("major_faults", "major faults", system.major_faults, COUNT),
    VIEW("memory_ceiling", "memory ceiling, GB/s", ceilings.memory_bytes, CEILING),
    VIEW("cache_ceiling", "cache ceiling, GB/s", ceilings.cache_bytes, CEILING),
    VIEW("integer_ceiling", "integer ceiling, Gop/s", ceilings.integer_operations, CEILING),
    VIEW("float_ceiling", "float ceiling, Gop/s", ceilings.float_operations, CEILING),
    {0},
};

const struct report_figure phase_figures[] = {
    PHASE("tokens", "tokens", tokens, COUNT, UNLESS_ZERO),
    PHASE("seconds", "time", seconds, SECONDS, UNLESS_ZERO),
    PHASE("kernel_share", "  in our kernels", kernel_seconds, OF_PHASE, UNLESS_ZERO),
    PHASE("blas_share", "  in OpenBLAS", blas_seconds, OF_PHASE, UNLESS_ZERO),
    PHASE("wait_share", "  waiting", wait_seconds, OF_PHASE, ALWAYS),
    PHASE("rest_share", "  the rest", rest_seconds, OF_PHASE, UNLESS_ZERO),
    SPEED,
    PHASE("bytes_per_second", "GB/s", bytes_per_second, BILLIONS, UNLESS_ZERO),
    PHASE("operations_per_second", "GFLOP/s", operations_per_second, BILLIONS, UNLESS_ZERO),
    PHASE("average_active_threads", "average active threads", average_active_threads, NUMBER,
          UNLESS_ZERO),
    PHASE("activity_ratio", "activity ratio", activity_ratio, PERCENT, UNLESS_ZERO),
    PHASE("affinity_stability", "affinity stability", affinity_stability, PERCENT, UNLESS_ZERO),
    PHASE("speedup_perfect_threading", "with perfect threading", speedup_perfect_threading, TIMES,
          UNLESS_ZERO),
    PHASE("speedup_perfect_balance", "with perfect balance", speedup_perfect_balance, TIMES,
          UNLESS_ZERO),
    PHASE("speedup_at_roof", "with kernels at the roof", speedup_at_roof, TIMES, UNLESS_ZERO),
    PHASE("kernels_for_most_gain", "  kernels for 80% of it", kernels_for_most_gain, COUNT,
          UNLESS_ZERO),
    {0},
};

const struct report_figure kernel_figures[] = {
    KERNEL_TIME,
    KERNEL("share", "share", share, PERCENT, ALWAYS),
    KERNEL("cumulative_share", "cumul.", cumulative_share, PERCENT, ALWAYS),
    KERNEL("bytes_per_second", "GB/s", bytes_per_second, BILLIONS, UNLESS_ZERO),
    KERNEL("operations_per_second", "Gop/s", operations_per_second, BILLIONS, UNLESS_ZERO),
    KERNEL("of_roof", "of roof", of_roof, PERCENT, UNLESS_ZERO),
    {0},
};

const struct report_figure balance_figures[] = {
    KERNEL("calls", "calls", calls, COUNT, UNLESS_ZERO),
    KERNEL("least_seconds", "least", least_seconds, MILLISECONDS, ALWAYS),
    KERNEL("seconds", "mean", seconds, MILLISECONDS, ALWAYS),
    KERNEL("most_seconds", "most", most_seconds, MILLISECONDS, UNLESS_ZERO),
    KERNEL("deviation_seconds", "deviation", deviation_seconds, MILLISECONDS, ALWAYS),
    KERNEL("threads_used", "threads", threads_used, COUNT, UNLESS_ZERO),
    KERNEL("vector_bits", "vector bits", vector_bits, COUNT, UNLESS_ZERO),
    {0},
};

const struct report_figure thread_figures[] = {
    THREAD("node", "node", node, COUNT, ALWAYS),
    THREAD("work_share", "work", work_seconds, OF_PHASE, ALWAYS),
    THREAD("spin_share", "spin", spin_seconds, OF_PHASE, ALWAYS),
    THREAD("sleep_share", "sleep", sleep_seconds, OF_PHASE, ALWAYS),
    THREAD("queued_share", "queued", queued_seconds, OF_PHASE, ALWAYS),
    THREAD("migrations", "migrations", migrations, COUNT, ALWAYS),
    THREAD("preemptions", "preemptions", preemptions, COUNT, ALWAYS),
    THREAD("finished_last", "last", finished_last, PERCENT, ALWAYS),
    {0},
};

/* Null if this view has no such phase, kernel or thread. */
static const void *owner_in(const struct profile_view *view, enum figure_owner owner,
                            struct subject subject)
{
    const struct phase_summary *phase = &view->phases[subject.phase];
    if (owner == OF_VIEW)
        return view;
    if (phase->seconds <= 0)
        return NULL;
    if (owner == OF_THREAD)
        return subject.thread < view->setup.threads ? &view->threads[subject.phase][subject.thread]
                                                    : NULL;
    return owner == OF_PHASE ? (const void *)phase : profile_find_row(phase, subject.kernel);
}

static bool read_figure(const struct report_figure *figure, const struct profile_view *view,
                        struct subject subject, double *value)
{
    const char *owner = owner_in(view, figure->owner, subject);
    if (!owner)
        return false;
    const void *member = owner + figure->offset;
    const struct phase_summary *phase = &view->phases[subject.phase];
    double divisor = figure->style == STYLE_PER_TOKEN  ? (double)phase->tokens
                     : figure->style == STYLE_OF_PHASE ? phase->seconds
                                                       : 1;
    bool is_count = figure->style <= STYLE_CEILING;
    if (is_count ? *(const uint64_t *)member == PROFILE_UNKNOWN : isnan(*(const double *)member))
        return false;
    *value = ratio(is_count ? (double)*(const uint64_t *)member : *(const double *)member, divisor);
    return divisor > 0;
}

struct sample_moments figure_spread(const struct report_figure *figure,
                                    const struct profile_file *records, size_t count,
                                    struct subject subject)
{
    struct sample_moments spread = {0};
    for (const struct profile_file *record = records; record < records + count; record++) {
        double value;
        if (read_figure(figure, record->view, subject, &value))
            moments_add(&spread, value);
    }
    return figure->shown == SHOWN_UNLESS_ZERO && spread.most == 0 ? (struct sample_moments){0}
                                                                  : spread;
}

struct figure_text figure_format(enum figure_style style, double value)
{
    static const struct {
        double scale;
        int decimals;
        const char *unit;
    } forms[] = {
        [STYLE_COUNT] = {1, 0, ""},       [STYLE_NUMBER] = {1, 2, ""},
        [STYLE_SECONDS] = {1, 3, " s"},   [STYLE_MILLISECONDS] = {1e3, 2, " ms"},
        [STYLE_PER_TOKEN] = {1e3, 3, ""}, [STYLE_OF_PHASE] = {100, 1, "%"},
        [STYLE_PERCENT] = {100, 1, "%"},  [STYLE_TIMES] = {1, 2, "×"},
        [STYLE_BILLIONS] = {1e-9, 1, ""}, [STYLE_CEILING] = {1e-9, 1, ""},
    };
    struct figure_text out;
    if (style == STYLE_BYTES)
        snprintf(out.text, sizeof out.text, "%s", text_of_size((uint64_t)value).text);
    else
        snprintf(out.text, sizeof out.text, "%.*f%s", forms[style].decimals,
                 value * forms[style].scale, forms[style].unit);
    return out;
}
