/* The full-screen display: routes keys, and decides when to draw. It shares the cores with the
 * kernels, so it draws only after a change, and a reply's text at a limited rate. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "ui/monitor/monitor.h"
#include "ui/screen/draft_pane.h"
#include "ui/screen/overlay.h"
#include "ui/screen/status.h"
#include "ui/screen/terminal.h"
#include "ui/screen/transcript.h"

/* The least time between two frames, in seconds, by what causes the second. */
static const double key_interval = 0.008;
static const double stream_interval = 0.05;

enum {
    WHEEL_ROWS = 3
};

struct screen {
    struct display display;
    const struct display_setup *setup;
    struct display_status status;
    struct keys keys;
    struct transcript transcript;
    struct draft_pane draft;
    struct monitor *monitor;
    struct layout layout;
    bool help_shown;
    int help_top;
    const char *hint;  /* replaces the status line until the next key */
    double drawn, due; /* the times of the last frame and of the next */
    bool rearranged;   /* the next frame plans the layout and draws every pane */
    bool hung_up, out_of_memory;
};

static struct screen *screen_of(struct display *display)
{
    return (struct screen *)display;
}

static void schedule(struct screen *screen, double interval)
{
    screen->due = fmin(screen->due, screen->drawn + interval);
}

static void rearrange(struct screen *screen)
{
    screen->rearranged = true;
    schedule(screen, key_interval);
}

static bool show_monitor(struct display *display, enum monitor_mode mode)
{
    struct screen *screen = screen_of(display);
    static const char *const words[] = {"", "on", "off", "full"};
    struct error error;
    monitor_obey(screen->monitor, span_of(words[mode]), &error);
    rearrange(screen);
    return true;
}

static void add(struct display *display, enum entry_kind kind, const char *text)
{
    struct screen *screen = screen_of(display);
    screen->out_of_memory |= !transcript_add(&screen->transcript, kind, text);
    if (monitor_mode(screen->monitor) == MONITOR_FULL &&
        (kind == ENTRY_NOTE || kind == ENTRY_ERROR))
        show_monitor(display, MONITOR_ON);
    schedule(screen, key_interval);
}

static void extend(struct display *display, const char *text)
{
    struct screen *screen = screen_of(display);
    screen->out_of_memory |= !transcript_extend_reply(&screen->transcript, text);
    schedule(screen, stream_interval);
}

static void rewind_entries(struct display *display, size_t count)
{
    transcript_rewind(&screen_of(display)->transcript, count);
    schedule(screen_of(display), key_interval);
}

static void set_status(struct display *display, const struct display_status *status)
{
    struct screen *screen = screen_of(display);
    if (status->activity != screen->status.activity)
        rearrange(screen);
    screen->status = *status;
    schedule(screen, stream_interval);
}

static void count_token(struct display *display, double latency)
{
    (void)display, (void)latency;
}

static void show_help(struct display *display)
{
    struct screen *screen = screen_of(display);
    screen->help_shown = true;
    screen->help_top = 0;
    rearrange(screen);
}

static void resize(struct display *display)
{
    terminal_resize();
    rearrange(screen_of(display));
}

static void leave_terminal(struct display *display)
{
    (void)display;
    terminal_leave();
}

static void enter_terminal(struct display *display)
{
    terminal_enter();
    rearrange(screen_of(display));
}

/* How far a key scrolls; zero if it does not. */
static int rows_scrolled(const struct screen *screen, enum key_kind key)
{
    int page = int_max(screen->layout.transcript.height - 2, 1);
    const int rows[PRESS_BOTTOM + 1] = {
        [PRESS_LINE_UP] = -1,           [PRESS_LINE_DOWN] = 1,
        [PRESS_WHEEL_UP] = -WHEEL_ROWS, [PRESS_WHEEL_DOWN] = WHEEL_ROWS,
        [PRESS_PAGE_UP] = -page,        [PRESS_PAGE_DOWN] = page,
        [PRESS_TOP] = INT_MIN / 2,      [PRESS_BOTTOM] = INT_MAX / 2,
    };
    return rows[key];
}

static struct input interrupt(struct screen *screen)
{
    if (screen->status.activity != ACTIVITY_IDLE)
        return (struct input){.kind = INPUT_INTERRUPT};
    screen->hint = editor_draft().text.size > 0 ? "Up brings the line back." : "Ctrl-D quits.";
    editor_cancel();
    return (struct input){.kind = INPUT_NONE};
}

static struct input press(struct screen *screen, struct key key)
{
    struct input input = {0};
    int rows = rows_scrolled(screen, key.kind);
    bool help_was_shown = screen->help_shown;
    screen->help_shown &= rows != 0;
    screen->hint = NULL;
    rearrange(screen);

    if (!screen->help_shown && monitor_press(screen->monitor, key))
        return input;
    switch (key.kind) {
    case PRESS_EDIT:
    case PRESS_PASTE:
    case PRESS_ESCAPE:
        input = editor_press(key);
        if (input.kind != INPUT_NONE)
            transcript_scroll(&screen->transcript, rows_scrolled(screen, PRESS_BOTTOM));
        break;
    case PRESS_INTERRUPT:
        input = interrupt(screen);
        break;
    case PRESS_SUSPEND:
        input.kind = INPUT_SUSPEND;
        break;
    case PRESS_REDRAW:
        terminal_resize();
        break;
    case PRESS_HELP:
        if (!help_was_shown)
            show_help(&screen->display);
        break;
    default:
        if (screen->help_shown)
            screen->help_top = rows < 0 ? int_max(screen->help_top + rows, 0)
                                        : int_min(screen->help_top + rows, INT_MAX / 2);
        else
            transcript_scroll(&screen->transcript, rows);
    }
    return input;
}

