#include "app/profile/perf_table.h"

#include <inttypes.h>
#include <stdio.h>

#include "engine/base/text.h"
#include "engine/profile/advice.h"

static void append_run(const struct profile_file *record, struct buffer *out)
{
    const struct profile_setup *setup = &record->view->setup;
    buffer_append(out, setup->model, strcspn(setup->model, "\n"));
    if (setup->threads > 0)
        buffer_printf(out, " %s, %s, %" PRIu64 " thread%s", setup->format, setup->isa,
                      setup->threads, plural(setup->threads));
    else
        buffer_printf(out, " on %s", setup->server);
    buffer_printf(out, "%s%s\n", *record->origin.seed ? ", seed " : "", record->origin.seed);
}

/* A row that counts nothing of this kind gets a dash. */
static void append_billions_a_second(double rate, struct buffer *out)
{
    if (rate > 0)
        buffer_printf(out, " %8.1f", rate * 1e-9);
    else
        buffer_printf(out, " %8s", "-");
}

static void append_kernels(const struct phase_summary *summary, struct buffer *out)
{
    buffer_printf(out, "  %-12s %9s %7s %8s %8s %6s\n", "kernel", "ms/tok", "share", "GB/s",
                  "Gop/s", "roof");
    for (size_t i = 0; i < summary->row_count; i++) {
        const struct kernel_row *row = &summary->rows[i];
        buffer_printf(out, "  %-12s %9.3f %6.1f%%", row->name,
                      row->seconds * 1e3 / (double)summary->tokens, row->share * 100);
        append_billions_a_second(row->bytes_per_second, out);
        append_billions_a_second(row->operations_per_second, out);
        if (row->roof != ROOF_NONE)
            buffer_printf(out, " %5.0f%% of %s", row->of_roof * 100, profile_roof_name(row->roof));
        buffer_append_text(out, "\n");
    }
}

static void append_threads(const struct profile_view *view, enum profile_phase phase,
                           struct buffer *out)
{
    double seconds = view->phases[phase].seconds;
    buffer_printf(out, "  %-12s %9s %7s %8s\n", "thread", "cpu", "work", "wait");
    for (size_t thread = 0; thread < view->setup.threads; thread++) {
        const struct thread_row *row = &view->threads[phase][thread];
        char cpu[16] = "-";
        if (row->cpu >= 0)
            snprintf(cpu, sizeof cpu, "%d", row->cpu);
        buffer_printf(out, "  %-12zu %9s %6.1f%% %7.1f%%\n", thread, cpu,
                      row->work_seconds / seconds * 100, row->wait_seconds / seconds * 100);
    }
}

static void append_tokens(const struct token_summary *tokens, struct buffer *out)
{
    if (tokens->reply_tokens == 0)
        return;
    buffer_printf(out, "\nfirst token after %.3f s", tokens->first_token_seconds);
    if (tokens->latency.tokens > 0)
        buffer_printf(out, ", then a median of %.1f ms (p99 %.1f)", tokens->latency.median * 1e3,
                      tokens->latency.p99 * 1e3);
    buffer_append_text(out, "\n");
    if (tokens->drafted > 0)
        buffer_printf(
            out, "%" PRIu64 " of %" PRIu64 " drafted tokens accepted, for %.2f times the speed\n",
            tokens->accepted, tokens->drafted, tokens->drafting_gain);
}

static void append_advice(const struct profile_view *view, struct buffer *out)
{
    struct advice advice[ADVICE_MAX];
    size_t count = profile_advise(view, advice);
    for (size_t i = 0; i < count; i++)
        buffer_printf(out, "%s%zu. %s\n   %s\n   %s\n", i == 0 ? "\n" : "", i + 1, advice[i].title,
                      advice[i].evidence, advice[i].remedy);
}

static void append_table(const struct profile_file *record, struct buffer *out)
{
    const struct profile_view *view = record->view;
    append_run(record, out);
    for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
        const struct phase_summary *summary = &view->phases[phase];
        if (summary->tokens == 0 || summary->seconds <= 0)
            continue;
        buffer_printf(out, "\n%s: %" PRIu64 " token%s in %.3f s, %.1f tok/s\n",
                      profile_phase_name(phase), summary->tokens, plural(summary->tokens),
                      summary->seconds, summary->tokens_per_second);
        if (summary->row_count > 0) {
            append_kernels(summary, out);
            append_threads(view, phase, out);
        }
    }
    append_tokens(&view->tokens, out);
    append_advice(view, out);
}

void perf_table_append(const struct profile_file *record, struct buffer *out)
{
    struct buffer table = {0};
    append_table(record, &table);
    text_append_printable(out, buffer_span(&table));
    out->failed |= table.failed;
    buffer_free(&table);
}
