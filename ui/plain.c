/* The line-mode display. Replies and notes go to standard output; the prompt, warnings and errors
 * go to standard error. Input waits while a reply runs, so that the output is in order. */
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/base/text.h"
#include "ui/display.h"
#include "ui/input/editor.h"
#include "ui/input/lines.h"
#include "ui/input/tty.h"

struct plain {
    struct display display;
    const struct display_setup *setup;
    bool editing; /* input is `keys`, through readline; otherwise it is `lines` */
    struct keys keys;
    struct lines lines;
    bool hung_up; /* the terminal, or the reader of the output */
    bool busy;
    bool mid_line;
    size_t errors;
    struct error failure; /* empty unless reading or writing failed */
};

static struct plain *plain_of(struct display *display)
{
    return (struct plain *)display;
}

static void put(struct plain *plain, FILE *stream, const char *text)
{
    struct buffer printable = {0};
    text_append_printable(&printable, span_of(text));
    bool written = fputs(buffer_text(&printable), stream) >= 0 && fflush(stream) == 0;
    if (printable.failed)
        error_set(&plain->failure, "out of memory");
    else if (!written && errno == EPIPE)
        plain->hung_up = true; /* a reader such as head has all that it wants */
    else if (!written && stream == stdout)
        error_set(&plain->failure, "cannot write the output: %s", strerror(errno));
    else if (printable.size > 0 && stream == stdout)
        plain->mid_line = printable.data[printable.size - 1] != '\n';
    buffer_free(&printable);
}

static void finish_line(struct plain *plain)
{
    if (plain->mid_line)
        put(plain, stdout, "\n");
}

static void add(struct display *display, enum entry_kind kind, const char *text)
{
    struct plain *plain = plain_of(display);
    if (kind == ENTRY_QUESTION)
        return;
    finish_line(plain);
    FILE *stream = kind == ENTRY_REPLY || kind == ENTRY_NOTE ? stdout : stderr;
    if (kind == ENTRY_ERROR) {
        plain->errors++;
        put(plain, stream, "vitro: ");
    }
    put(plain, stream, text);
    if (kind != ENTRY_REPLY)
        put(plain, stream, "\n");
}

static void extend(struct display *display, const char *text)
{
    put(plain_of(display), stdout, text);
}

static void rewind_entries(struct display *display, size_t count)
{
    (void)display, (void)count;
}

static void set_status(struct display *display, const struct display_status *status)
{
    struct plain *plain = plain_of(display);
    bool busy = status->activity != ACTIVITY_IDLE;
    if (plain->busy && !busy) {
        finish_line(plain);
        if (plain->editing)
            put(plain, stdout, "\n");
    }
    plain->busy = busy;
}

static void count_token(struct display *display, double latency)
{
    (void)display, (void)latency;
}

static void show_help(struct display *display)
{
    struct help_row row;
    for (size_t i = 0; help_row_at(plain_of(display)->setup->commands, false, i, &row); i++) {
        char line[128];
        snprintf(line, sizeof line, "%-*s  %s", HELP_TERM_WIDTH, row.term, row.meaning);
        add(display, ENTRY_NOTE, row.term[0] ? line : "");
    }
}

static bool show_monitor(struct display *display, enum monitor_mode mode)
{
    (void)display, (void)mode;
    return false;
}

static struct input next_typed(struct plain *plain)
{
    struct key key;
    while (plain->busy ? keys_next_urgent(&plain->keys, &key)
                       : keys_next(&plain->keys, clock_seconds(), &key)) {
        struct input input = {0};
        if (key.kind == PRESS_SUSPEND)
            input.kind = INPUT_SUSPEND;
        else if (key.kind == PRESS_INTERRUPT && plain->busy)
            input.kind = INPUT_INTERRUPT;
        else if (key.kind == PRESS_INTERRUPT)
            editor_cancel();
        else if (key.kind == PRESS_EDIT || key.kind == PRESS_PASTE || key.kind == PRESS_ESCAPE ||
                 key.kind == PRESS_REDRAW)
            input = editor_press(key);
        if (input.kind == INPUT_END)
            put(plain, stderr, "\n");
        if (input.kind != INPUT_NONE)
            return input;
    }
    return (struct input){.kind = INPUT_NONE};
}