static struct input next_input(struct display *display)
{
    struct screen *screen = screen_of(display);
    struct key key;
    while (keys_next(&screen->keys, clock_seconds(), &key)) {
        struct input input = press(screen, key);
        if (input.kind != INPUT_NONE)
            return input;
    }
    return (struct input){.kind =
                              screen->hung_up || screen->out_of_memory ? INPUT_END : INPUT_NONE};
}

static void read_input(struct display *display)
{
    screen_of(display)->hung_up = !keys_read(&screen_of(display)->keys, STDIN_FILENO);
}

static void plan(struct screen *screen)
{
    struct area whole = terminal_area();
    draft_pane_measure(&screen->draft, editor_draft(), layout_draft_width(whole));
    editor_set_width(screen->draft.text_width);
    screen->layout =
        layout_plan(whole, screen->help_shown ? MONITOR_OFF : monitor_mode(screen->monitor),
                    screen->draft.rows);
    terminal_report_wheel(monitor_mode(screen->monitor) != MONITOR_OFF);
    area_clear(whole);
    status_draw_title(screen->layout.title, screen->setup);
}

static void draw_body(struct screen *screen)
{
    struct area area = screen->layout.transcript;
    area_clear(area);
    if (screen->help_shown) {
        screen->help_top = overlay_draw_help(area, screen->setup->commands, screen->help_top);
    } else if (screen->transcript.entry_count == 0) {
        overlay_draw_welcome(area, screen->setup->advice);
    } else if (area.height > 0) {
        screen->out_of_memory |= !transcript_lay_out(&screen->transcript, area.width, area.height);
        transcript_draw(&screen->transcript, area, screen->status.activity != ACTIVITY_IDLE);
    }
}

static void draw_status(struct screen *screen)
{
    struct area area = screen->layout.status;
    struct pen pen = pen_at(area, 0);
    area_clear(area);
    if (screen->help_shown)
        pen_print(&pen, STYLE_NOTICE, "Esc closes the help; PageUp and PageDown scroll it.");
    else if (screen->hint)
        pen_write(&pen, STYLE_NOTICE, span_of(screen->hint));
    else if (!status_draw_commands(area, screen->setup->commands, editor_draft().text))
        status_draw_line(area, screen->setup, &screen->status);
}

static void draw_frame(struct screen *screen, bool new_readings)
{
    const struct layout *layout = &screen->layout;
    if (screen->rearranged)
        plan(screen);
    if (screen->rearranged || new_readings) {
        monitor_draw(screen->monitor, layout->panel,
                     layout->transcript.height > 0 ? FORM_PANEL : FORM_FULL);
        monitor_draw(screen->monitor, layout->strip, FORM_STRIP);
    }
    screen->rearranged = false;
    draw_body(screen);
    bool transcript_shown = !screen->help_shown && layout->transcript.height > 0;
    status_draw_rules(layout, &screen->status,
                      transcript_shown ? transcript_rows_below(&screen->transcript) : 0);
    draw_status(screen);
    terminal_show_frame(draft_pane_draw(&screen->draft, editor_draft(), layout->draft));
}

static struct display_wait draw(struct display *display)
{
    struct screen *screen = screen_of(display);
    double now = clock_seconds();
    bool new_readings =
        monitor_refresh(screen->monitor, screen->status.activity != ACTIVITY_IDLE, now);
    if (new_readings || now >= screen->due) {
        draw_frame(screen, new_readings);
        screen->drawn = now;
        screen->due = INFINITY;
    }
    double deadline =
        fmin(screen->due, fmin(monitor_deadline(screen->monitor), keys_deadline(&screen->keys)));
    return (struct display_wait){STDIN_FILENO, deadline};
}

static void free_screen(struct screen *screen)
{
    editor_close();
    monitor_destroy(screen->monitor);
    transcript_free(&screen->transcript);
    keys_free(&screen->keys);
    free(screen);
}

static bool close_screen(struct display *display, struct error *error)
{
    bool out_of_memory = screen_of(display)->out_of_memory;
    terminal_close();
    free_screen(screen_of(display));
    return !out_of_memory || FAIL_MEMORY(error);
}

static const struct display_methods methods = {
    .add = add,
    .extend = extend,
    .rewind = rewind_entries,
    .set_status = set_status,
    .count_token = count_token,
    .show_help = show_help,
    .show_monitor = show_monitor,
    .next_input = next_input,
    .draw = draw,
    .read = read_input,
    .resize = resize,
    .leave_terminal = leave_terminal,
    .enter_terminal = enter_terminal,
    .close = close_screen,
};

struct display *screen_open(const struct display_setup *setup, struct error *error)
{
    struct screen *screen = calloc(1, sizeof *screen);
    struct monitor *monitor = monitor_create(setup->profile);
    if (!screen || !monitor) {
        free(screen);
        monitor_destroy(monitor);
        error_set(error, "out of memory");
        return NULL;
    }
    *screen = (struct screen){.display = {&methods, true}, .setup = setup, .monitor = monitor};
    bool unicode = editor_use_utf8();
    if (!editor_open(setup->commands, NULL, error) || !terminal_open(unicode, error)) {
        free_screen(screen);
        return NULL;
    }
    show_monitor(&screen->display, MONITOR_ON);
    return &screen->display;
}
