#include "ui/input/editor.h"

#include <errno.h>
#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>

#include <readline/history.h>
#include <readline/readline.h>

#include "engine/base/text.h"
#include "ui/input/origins.h"
#include "ui/input/quotes.h"
#include "ui/input/readline_quirks.h"
#include "ui/input/recall.h"
#include "ui/text/wrap.h"

#define PROMPT "> "

enum { VI_MODE = 0 /* a value of rl_editing_mode */ };

static struct {
    FILE *sink; /* takes readline's output when the caller draws */
    int width;
    bool begun;
    struct span unread; /* the bytes of the current key that readline has not read */
    bool recalling;     /* that key walks or searches the history */
    struct line_origins current;
    struct line_origins unsent; /* the new line, while the history is shown */
    bool just_pasted;

    /* The line that was sent last. */
    enum input_kind result;
    char *line;
    struct buffer line_origins;
} editor;

bool editor_use_utf8(void)
{
    if (setlocale(LC_CTYPE, "") && strcmp(nl_langinfo(CODESET), "UTF-8") == 0)
        return true;
    /* Readline sets the locale again from the environment. */
    setenv("LC_ALL", "C.UTF-8", true);
    setlocale(LC_CTYPE, "");
    return false;
}

struct input_line editor_input_line(void)
{
    if (!editor.begun)
        return (struct input_line){PROMPT, span_of(""), 0};
    return (struct input_line){
        rl_display_prompt, {rl_line_buffer, (size_t)rl_end}, (size_t)rl_point};
}

void editor_remember(const char *line, bool literal)
{
    SCOPED(origins_free) struct line_origins entry = {0};
    origins_follow(&entry, span_of(line), 0, NULL, literal ? ORIGIN_PASTED : ORIGIN_UNKNOWN);
    recall_add(line, buffer_text(&entry.origins));
}

/* The origins of a line that the history has brought back; null if it is no such line. */
static const char *recalled_origins(void)
{
    bool is_unsent =
        !current_history() && strcmp(buffer_text(&editor.unsent.text), rl_line_buffer) == 0;
    return is_unsent ? buffer_text(&editor.unsent.origins) : recall_origins(rl_line_buffer);
}

/* Call after each change to the line. The arguments are those of origins_follow. */
static void follow_line(const char *expected, enum origin origin)
{
    const char *recalled = editor.recalling ? recalled_origins() : NULL;
    if (recalled)
        origins_set(&editor.current, rl_line_buffer, recalled);
    origins_follow(&editor.current, span_of(rl_line_buffer), (size_t)rl_point, expected, origin);
}

void editor_forget(void)
{
    rl_clear_history();
}

/* Readline's hooks. */

static int has_byte(void)
{
    return editor.unread.size > 0;
}

/* A command that reads past its own key is aborted, since nothing here may block. */
static int next_byte(FILE *stream UNUSED)
{
    if (!has_byte())
        return ABORT_CHAR;
    editor.unread.size--;
    return (unsigned char)*editor.unread.data++;
}

static void draw_nothing(void)
{
}

/* Call before every move through the history. Readline 8.2 would keep the line's undo list in the
 * history and could free it twice, so an edited entry is kept as a new one instead. */
static void leave_line(void)
{
    if (rl_undo_list && current_history())
        recall_add(rl_line_buffer, buffer_text(&editor.current.origins));
    if (!current_history() && !readline_is_searching())
        origins_set(&editor.unsent, rl_line_buffer, buffer_text(&editor.current.origins));
    rl_free_undo_list();
    editor.recalling = true;
}

static bool is_pasted(const char *at)
{
    return origins_at(&editor.current, (size_t)(at - rl_line_buffer)) == ORIGIN_PASTED;
}

/* Pasted quotes open no block. */
static enum quoting quoting(void)
{
    const char *quotes = quotes_opening(editor_input_line().text.data);
    return !quotes || is_pasted(rl_line_buffer) || is_pasted(quotes)
               ? QUOTES_NONE
               : quotes_state(editor_input_line().text);
}

