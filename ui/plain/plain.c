/* The line-mode display. Replies and notes go to standard output; the prompt, warnings and errors
 * go to standard error. Input waits while a reply runs, so that the output is in order. */
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "ui/input/editor.h"
#include "ui/input/external_editor.h"
#include "ui/input/lines.h"
#include "ui/input/tty.h"
#include "ui/monitor/choices.h"
#include "ui/plain/listings.h"
#include "ui/plain/question.h"
#include "ui/text/excerpt.h"

struct plain {
    struct display display;
    const struct display_setup *setup;
    bool editing; /* input is `keys`, through readline; otherwise it is `lines` */
    struct keys keys;
    struct lines lines;
    struct plain_question question;
    struct transcript transcript;
    struct plain_printer printer; /* its `failure` also records read errors */
    bool hung_up;
    enum activity activity;
    size_t errors;
};

static struct plain *plain_of(struct display *display)
{
    return (struct plain *)display;
}

static bool is_busy(const struct plain *plain)
{
    return plain->activity != ACTIVITY_IDLE;
}

static void print_reply(struct plain *plain, bool whole)
{
    size_t entry = transcript_latest_reply(&plain->transcript);
    if (entry == TRANSCRIPT_NONE)
        return;
    const struct transcript_entry *reply = &plain->transcript.entries[entry];
    printer_follow_reply(&plain->printer, &reply->text, reply->layout, whole);
}

static void add(struct display *display, enum entry_kind kind, const char *text)
{
    struct plain *plain = plain_of(display);
    transcript_add(&plain->transcript, kind, text);
    plain->errors += kind == ENTRY_ERROR;
    if (kind == ENTRY_REPLY) {
        printer_begin_reply(&plain->printer);
    } else if (kind == ENTRY_EARLIER_QUESTION) {
        printer_line(&plain->printer, stderr, "> ", text);
    } else if (kind == ENTRY_TOOL) {
        SCOPED_BUFFER folded = {0};
        append_excerpt(&folded, text, TOOL_ENTRY_SHOWN);
        printer_line(&plain->printer, stderr, "", buffer_text(&folded));
    } else if (kind != ENTRY_QUESTION) {
        editor_hide(); /* a server may fail while a line is being typed */
        printer_line(&plain->printer, kind == ENTRY_NOTE ? stdout : stderr,
                     kind == ENTRY_ERROR ? "vitro: " : "", text);
        editor_show_again();
    }
}

static void extend(struct display *display, enum delta_kind kind, struct span text)
{
    transcript_extend_reply(&plain_of(display)->transcript, kind, text);
    print_reply(plain_of(display), false);
}

static void rewind_entries(struct display *display, size_t count)
{
    struct plain *plain = plain_of(display);
    if (transcript_latest_reply(&plain->transcript) >= count)
        plain->printer.reply_printed = SIZE_MAX;
    transcript_rewind(&plain->transcript, count);
}

static void set_status(struct display *display, const struct display_status *status)
{
    struct plain *plain = plain_of(display);
    if (is_busy(plain) && status->activity == ACTIVITY_IDLE) {
        print_reply(plain, true);
        printer_finish_line(&plain->printer);
        if (plain->editing)
            printer_write(&plain->printer, stdout, "\n");
    }
    if (status->activity == ACTIVITY_AWAITING_SERVERS && plain->activity != status->activity &&
        display->interactive)
        printer_line(&plain->printer, stderr, "", "Waiting for the MCP servers.");
    plain_question_follow(&plain->question, status);
    plain->activity = status->activity;
}

static void leave_terminal(struct display *display UNUSED)
{
    tty_restore();
}

static void take_terminal(void)
{
    tty_take(STDERR_FILENO, tty_is_dumb() ? "" : TTY_INPUT_MODES_OFF);
    tty_send(tty_is_dumb() ? "" : TTY_INPUT_MODES_ON);
}

static void enter_terminal(struct display *display)
{
    if (!plain_of(display)->editing)
        return;
    take_terminal();
    editor_show_again();
}

static void edit_externally(struct plain *plain)
{
    struct error error;
    editor_hide();
    tty_restore();
    if (!external_editor_run(&error)) {
        printer_line(&plain->printer, stderr, "vitro: ", error.message);
        editor_show_again();
    }
    take_terminal();
}

