#include "app/report/report.h"

#include "engine/base/text.h"

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void print_run(const struct report *report, FILE *out)
{
    const struct engine_info *info = report->info;
    struct buffer name = {0};
    text_append_printable(&name, (struct span){info->name, strcspn(info->name, "\n")});
    fprintf(out, "\n%s %s, %s, %zu thread%s, seed %llu\n", buffer_text(&name), info->format,
            info->isa, info->threads, plural(info->threads), (unsigned long long)report->seed);
    buffer_free(&name);
}

/* A row that counts nothing of this kind gets a dash. */
static void print_billions_a_second(uint64_t count, double seconds, FILE *out)
{
    if (count > 0 && seconds > 0)
        fprintf(out, " %8.1f", (double)count / seconds * 1e-9);
    else
        fprintf(out, " %8s", "-");
}

static void print_kernels(const struct phase_summary *summary, FILE *out)
{
    fprintf(out, "  %-12s %9s %7s %8s %8s\n", "kernel", "ms/tok", "share", "GB/s", "Gop/s");
    for (size_t i = 0; i < summary->row_count; i++) {
        const struct kernel_row *row = &summary->rows[i];
        fprintf(out, "  %-12s %9.3f %6.1f%%", row->name,
                row->seconds * 1e3 / (double)summary->tokens, row->share * 100);
        print_billions_a_second(row->bytes, row->seconds, out);
        print_billions_a_second(row->operations, row->seconds, out);
        fputc('\n', out);
    }
}

static void print_threads(const struct report *report, enum profile_phase phase, double seconds,
                          FILE *out)
{
    fprintf(out, "  %-12s %9s %7s %8s\n", "thread", "cpu", "work", "wait");
    for (size_t thread = 0; thread < report->info->threads; thread++) {
        struct thread_row row = profile_thread(report->window, phase, thread);
        char cpu[16] = "-";
        if (row.cpu >= 0)
            snprintf(cpu, sizeof cpu, "%d", row.cpu);
        fprintf(out, "  %-12zu %9s %6.1f%% %7.1f%%\n", thread, cpu,
                row.work_seconds / seconds * 100, row.wait_seconds / seconds * 100);
    }
}

void report_print_table(const struct report *report, FILE *out)
{
    print_run(report, out);
    for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
        struct phase_summary summary = profile_summarize(report->window, phase);
        if (summary.tokens == 0 || summary.seconds <= 0)
            continue;
        fprintf(out, "\n%s: %llu token%s in %.3f s, %.1f tok/s\n", profile_phase_name(phase),
                (unsigned long long)summary.tokens, plural(summary.tokens), summary.seconds,
                (double)summary.tokens / summary.seconds);
        print_kernels(&summary, out);
        print_threads(report, phase, summary.seconds, out);
    }
}