static void end_line(char *line)
{
    struct buffer *origins = &editor.line_origins;
    follow_line("", ORIGIN_UNKNOWN); /* Enter may have ended a search */
    buffer_free(origins);
    for (size_t i = 0; line && line[i]; i++) {
        char origin = (char)origins_at(&editor.current, i);
        buffer_append(origins, &origin, 1);
    }
    bool is_block = line && quoting() == QUOTES_CLOSED, is_message = is_block && *line != '/';
    if (is_block)
        origins_unquote(line, origins);
    rl_callback_handler_remove();
    editor.begun = false;
    free(editor.line);
    editor.line = line;
    editor.result = INPUT_END;
    if (line) {
        is_message |= origins_make_literal(line, buffer_text(origins));
        editor.result = is_message ? INPUT_MESSAGE : INPUT_LINE;
        recall_add(line, buffer_text(origins));
    }
    origins_free(&editor.current);
}

/* Commands that keys are bound to. */

/* Quotes that a paste ends in do not close a block. */
static bool is_block_open(void)
{
    return quoting() == QUOTES_OPEN || (quoting() == QUOTES_CLOSED && editor.just_pasted);
}

static int send_line(int count, int key)
{
    if (!is_block_open())
        return rl_newline(count, key);
    rl_insert_text("\n");
    return 0;
}

/* False if the input line has no row there. */
static bool move_by_row(bool up)
{
    struct input_line input_line = editor_input_line();
    struct wrapped_place place = wrap_place_of(input_line.text, editor.width, input_line.cursor);
    if (place.row ==
        (up ? 0 : wrap_place_of(input_line.text, editor.width, input_line.text.size).row))
        return false;
    place.row = up ? place.row - 1 : place.row + 1;
    rl_point = (int)wrap_offset_of(input_line.text, editor.width, place);
    return true;
}

static int move_up(int count, int key)
{
    if (move_by_row(true))
        return 0;
    leave_line();
    return rl_get_previous_history(count, key);
}

static int move_down(int count, int key)
{
    if (move_by_row(false))
        return 0;
    leave_line();
    return rl_get_next_history(count, key);
}

bool editor_open(const struct display_setup *setup, word_lister *monitor_words, FILE *echo,
                 struct error *error)
{
    editor.width = INT_MAX;
    if (!echo) {
        editor.sink = fopen("/dev/null", "we");
        if (!editor.sink)
            return FAIL(error, "/dev/null: %s", strerror(errno));
        rl_redisplay_function = draw_nothing;
    }
    rl_readline_name = "vitro";
    rl_outstream = echo ? echo : editor.sink;
    rl_catch_signals = rl_catch_sigwinch = rl_change_environment = false;
    rl_prep_term_function = NULL;
    rl_deprep_term_function = NULL;
    rl_getc_function = next_byte;
    rl_input_available_hook = has_byte;
    rl_tty_set_echoing(echo != NULL);
    completion_open(setup, monitor_words, !echo);
    bindings_install(&(struct editor_commands){send_line, move_up, move_down}, !echo);
    using_history();
    rl_initialize();
    readline_measure_terminal();
    /* Pastes arrive whole; readline must not look for them itself. */
    rl_variable_bind("enable-bracketed-paste", "off");
    return true;
}

void editor_close(void)
{
    rl_callback_handler_remove();
    rl_clear_history();
    completion_close();
    free(editor.line);
    buffer_free(&editor.line_origins);
    origins_free(&editor.current);
    origins_free(&editor.unsent);
    if (editor.sink)
        fclose(editor.sink);
    memset(&editor, 0, sizeof editor);
}

void editor_begin(void)
{
    if (!editor.begun)
        rl_callback_handler_install(PROMPT, end_line);
    editor.begun = true;
}

/* In emacs mode a lone ESC would turn the next key, however late, into a Meta command. */
static bool wants_escape(void)
{
    return rl_editing_mode == VI_MODE || readline_is_searching();
}

