#include "app/report/report.h"

#include <stdio.h>

#include "engine/base/text.h"

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void append_run(const struct report *report, struct buffer *out)
{
    const struct engine_info *info = report->info;
    text_append_printable(out, (struct span){info->name, strcspn(info->name, "\n")});
    buffer_printf(out, " %s, %s, %zu thread%s, seed %llu\n", info->format, info->isa, info->threads,
                  plural(info->threads), (unsigned long long)report->seed);
}

/* A row that counts nothing of this kind gets a dash. */
static void append_billions_a_second(uint64_t count, double seconds, struct buffer *out)
{
    if (count > 0 && seconds > 0)
        buffer_printf(out, " %8.1f", (double)count / seconds * 1e-9);
    else
        buffer_printf(out, " %8s", "-");
}

static void append_kernels(const struct phase_summary *summary, struct buffer *out)
{
    buffer_printf(out, "  %-12s %9s %7s %8s %8s\n", "kernel", "ms/tok", "share", "GB/s", "Gop/s");
    for (size_t i = 0; i < summary->row_count; i++) {
        const struct kernel_row *row = &summary->rows[i];
        buffer_printf(out, "  %-12s %9.3f %6.1f%%", row->name,
                      row->seconds * 1e3 / (double)summary->tokens, row->share * 100);
        append_billions_a_second(row->bytes, row->seconds, out);
        append_billions_a_second(row->operations, row->seconds, out);
        buffer_append_text(out, "\n");
    }
}

static void append_threads(const struct report *report, enum profile_phase phase, double seconds,
                           struct buffer *out)
{
    buffer_printf(out, "  %-12s %9s %7s %8s\n", "thread", "cpu", "work", "wait");
    for (size_t thread = 0; thread < report->info->threads; thread++) {
        struct thread_row row = profile_thread(report->window, phase, thread);
        char cpu[16] = "-";
        if (row.cpu >= 0)
            snprintf(cpu, sizeof cpu, "%d", row.cpu);
        buffer_printf(out, "  %-12zu %9s %6.1f%% %7.1f%%\n", thread, cpu,
                      row.work_seconds / seconds * 100, row.wait_seconds / seconds * 100);
    }
}

void report_append_table(const struct report *report, struct buffer *out)
{
    append_run(report, out);
    for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
        struct phase_summary summary = profile_summarize(report->window, phase);
        if (summary.tokens == 0 || summary.seconds <= 0)
            continue;
        buffer_printf(out, "\n%s: %llu token%s in %.3f s, %.1f tok/s\n", profile_phase_name(phase),
                      (unsigned long long)summary.tokens, plural(summary.tokens), summary.seconds,
                      (double)summary.tokens / summary.seconds);
        append_kernels(&summary, out);
        append_threads(report, phase, summary.seconds, out);
    }
}
