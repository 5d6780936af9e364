#include "app/commands/top_screen.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "app/base/signals.h"
#include "engine/base/clock.h"
#include "ui/draw/terminal.h"
#include "ui/input/editor.h"
#include "ui/monitor/monitor.h"
#include "ui/screen/status.h"

/* Nothing tells a watcher that a reply has begun or the process has ended, so it looks. */
static const double look_interval = 0.5;

enum {
    STATE_WIDTH = 20
};

struct watch {
    struct profile **profile;
    int pid;
    struct profile_setup setup;
    struct monitor *monitor;
    struct keys keys;
    double next_look;
    bool ended, changed, done, out_of_memory;
};

static void read_setup(struct watch *watch)
{
    struct profile_view *view = profile_view_create_for(*watch->profile);
    watch->out_of_memory |= !view;
    if (view)
        watch->setup = view->setup;
    profile_view_destroy(view);
}

static void look(struct watch *watch)
{
    if (!watch->ended && profile_is_live(*watch->profile, watch->pid))
        return;
    struct error ignored;
    struct profile *next = profile_attach(watch->pid, &ignored);
    watch->changed |= next || !watch->ended;
    watch->ended = !next;
    if (!next) {
        monitor_end(watch->monitor);
        return;
    }
    watch->out_of_memory |= !monitor_follow(watch->monitor, next);
    profile_detach(*watch->profile);
    *watch->profile = next;
    read_setup(watch);
}

static void draw_title(const struct watch *watch, struct area area)
{
    const struct profile_setup *setup = &watch->setup;
    struct pen pen = pen_at(area, 0);
    char state[STATE_WIDTH + 1];
    int width =
        snprintf(state, sizeof state, " pid %d%s", watch->pid, watch->ended ? " ended" : "");
    struct pen right = pen_take_right(&pen, width);
    pen_write(&right, watch->ended ? STYLE_ERROR : STYLE_FAINT, span_of(state));
    area.width = pen_room(&pen);
    status_draw_title(area, &(struct display_setup){.model = setup->model,
                                                    .format = setup->format,
                                                    .isa = setup->isa,
                                                    .host = setup->server,
                                                    .threads = setup->threads});
}

static void draw(const struct watch *watch)
{
    struct area whole = terminal_area();
    struct area area = {0, 1, whole.height, int_max(whole.width - 2, 0)};
    area_clear(whole);
    draw_title(watch, area_take_top(&area, 1));
    monitor_draw(watch->monitor, area, FORM_ALONE);
    terminal_show_frame((struct pen){whole.height - 1, whole.width - 1, whole.width});
}

static void suspend(bool whole_job)
{
    terminal_leave();
    signals_suspend(whole_job);
    terminal_enter();
}

static void press(struct watch *watch, struct key key)
{
    bool typed = key.kind == PRESS_EDIT;
    if (key.kind == PRESS_INTERRUPT ||
        (typed && (span_equals(key.text, "q") || span_equals(key.text, "\004"))))
        watch->done = true;
    else if (key.kind == PRESS_SUSPEND)
        suspend(true);
    else if (key.kind == PRESS_REDRAW)
        terminal_resize();
    else
        monitor_press_alone(watch->monitor, key);
}

static void take_signal(struct watch *watch, int number)
{
    if (number == SIGWINCH)
        terminal_resize();
    else if (number == SIGTSTP)
        suspend(false);
    else if (number == SIGCONT)
        terminal_enter();
    else
        watch->done = true;
}

static void wait_and_take_input(struct watch *watch)
{
    double deadline =
        fmin(watch->next_look, fmin(monitor_deadline(watch->monitor), keys_deadline(&watch->keys)));
    struct pollfd sources[] = {
        {.fd = STDIN_FILENO, .events = POLLIN},
        {.fd = signals_descriptor(), .events = POLLIN},
    };
    poll(sources, COUNT_OF(sources), (int)ceil(fmax(deadline - clock_seconds(), 0) * 1e3));
    if (sources[0].revents && !keys_read(&watch->keys, STDIN_FILENO))
        watch->done = true;
    for (int number; (number = signals_next()) != 0; watch->changed = true)
        take_signal(watch, number);
    for (struct key key; keys_next(&watch->keys, clock_seconds(), &key); watch->changed = true)
        press(watch, key);
}

static void loop(struct watch *watch)
{
    terminal_report_wheel(true);
    while (!watch->done) {
        double now = clock_seconds();
        if (now >= watch->next_look) {
            look(watch);
            watch->next_look = now + look_interval;
        }
        if (watch->out_of_memory)
            return;
        if (monitor_refresh(watch->monitor, false, now) || watch->changed)
            draw(watch);
        watch->changed = false;
        wait_and_take_input(watch);
    }
}

static bool loop_on_terminal(struct watch *watch, struct error *error)
{
    if (!signals_open(error))
        return false;
    bool opened = terminal_open(editor_use_utf8(), error);
    if (opened) {
        loop(watch);
        terminal_close();
    }
    signals_close();
    return opened;
}

bool watch_run(struct profile **profile, int pid, struct error *error)
{
    struct watch watch = {.profile = profile, .pid = pid, .monitor = monitor_create(*profile)};
    if (!watch.monitor)
        return FAIL_MEMORY(error);
    read_setup(&watch);
    bool opened = loop_on_terminal(&watch, error);
    keys_free(&watch.keys);
    monitor_destroy(watch.monitor);
    return opened && (!watch.out_of_memory || FAIL_MEMORY(error));
}