static void mark(struct plain *plain, size_t entry, struct entry_marks marks)
{
    struct transcript *transcript = &plain->transcript;
    if (entry >= transcript->entry_count)
        return;
    struct entry_marks old = transcript->entries[entry].marks;
    transcript_mark(transcript, entry, marks);
    char place[64];
    snprintf(place, sizeof place, "%zu of %zu.", marks.branch, marks.branches);
    if (plain->editing && marks.branches > 1 && marks.branches != old.branches)
        printer_line(&plain->printer, stderr, "Branch ", place);
    if (plain->editing && marks.cut_short && !old.cut_short && !is_busy(plain))
        printer_line(&plain->printer, stderr, "", "This reply was cut short.");
}

static bool print_listing(struct plain *plain, enum action_kind kind, const char *pattern,
                          size_t entry)
{
    SCOPED_BUFFER text = {0};
    if (kind == ACTION_HELP)
        listing_of_help(plain->setup->commands, &text);
    else if (kind == ACTION_SEARCH)
        listing_of_matches(&plain->transcript, pattern, &text);
    else
        listing_of_tokens(&plain->setup->source, entry, &text);
    bool printed = text.size > 0;
    printer_finish_line(&plain->printer);
    printer_write(&plain->printer, stdout, buffer_text(&text));
    return printed;
}

static bool act_on_terminal(struct plain *plain, const struct action *action, const char *text)
{
    if (action->kind == ACTION_COPY)
        return !tty_is_dumb() && tty_copy(span_of(text));
    if (action->kind == ACTION_REMEMBER)
        editor_remember(text, action->on);
    else if (*text)
        editor_replace(text);
    if (action->kind == ACTION_EDITOR)
        edit_externally(plain);
    return true;
}

static bool act(struct display *display, const struct action *action)
{
    struct plain *plain = plain_of(display);
    const char *text = action->text ? action->text : "";
    switch (action->kind) {
    case ACTION_HELP:
    case ACTION_SEARCH:
    case ACTION_INSPECT:
        return print_listing(plain, action->kind, text, action->entry);
    case ACTION_REMEMBER:
    case ACTION_SET_INPUT:
    case ACTION_EDITOR:
    case ACTION_COPY:
        return plain->editing && act_on_terminal(plain, action, text);
    case ACTION_MARK:
        mark(plain, action->entry, action->marks);
        return true;
    case ACTION_THINKING:
        plain->printer.hides_reasoning = !action->on;
        return true;
    default:
        return false;
    }
}

static struct input edit(struct plain *plain, struct key key)
{
    struct input input = editor_press(key);
    enum shortcut shortcut = bindings_take_shortcut();
    if (shortcut == SHORTCUT_EDITOR) {
        edit_externally(plain);
    } else if (shortcut == SHORTCUT_INSPECT) {
        editor_hide();
        print_listing(plain, ACTION_INSPECT, "", transcript_latest_reply(&plain->transcript));
        editor_show_again();
    }
    return input;
}

static struct input walk_branches(struct plain *plain, int step)
{
    size_t entry = transcript_latest_fork(&plain->transcript);
    if (entry == TRANSCRIPT_NONE)
        return (struct input){.kind = INPUT_NONE};
    editor_cancel();
    return (struct input){INPUT_BRANCH, .entry = entry, .step = step};
}

static struct input press(struct plain *plain, struct key key)
{
    switch (key.kind) {
    case PRESS_EDIT:
    case PRESS_PASTE:
    case PRESS_ESCAPE:
    case PRESS_REDRAW:
        return edit(plain, key);
    case PRESS_BRANCH_LEFT:
    case PRESS_BRANCH_RIGHT:
        return walk_branches(plain, key.kind == PRESS_BRANCH_LEFT ? -1 : 1);
    case PRESS_INTERRUPT:
        editor_cancel();
        return (struct input){.kind = INPUT_INTERRUPT};
    default:
        return (struct input){.kind = key.kind == PRESS_SUSPEND ? INPUT_SUSPEND : INPUT_NONE};
    }
}

static struct input next_typed(struct plain *plain)
{
    struct key key;
    while (is_busy(plain) ? keys_next_urgent(&plain->keys, &key)
                          : keys_next(&plain->keys, clock_seconds(), &key)) {
        struct input input = press(plain, key);
        if (input.kind == INPUT_END)
            printer_write(&plain->printer, stderr, "\n");
        if (input.kind != INPUT_NONE)
            return input;
    }
    return (struct input){.kind = INPUT_NONE};
}

