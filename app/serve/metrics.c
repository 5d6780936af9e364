#include "app/serve/metrics.h"

#include <inttypes.h>

/* The last bucket has no bound. */
static const double bounds[METRICS_BUCKETS - 1] = {
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 600};

static const struct {
    const char *name, *help;
} histograms[LATENCY_COUNT] = {
    [LATENCY_QUEUE] = {"request_queue_time_seconds", "From a request's arrival to its start."},
    [LATENCY_FIRST_TOKEN] = {"time_to_first_token_seconds",
                             "From a request's arrival to its first token."},
    [LATENCY_NEXT_TOKEN] = {"inter_token_latency_seconds", "Between two tokens of a reply."},
    [LATENCY_REQUEST] = {"e2e_request_latency_seconds", "From a request's arrival to its end."},
};

void metrics_observe(struct metrics *metrics, enum metrics_latency latency, double seconds)
{
    size_t bucket = 0;
    while (bucket < COUNT_OF(bounds) && seconds > bounds[bucket])
        bucket++;
    metrics->latencies[latency].counts[bucket]++;
    metrics->latencies[latency].sum += seconds;
}

static void declare(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP vitro_%s %s\n# TYPE vitro_%s %s\n", name, help, name, type);
}

static void append_number(struct buffer *out, const char *name, uint64_t value, const char *help)
{
    declare(out, name, span_ends_with(span_of(name), "_total") ? "counter" : "gauge", help);
    buffer_printf(out, "vitro_%s %" PRIu64 "\n", name, value);
}

static void append_histogram(struct buffer *out, const struct metrics *metrics, size_t index)
{
    const struct latency_histogram *histogram = &metrics->latencies[index];
    const char *name = histograms[index].name;
    declare(out, name, "histogram", histograms[index].help);
    uint64_t count = 0;
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        count += histogram->counts[i];
        buffer_printf(out, "vitro_%s_bucket{le=\"%g\"} %" PRIu64 "\n", name, bounds[i], count);
    }
    count += histogram->counts[COUNT_OF(bounds)];
    buffer_printf(out, "vitro_%s_bucket{le=\"+Inf\"} %" PRIu64 "\n", name, count);
    buffer_printf(out, "vitro_%s_sum %.6f\nvitro_%s_count %" PRIu64 "\n", name, histogram->sum,
                  name, count);
}

static double row_seconds(const struct kernel_row *row)
{
    return row->seconds;
}

static double row_calls(const struct kernel_row *row)
{
    return (double)row->calls;
}

static double row_bytes(const struct kernel_row *row)
{
    return (double)row->bytes;
}

static double row_operations(const struct kernel_row *row)
{
    return (double)row->operations;
}

static const struct kernel_counter {
    const char *name, *help;
    double (*value)(const struct kernel_row *row);
} kernel_counters[] = {
    {"kernel_seconds_total", "Time in each kernel, as the mean over threads.", row_seconds},
    {"kernel_calls_total", "Calls of each kernel.", row_calls},
    {"kernel_bytes_total", "Weights and cache that each kernel has read.", row_bytes},
    {"kernel_operations_total", "Arithmetic that each kernel has done.", row_operations},
};

/* The rows "wait" and "other" are remainders, which may fall, so they are not counters. */
static void append_kernels(struct buffer *out, const struct profile_view *view,
                           const struct kernel_counter *counter)
{
    declare(out, counter->name, "counter", counter->help);
    for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
        const struct phase_summary *summary = &view->phases[phase];
        for (const struct kernel_row *row = summary->rows; row < kernel_rows_end(summary); row++)
            if (row->op != OP_COUNT)
                buffer_printf(out, "vitro_%s{phase=\"%s\",kernel=\"%s\"} %.15g\n", counter->name,
                              profile_phase_name(phase), row->name, counter->value(row));
    }
}

static void append_profile(struct buffer *out, const struct profile_view *view)
{
    const struct token_summary *tokens = &view->tokens;
    append_number(out, "prompt_tokens_total", tokens->prompt_tokens, "Tokens of prompts.");
    append_number(out, "cached_tokens_total", tokens->reused_tokens,
                  "Tokens of prompts that were reused.");
    append_number(out, "generation_tokens_total", tokens->reply_tokens, "Tokens of replies.");
    append_number(out, "draft_tokens_total", tokens->drafted, "Tokens that were drafted.");
    append_number(out, "draft_accepted_tokens_total", tokens->accepted,
                  "Drafted tokens that were right.");
    append_number(out, "kv_cache_bytes", tokens->cache_bytes, "The KV cache that is in use.");
    declare(out, "phase_seconds_total", "counter", "Time in each phase, waiting included.");
    for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++)
        buffer_printf(out, "vitro_phase_seconds_total{phase=\"%s\"} %.6f\n",
                      profile_phase_name(phase), view->phases[phase].seconds);
    for (size_t i = 0; i < COUNT_OF(kernel_counters); i++)
        append_kernels(out, view, &kernel_counters[i]);
}

void metrics_append(const struct metrics *metrics, struct server_load load,
                    const struct engine *engine, struct buffer *out)
{
    append_number(out, "slots", engine_info(engine)->sequences, "Requests that can run at once.");
    append_number(out, "num_requests_running", load.running, "Requests that run.");
    append_number(out, "num_requests_waiting", load.waiting, "Requests that have yet to start.");
    append_number(out, "disconnects_total", metrics->disconnects,
                  "Requests whose client left before the end.");
    declare(out, "http_responses_total", "counter", "Responses, by their status.");
    for (size_t status = 0; status < METRICS_STATUSES; status++)
        if (metrics->responses[status] > 0)
            buffer_printf(out, "vitro_http_responses_total{code=\"%zu\"} %" PRIu64 "\n", status,
                          metrics->responses[status]);
    for (size_t i = 0; i < LATENCY_COUNT; i++)
        append_histogram(out, metrics, i);
    struct profile_view *view = profile_view_take(engine_profile(engine), PROFILE_WHOLE_RUN);
    if (view)
        append_profile(out, view);
    out->failed |= !view;
    profile_view_destroy(view);
}
