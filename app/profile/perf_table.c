#include "app/profile/perf_table.h"

#include <inttypes.h>

#include "app/base/table.h"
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
    if (*setup->drafter)
        buffer_printf(out, "drafting with %.*s\n", (int)strcspn(setup->drafter, "\n"),
                      setup->drafter);
}

static void add_rate(struct table *table, double per_second)
{
    table_cell(table, per_second > 0 ? "%.1f" : "-", per_second * 1e-9);
}

static const struct table_layout LAYOUT = {
    .indent = 2, .gap = 1, .widths = (const int[]){-12, 9, 7, 8, 8, 6, -1}};

static void append_kernels(const struct phase_summary *summary, struct buffer *out)
{
    struct table table = {0};
    TABLE_CELLS(&table, "kernel", "ms/tok", "share", "GB/s", "Gop/s", "roof", "");
    table_end_headings(&table);
    for (size_t i = 0; i < summary->row_count; i++) {
        const struct kernel_row *row = &summary->rows[i];
        TABLE_CELLS(&table, row->name);
        table_cell(&table, "%.3f", row->seconds * 1e3 / (double)summary->tokens);
        table_cell(&table, "%.1f%%", row->share * 100);
        add_rate(&table, row->bytes_per_second);
        add_rate(&table, row->operations_per_second);
        if (row->roof == ROOF_NONE) {
            TABLE_CELLS(&table, "", "");
        } else {
            table_cell(&table, "%.0f%%", row->of_roof * 100);
            table_cell(&table, "of %s", profile_roof_name(row->roof));
        }
    }
    table_append_text(&table, LAYOUT, out);
}

static void append_threads(const struct profile_view *view, enum profile_phase phase,
                           struct buffer *out)
{
    double seconds = view->phases[phase].seconds;
    struct table table = {0};
    TABLE_CELLS(&table, "thread", "cpu", "work", "wait");
    table_end_headings(&table);
    for (size_t thread = 0; thread < view->setup.threads; thread++) {
        const struct thread_row *row = &view->threads[phase][thread];
        table_cell(&table, "%zu", thread);
        table_cell(&table, row->cpu >= 0 ? "%d" : "-", row->cpu);
        table_cell(&table, "%.1f%%", row->work_seconds / seconds * 100);
        table_cell(&table, "%.1f%%", row->wait_seconds / seconds * 100);
    }
    table_append_text(&table, LAYOUT, out);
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

static void append_report(const struct profile_file *record, struct buffer *out)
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
    SCOPED_BUFFER raw = {0}; /* quotes the set-up, whose text is untrusted */
    append_report(record, &raw);
    text_append_printable(out, buffer_span(&raw));
    out->failed |= raw.failed;
}