static struct input next_answer(struct plain *plain)
{
    struct input input = plain_question_next_input(&plain->question);
    if (input.kind == INPUT_INTERRUPT)
        editor_cancel();
    return input;
}

static struct input next_input(struct display *display)
{
    struct plain *plain = plain_of(display);
    if (plain->transcript.failed)
        error_set(&plain->printer.failure, "out of memory");
    if (plain->hung_up || printer_has_stopped(&plain->printer))
        return (struct input){.kind = INPUT_END};
    if (plain->editing)
        return plain->question.is_shown ? next_answer(plain) : next_typed(plain);
    struct input input = {.kind = INPUT_NONE};
    if (is_busy(plain))
        return input;
    if (!lines_next(&plain->lines, &input, &plain->printer.failure))
        error_prefix(&plain->printer.failure, "standard input");
    else if (plain->lines.replaced > 0)
        printer_line(&plain->printer, stderr,
                     "vitro: ", "bytes of this line that are not UTF-8 became U+FFFD");
    return input;
}

static struct display_wait draw(struct display *display)
{
    struct plain *plain = plain_of(display);
    if (plain->question.call)
        return (struct display_wait){STDIN_FILENO, plain_question_show_if_due(&plain->question)};
    if (is_busy(plain))
        return (struct display_wait){plain->editing ? STDIN_FILENO : -1, INFINITY};
    if (plain->editing)
        editor_begin();
    return (struct display_wait){STDIN_FILENO, keys_deadline(&plain->keys)};
}

static void read_input(struct display *display)
{
    struct plain *plain = plain_of(display);
    if (plain->editing)
        plain->hung_up = !keys_read(plain->question.is_shown ? &plain->question.keys : &plain->keys,
                                    STDIN_FILENO);
    else if (!lines_read(&plain->lines, STDIN_FILENO, &plain->printer.failure))
        error_prefix(&plain->printer.failure, "standard input");
}

static enum input_kind peek_input(struct display *display UNUSED, struct buffer *text)
{
    return editor_peek(text);
}

static void resize(struct display *display)
{
    if (plain_of(display)->editing)
        editor_resize();
}

static bool close_plain(struct display *display, struct error *error)
{
    struct plain *plain = plain_of(display);
    plain_question_withdraw(&plain->question);
    printer_finish_line(&plain->printer);
    if (plain->editing)
        editor_close();
    tty_restore();
    bool done = true;
    if (plain->printer.failure.message[0])
        done = FAIL(error, "%s", plain->printer.failure.message);
    else if (plain->errors > 0 && !display->interactive)
        done = FAIL(error, "%zu of %zu input lines failed", plain->errors,
                    size_max(plain->lines.number, plain->errors));
    transcript_free(&plain->transcript);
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
    .act = act,
    .next_input = next_input,
    .draw = draw,
    .read = read_input,
    .peek_input = peek_input,
    .resize = resize,
    .leave_terminal = leave_terminal,
    .enter_terminal = enter_terminal,
    .close = close_plain,
};

bool plain_can_ask(void)
{
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

struct display *plain_open(const struct display_setup *setup, struct error *error)
{
    struct plain *plain = calloc(1, sizeof *plain);
    if (!plain)
        return FAIL_NULL_MEMORY(error);
    signal(SIGPIPE, SIG_IGN);
    plain->display = (struct display){&methods, isatty(STDIN_FILENO), .can_ask = plain_can_ask()};
    plain->setup = setup;
    plain->question =
        (struct plain_question){.printer = &plain->printer, .typeahead = &plain->keys};
    plain->printer.inline_reasoning = setup->inline_reasoning;
    plain->editing = plain->display.can_ask;
    if (plain->editing) {
        editor_use_utf8();
        if (!editor_open(setup, choices_word, stderr, error)) {
            free(plain);
            return NULL;
        }
        take_terminal();
        keys_read_typeahead(&plain->keys, STDIN_FILENO);
        char line[256];
        snprintf(line, sizeof line, "%s %s\n/help lists the commands; Ctrl-D quits.\n",
                 setup->model, setup->format);
        printer_write(&plain->printer, stderr, line);
        printer_write(&plain->printer, stderr,
                      "@FILE attaches a file, and !COMMAND its output; /write saves code.\n");
        printer_write(&plain->printer, stderr, setup->advice);
    }
    if (setup->host && setup->host[0] && plain->display.interactive)
        printer_line(&plain->printer, stderr, "Your text goes to ", setup->host);
    return &plain->display;
}
