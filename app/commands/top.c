/* vitro top: the monitor of another running vitro. Off a terminal, its figures so far. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "app/commands/commands.h"
#include "app/commands/top_screen.h"
#include "app/profile/perf_table.h"
#include "engine/base/text.h"
#include "ui/display.h"

enum {
    PROCESS_MAX = 256
};

static bool print_buffer(struct buffer *text, struct error *error)
{
    bool whole = !text->failed;
    fputs(buffer_text(text), stdout);
    buffer_free(text);
    return whole || FAIL_MEMORY(error);
}

static void append_process(struct buffer *out, int pid, const struct profile_setup *setup)
{
    char line[sizeof *setup];
    snprintf(line, sizeof line, "%7d  %7zu  %-8s  %s%s%s", pid, (size_t)setup->threads,
             setup->format, setup->model, *setup->server ? " on " : "", setup->server);
    for (char *newline = line; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    text_append_printable(out, span_of(line));
    buffer_append_text(out, "\n");
}

static bool print_list(const struct profile_process *processes, size_t count, struct error *error)
{
    struct buffer text = {0};
    buffer_append_text(&text, "    PID  THREADS  FORMAT    MODEL\n");
    for (size_t i = 0; i < count; i++)
        append_process(&text, processes[i].pid, &processes[i].setup);
    buffer_append_text(&text, "Choose one with `vitro top PID`.\n");
    return print_buffer(&text, error);
}

static bool print_figures(const struct profile *profile, struct error *error)
{
    struct profile_file record = {.view = profile_view_take(profile, PROFILE_WHOLE_RUN)};
    if (!record.view)
        return FAIL_MEMORY(error);
    struct buffer text = {0};
    if (record.view->profiled_seconds > 0)
        perf_table_append(&record, &text);
    else
        buffer_append_text(&text, "It is idle, and has no timings yet.\n");
    profile_file_free(&record);
    return print_buffer(&text, error);
}

static bool show(int pid, struct error *error)
{
    struct profile *profile = profile_attach(pid, error);
    if (!profile)
        return false;
    bool shown =
        screen_is_possible() ? watch_run(&profile, pid, error) : print_figures(profile, error);
    profile_detach(profile);
    return shown;
}

static bool show_only_one(struct error *error)
{
    struct profile_process *processes = calloc(PROCESS_MAX, sizeof *processes);
    if (!processes)
        return FAIL_MEMORY(error);
    size_t count = profile_list(processes, PROCESS_MAX);
    bool shown = count == 0   ? FAIL(error, "no vitro of yours is running a model; start one first")
                 : count == 1 ? show(processes[0].pid, error)
                              : print_list(processes, count, error);
    free(processes);
    return shown;
}

enum status command_top(const struct options *options, struct error *error)
{
    if (options->operands.count == 0)
        return show_only_one(error) ? STATUS_DONE : STATUS_FAILED;
    const char *given = options->operands.values[0];
    char *end;
    long pid = strtol(given, &end, 10);
    if (*end || pid <= 0 || pid > INT_MAX) {
        error_set(error, "top takes a process id, not '%s'", given);
        return STATUS_USAGE;
    }
    return show((int)pid, error) ? STATUS_DONE : STATUS_FAILED;
}