static void insert_paste(const char *text)
{
    /* A non-incremental search keeps its pattern in the line, and so takes the paste. */
    if (!RL_ISSTATE(RL_STATE_NSEARCH))
        readline_end_command();
    editor.recalling = false;
    follow_line("", ORIGIN_UNKNOWN);
    rl_insert_text(text);
    follow_line(NULL, ORIGIN_PASTED);
    rl_redisplay_function();
}

static void feed(struct key key)
{
    editor.recalling = readline_is_searching();
    if (readline_prepare_for_key(key.text))
        leave_line();
    editor.unread = key.text;
    while (editor.begun && has_byte())
        rl_callback_read_char();
    editor.unread.size = 0;
    readline_repair_line();
    char typed[EXTENDED_KEY_MAX];
    snprintf(typed, sizeof typed, "%.*s", SPAN_ARGUMENTS(key.text));
    const char *expected = key_is(key, "\t") ? NULL : strchr(typed, '\r') ? "\n" : typed;
    if (editor.begun)
        follow_line(expected, key.in_burst ? ORIGIN_UNKNOWN : ORIGIN_TYPED);
}

struct input editor_press(struct key key)
{
    editor_begin();
    editor.result = INPUT_NONE;
    completion_forget_matches();
    if (key.kind == PRESS_PASTE)
        insert_paste(key.text.data);
    else if (key.kind != PRESS_ESCAPE || wants_escape())
        feed(key);
    editor.just_pasted = key.kind == PRESS_PASTE;
    const char *origins = editor.line_origins.failed ? NULL : editor.line_origins.data;
    return (struct input){.kind = editor.result, .text = editor.line, .origins = origins};
}

enum input_kind editor_peek(struct buffer *text)
{
    struct span line = editor_input_line().text;
    buffer_append(text, line.data, line.size);
    if (quoting() == QUOTES_OPEN)
        buffer_append_text(text, "\n" TRIPLE_QUOTES);
    if (quoting() == QUOTES_NONE || text->failed)
        return origins_make_literal(line.data, buffer_text(&editor.current.origins)) ? INPUT_MESSAGE
                                                                                     : INPUT_LINE;
    quotes_remove(text->data);
    buffer_truncate(text, strlen(text->data));
    return line.data[0] == '/' ? INPUT_LINE : INPUT_MESSAGE;
}

const char *editor_hint(void)
{
    if (editor.begun && is_block_open())
        return "Enter adds a line; \"\"\" and Enter send the block.";
    if (*completion_matches_text() || *editor_input_line().text.data != '!' ||
        is_pasted(rl_line_buffer))
        return completion_matches_text();
    return strchr(buffer_text(&editor.current.origins), ORIGIN_PASTED)
               ? "A command with pasted text is not run."
               : "Enter runs this in your shell; a space before ! makes it a message.";
}

void editor_replace(const char *text)
{
    SCOPED_BUFFER printable = {0};
    text_append_printable(&printable, span_of(text));
    editor_begin();
    readline_end_command();
    rl_delete_text(0, rl_end);
    rl_point = 0;
    insert_paste(buffer_text(&printable));
}

void editor_cancel(void)
{
    if (!editor.begun)
        return;
    readline_end_command();
    recall_add(rl_line_buffer, buffer_text(&editor.current.origins));
    origins_free(&editor.current);
    rl_point = rl_end;
    rl_redisplay_function();
    rl_crlf();
    rl_free_line_state();
    rl_callback_handler_remove();
    completion_forget_matches();
    editor.begun = false;
}

void editor_hide(void)
{
    if (!editor.begun)
        return;
    rl_clear_visible_line();
    rl_on_new_line();
    fflush(rl_outstream);
}

void editor_resize(void)
{
    editor_hide();
    readline_measure_terminal();
    editor_show_again();
}

void editor_show_again(void)
{
    if (editor.begun)
        rl_forced_update_display();
}

void editor_set_width(int width)
{
    editor.width = width;
}
