/* vitro top: the monitor of another running vitro. Without a terminal, it prints the figures. */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/base/event_loop.h"
#include "app/base/signals.h"
#include "app/base/write.h"
#include "app/commands/commands.h"
#include "app/profile/perf_table.h"
#include "engine/base/clock.h"
#include "engine/base/text.h"
#include "engine/profile/attach.h"
#include "engine/profile/requests.h"
#include "ui/display.h"
#include "ui/draw/terminal.h"
#include "ui/input/editor.h"
#include "ui/monitor/monitor.h"
#include "ui/screen/status.h"

/* The process does not announce a new reply or its own end, so it is polled. */
static const double CHECK_SECONDS = 0.5;

enum {
    STATE_WIDTH = 20,
    PROCESS_MAX = 256,
};

struct top {
    struct profile **profile;
    int pid;
    struct profile_setup setup;
    struct monitor *monitor;
    struct keys keys;
    struct event_loop loop;
    struct event_source keyboard;
    double next_check;
    bool ended, changed, out_of_memory;
};

static void read_setup(struct top *top)
{
    struct profile_view *view = profile_view_create_for(*top->profile);
    top->out_of_memory |= !view;
    if (view)
        top->setup = view->setup;
    profile_view_destroy(view);
}

static void check_process(struct top *top)
{
    if (!top->ended && profile_is_live(*top->profile, top->pid))
        return;
    struct profile *next = profile_attach(top->pid, IGNORED_ERROR);
    top->changed |= next || !top->ended;
    top->ended = !next;
    if (!next) {
        monitor_end(top->monitor);
        return;
    }
    top->out_of_memory |= !monitor_follow(top->monitor, next);
    profile_detach(*top->profile);
    *top->profile = next;
    read_setup(top);
}

static void draw_title(const struct top *top, struct area area)
{
    const struct profile_setup *setup = &top->setup;
    struct pen pen = pen_at(area, 0);
    char state[STATE_WIDTH + 1];
    int width = snprintf(state, sizeof state, " pid %d%s", top->pid, top->ended ? " ended" : "");
    struct pen right = pen_take_right(&pen, width);
    pen_write(&right, top->ended ? STYLE_ERROR : STYLE_FAINT, span_of(state));
    area.width = pen_room(&pen);
    status_draw_title(area, &(struct display_setup){.model = setup->model,
                                                    .format = setup->format,
                                                    .isa = setup->isa,
                                                    .host = setup->server,
                                                    .threads = setup->threads});
}

static void draw(const struct top *top)
{
    struct area whole = terminal_area();
    struct area area = {0, 1, whole.height, int_max(whole.width - 2, 0)};
    area_clear(whole);
    draw_title(top, area_take_top(&area, 1));
    monitor_draw(top->monitor, area, FORM_ALONE);
    terminal_show_frame((struct pen){whole.height - 1, whole.width - 1, whole.width});
}

static void suspend(bool whole_job)
{
    terminal_leave();
    signals_suspend(whole_job);
    terminal_enter();
}

static void press(struct top *top, struct key key)
{
    bool typed = key.kind == PRESS_EDIT;
    if (key.kind == PRESS_INTERRUPT ||
        (typed && (span_equals(key.text, "q") || span_equals(key.text, "\004"))))
        top->loop.stopped = true;
    else if (key.kind == PRESS_SUSPEND)
        suspend(true);
    else if (key.kind == PRESS_REDRAW)
        terminal_resize();
    else
        monitor_press_alone(top->monitor, key);
}

static void on_signal(void *context, int number)
{
    struct top *top = context;
    top->changed = true;
    if (number == SIGWINCH)
        terminal_resize();
    else if (number == SIGTSTP)
        suspend(false);
    else if (number == SIGCONT)
        terminal_enter();
    else
        top->loop.stopped = true;
}

static void on_keyboard(void *context, short revents)
{
    struct top *top = context;
    top->loop.stopped |= revents && !keys_read(&top->keys, STDIN_FILENO);
    for (struct key key; keys_next(&top->keys, clock_seconds(), &key); top->changed = true)
        press(top, key);
}

static void update(void *context)
{
    struct top *top = context;
    double now = clock_seconds();
    if (now >= top->next_check) {
        check_process(top);
        top->next_check = now + CHECK_SECONDS;
    }
    top->loop.stopped = top->out_of_memory;
    if (!top->out_of_memory && (monitor_refresh(top->monitor, false, now) || top->changed))
        draw(top);
    top->changed = false;
    top->keyboard.deadline =
        fmin(top->next_check, fmin(monitor_deadline(top->monitor), keys_deadline(&top->keys)));
}

/* Replaces `*profile` when the process switches models. */
static bool show_screen(struct profile **profile, int pid, struct error *error)
{
    struct top top = {
        .profile = profile,
        .pid = pid,
        .monitor = monitor_create(*profile),
        .loop = {.context = &top, .before_wait = update, .on_signal = on_signal},
        .keyboard = {STDIN_FILENO, POLLIN, INFINITY, on_keyboard, &top},
    };
    if (!top.monitor)
        return FAIL_MEMORY(error);
    read_setup(&top);
    event_loop_add(&top.loop, &top.keyboard);
    signals_forward(true);
    bool opened = terminal_open(editor_use_utf8(), error);
    if (opened) {
        terminal_report_wheel(true);
        event_loop_run(&top.loop);
        terminal_close();
    }
    signals_forward(false);
    keys_free(&top.keys);
    monitor_destroy(top.monitor);
    return opened && (!top.out_of_memory || FAIL_MEMORY(error));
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
    return write_buffer(&text, error);
}

static void append_requests(struct buffer *out, const struct profile *profile)
{
    struct request_list list;
    profile_read_requests(profile, &list);
    if (list.slots > 0)
        buffer_printf(out,
                      "Requests: %" PRIu64 " of %" PRIu64 " running, %" PRIu64 " queued, %" PRIu64
                      " finished\n",
                      list.count, list.slots, list.queued, list.finished);
}

static bool print_figures(const struct profile *profile, struct error *error)
{
    struct profile_file record = {.view = profile_view_take(profile, PROFILE_WHOLE_RUN)};
    if (!record.view)
        return FAIL_MEMORY(error);
    struct buffer text = {0};
    append_requests(&text, profile);
    if (record.view->profiled_seconds > 0)
        perf_table_append(&record, &text);
    else
        buffer_append_text(&text, "It is idle, and has no timings yet.\n");
    profile_file_free(&record);
    return write_buffer(&text, error);
}

static bool show(int pid, struct error *error)
{
    struct profile *profile = profile_attach(pid, error);
    if (!profile)
        return false;
    bool shown =
        screen_is_possible() ? show_screen(&profile, pid, error) : print_figures(profile, error);
    profile_detach(profile);
    return shown;
}

static bool show_or_list(struct error *error)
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
        return show_or_list(error) ? STATUS_DONE : STATUS_FAILED;
    const char *given = options->operands.values[0];
    char *end;
    long pid = strtol(given, &end, 10);
    if (*end || pid <= 0 || pid > INT_MAX)
        return FAIL_USAGE(error, "top takes a process id, not '%s'", given);
    return show((int)pid, error) ? STATUS_DONE : STATUS_FAILED;
}