static struct input next_piped(struct plain *plain)
{
    struct span line;
    if (plain->busy)
        return (struct input){.kind = INPUT_NONE};
    if (!lines_next(&plain->lines, &line))
        return (struct input){.kind = plain->lines.ended ? INPUT_END : INPUT_NONE};
    if (text_valid_length(line) == line.size && strlen(line.data) == line.size)
        return (struct input){.kind = INPUT_LINE, .text = line.data};
    error_set(&plain->failure, "standard input: line %zu is not UTF-8 text", plain->lines.number);
    return (struct input){.kind = INPUT_END};
}

static struct input next_input(struct display *display)
{
    struct plain *plain = plain_of(display);
    if (plain->hung_up || plain->failure.message[0])
        return (struct input){.kind = INPUT_END};
    return plain->editing ? next_typed(plain) : next_piped(plain);
}

static struct display_wait draw(struct display *display)
{
    struct plain *plain = plain_of(display);
    if (plain->busy)
        return (struct display_wait){plain->editing ? STDIN_FILENO : -1, INFINITY};
    if (plain->editing)
        editor_begin();
    return (struct display_wait){STDIN_FILENO, keys_deadline(&plain->keys)};
}

static void read_input(struct display *display)
{
    struct plain *plain = plain_of(display);
    if (plain->editing)
        plain->hung_up = !keys_read(&plain->keys, STDIN_FILENO);
    else if (!lines_read(&plain->lines, STDIN_FILENO, &plain->failure))
        error_prefix(&plain->failure, "standard input");
}

static void resize(struct display *display)
{
    if (plain_of(display)->editing)
        editor_resize();
}

static void leave_terminal(struct display *display)
{
    (void)display;
    tty_restore();
}

static void enter_terminal(struct display *display)
{
    if (!plain_of(display)->editing)
        return;
    const char *name = getenv("TERM");
    bool dumb = !name || !*name || strcmp(name, "dumb") == 0;
    tty_take(STDERR_FILENO, dumb ? "" : TTY_PASTE_OFF);
    tty_send(dumb ? "" : TTY_PASTE_ON);
    editor_show_again();
}

static bool close_plain(struct display *display, struct error *error)
{
    struct plain *plain = plain_of(display);
    finish_line(plain);
    if (plain->editing)
        editor_close();
    tty_restore();
    bool done = true;
    if (plain->failure.message[0])
        done = FAIL(error, "%s", plain->failure.message);
    else if (plain->errors > 0 && !display->interactive)
        done = FAIL(error, "%zu of %zu input lines failed", plain->errors, plain->lines.number);
    keys_free(&plain->keys);
    lines_free(&plain->lines);
    free(plain);
    return done;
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
    .close = close_plain,
};

static void greet(struct plain *plain)
{
    char line[256];
    snprintf(line, sizeof line, "%s %s\n/help lists the commands; Ctrl-D quits.\n",
             plain->setup->model, plain->setup->format);
    put(plain, stderr, line);
    put(plain, stderr, plain->setup->advice);
}

struct display *plain_open(const struct display_setup *setup, struct error *error)
{
    struct plain *plain = calloc(1, sizeof *plain);
    if (!plain) {
        error_set(error, "out of memory");
        return NULL;
    }
    signal(SIGPIPE, SIG_IGN);
    plain->display = (struct display){&methods, isatty(STDIN_FILENO)};
    plain->setup = setup;
    plain->editing = plain->display.interactive && isatty(STDERR_FILENO);
    if (plain->editing) {
        editor_use_utf8();
        if (!editor_open(setup->commands, stderr, error)) {
            free(plain);
            return NULL;
        }
        enter_terminal(&plain->display);
        greet(plain);
    }
    return &plain->display;
}
