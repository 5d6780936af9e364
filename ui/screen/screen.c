/* The full-screen display, as the controller sees it. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "ui/draw/terminal.h"
#include "ui/input/consent.h"
#include "ui/input/tty.h"
#include "ui/screen/screen_frame.h"
#include "ui/screen/screen_keys.h"

static bool command_monitor(struct screen *screen, const char *words, struct error *error)
{
    screen->format.bare = false;
    return screen->monitor && monitor_command(screen->monitor, words, error);
}

static void add(struct display *display, enum entry_kind kind, const char *text)
{
    struct screen *screen = screen_of(display);
    transcript_add(&screen->transcript, kind, text);
    if (screen->monitor && monitor_mode(screen->monitor) == MONITOR_FULL &&
        (kind == ENTRY_NOTE || kind == ENTRY_ERROR))
        command_monitor(screen, "on", &screen->notice);
    screen_request_layout(screen);
}

static void extend(struct display *display, enum delta_kind kind, struct span text)
{
    transcript_extend_reply(&screen_of(display)->transcript, kind, text);
    screen_request_frame(screen_of(display));
}

static void rewind_entries(struct display *display, size_t count)
{
    struct screen *screen = screen_of(display);
    if (screen->overlay && screen->overlay->shows_entries && count < screen->transcript.entry_count)
        screen_close_overlay(screen);
    transcript_rewind(&screen->transcript, count);
    screen_request_layout(screen);
}

static void set_status(struct display *display, const struct display_status *status)
{
    struct screen *screen = screen_of(display);
    if (status->activity != screen->status.activity)
        screen_request_layout(screen);
    if (screen->overlay && screen->overlay->asks && status->activity != ACTIVITY_ASKING)
        screen_close_overlay(screen);
    screen->status = *status;
    screen_request_frame(screen);
}

static void follow_setup(struct screen *screen)
{
    const struct profile *profile = screen->setup->profile;
    if (profile && !screen->kept_monitor)
        screen->kept_monitor = monitor_create(profile);
    else if (profile && !monitor_follow(screen->kept_monitor, profile))
        screen->out_of_memory = true;
    screen->out_of_memory |= profile && !screen->kept_monitor;
    screen->monitor = profile && !screen->out_of_memory ? screen->kept_monitor : NULL;
}

static bool act(struct display *display, const struct action *action)
{
    struct screen *screen = screen_of(display);
    const char *text = action->text ? action->text : "";
    screen_request_layout(screen);
    switch (action->kind) {
    case ACTION_HELP:
        screen_show_overlay(screen, help_overlay_open(screen->setup->commands));
        break;
    case ACTION_MONITOR:
        return command_monitor(screen, text, action->error);
    case ACTION_MARK:
        transcript_mark(&screen->transcript, action->entry, action->marks);
        break;
    case ACTION_SETUP:
        follow_setup(screen);
        screen->due = 0;
        screen_draw(display);
        break;
    case ACTION_REMEMBER:
        editor_remember(text, action->on);
        break;
    case ACTION_FORGET:
        editor_forget();
        break;
    case ACTION_SET_INPUT:
        editor_replace(text);
        break;
    case ACTION_EDITOR:
        if (*text)
            editor_replace(text);
        screen_edit_externally(screen);
        break;
    case ACTION_COPY:
        return tty_copy(span_of(text));
    case ACTION_THINKING:
        screen->format.reasoning = action->on ? REASONING_FOLDED : REASONING_HIDDEN;
        break;
    case ACTION_PICK:
        screen_show_overlay(screen, picker_open(action->picker, text));
        break;
    case ACTION_SEARCH:
        screen_show_overlay(screen, search_open(&screen->transcript, &screen->highlights, text));
        break;
    case ACTION_INSPECT:
        return screen_inspect(screen, action->entry);
    }
    return true;
}

static bool is_out_of_memory(const struct screen *screen)
{
    return screen->out_of_memory || screen->transcript.failed;
}

static struct input next_input(struct display *display)
{
    struct screen *screen = screen_of(display);
    struct key key;
    while (keys_next(&screen->keys, clock_seconds(), &key)) {
        struct input input = screen_press(screen, key);
        if (input.kind != INPUT_NONE)
            return input;
    }
    bool ended = screen->hung_up || is_out_of_memory(screen);
    return (struct input){.kind = ended ? INPUT_END : INPUT_NONE};
}

/* Opens a pending question once the user has stopped typing. Returns the time of the next try. */
static double ask_if_due(struct screen *screen)
{
    if (screen->status.activity != ACTIVITY_ASKING || screen->overlay)
        return INFINITY;
    double due = consent_due(&screen->keys, STDIN_FILENO);
    if (clock_seconds() < due)
        return due;
    if (isfinite(keys_deadline(&screen->keys))) /* a paste has not ended */
        return INFINITY;
    screen_show_overlay(
        screen, consent_overlay_open(&screen->transcript, &screen->highlights, &screen->status));
    screen->notice.message[0] = '\0';
    screen->due = 0;
    return INFINITY;
}

static struct display_wait draw(struct display *display)
{
    double question_due = ask_if_due(screen_of(display));
    struct display_wait wait = screen_draw(display);
    wait.deadline = fmin(wait.deadline, question_due);
    return wait;
}

static void read_input(struct display *display)
{
    screen_of(display)->hung_up = !keys_read(&screen_of(display)->keys, STDIN_FILENO);
}

static enum input_kind peek_input(struct display *display UNUSED, struct buffer *text)
{
    return editor_peek(text);
}

static void resize(struct display *display)
{
    terminal_resize();
    screen_request_layout(screen_of(display));
}

static void leave_terminal(struct display *display UNUSED)
{
    terminal_leave();
}

static void enter_terminal(struct display *display)
{
    terminal_enter();
    keys_read_typeahead(&screen_of(display)->keys, STDIN_FILENO);
    screen_request_layout(screen_of(display));
}

static void free_screen(struct screen *screen)
{
    editor_close();
    screen_close_overlay(screen);
    monitor_destroy(screen->kept_monitor);
    transcript_free(&screen->transcript);
    buffer_free(&screen->input_text);
    keys_free(&screen->keys);
    free(screen);
}

static bool close_screen(struct display *display, struct error *error)
{
    bool out_of_memory = is_out_of_memory(screen_of(display));
    terminal_close();
    free_screen(screen_of(display));
    return !out_of_memory || FAIL_MEMORY(error);
}

static const struct display_methods methods = {
    .add = add,
    .extend = extend,
    .rewind = rewind_entries,
    .set_status = set_status,
    .act = act,
    .next_input = next_input,
    .draw = draw,
    .read = read_input,
    .peek_input = peek_input,
    .resize = resize,
    .leave_terminal = leave_terminal,
    .enter_terminal = enter_terminal,
    .close = close_screen,
};

struct display *screen_open(const struct display_setup *setup, struct error *error)
{
    struct screen *screen = malloc(sizeof *screen);
    if (!screen)
        return FAIL_NULL_MEMORY(error);
    *screen = (struct screen){
        .display = {&methods, .interactive = true, .can_ask = true, .shows_questions = true},
        .setup = setup,
        .highlights.selected = TRANSCRIPT_NONE,
        .needs_layout = true,
    };
    bool unicode = editor_use_utf8();
    if (!editor_open(setup, choices_word, NULL, error) || !terminal_open(unicode, error)) {
        free_screen(screen);
        return NULL;
    }
    keys_read_typeahead(&screen->keys, STDIN_FILENO);
    follow_setup(screen);
    return &screen->display;
}
