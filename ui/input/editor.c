#include "ui/input/editor.h"

#include <errno.h>
#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>

#include <readline/history.h>
#include <readline/readline.h>

#include "ui/text/wrap.h"

#define PROMPT "> "
#define PASTED_MARK "pasted"

enum {
    MIN_COLUMNS = 10,
    VI_MODE = 0, /* of rl_editing_mode */
};

static struct {
    command_lister *commands;
    FILE *sink; /* takes readline's output when the caller draws */
    int width;
    bool begun;
    struct span unread; /* of the key being pressed */
    bool pasted_slash;  /* the draft begins with a slash that nobody typed */
    enum input_kind result;
    char *line;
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

struct draft editor_draft(void)
{
    if (!editor.begun)
        return (struct draft){PROMPT, span_of(""), 0};
    return (struct draft){rl_display_prompt, {rl_line_buffer, (size_t)rl_end}, (size_t)rl_point};
}

/* Readline's hooks. */

static int has_byte(void)
{
    return editor.unread.size > 0;
}

/* A command that reads past its own key is aborted, since nothing here may block. */
static int next_byte(FILE *stream)
{
    (void)stream;
    if (!has_byte())
        return ABORT_CHAR;
    editor.unread.size--;
    return (unsigned char)*editor.unread.data++;
}

static void draw_nothing(void)
{
}

static void list_nothing(char **matches, int count, int longest)
{
    (void)matches, (void)count, (void)longest;
}

/* A line that was no command must be none when it is recalled. The history's time stamp, which
 * nothing else uses, carries that mark. */
static bool is_marked(const HIST_ENTRY *entry)
{
    return entry && entry->timestamp && strcmp(entry->timestamp, PASTED_MARK) == 0;
}

static void remember(const char *line)
{
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (!*line)
        return;
    if (!last || strcmp(last->line, line) != 0)
        add_history(line);
    add_history_time(editor.pasted_slash ? PASTED_MARK : "");
}

/* Comes before every move through the history. Readline 8.2 would keep the line's undo list in the
 * history and could free it twice, so an edited entry is kept as a new one instead. */
static void leave_line(void)
{
    if (rl_undo_list && current_history())
        remember(rl_line_buffer);
    rl_free_undo_list();
}

static void end_line(char *line)
{
    rl_callback_handler_remove();
    editor.begun = false;
    free(editor.line);
    editor.line = line;
    editor.result = !line ? INPUT_END : editor.pasted_slash ? INPUT_MESSAGE : INPUT_LINE;
    if (line)
        remember(line);
    editor.pasted_slash = false;
}

static char *next_completion(const char *prefix, int calls)
{
    static size_t index;
    if (calls == 0)
        index = 0;
    while (editor.commands(index)) {
        const char *name = editor.commands(index++)->name;
        if (strncmp(name, prefix, strlen(prefix)) == 0)
            return strdup(name);
    }
    return NULL;
}

static char **complete(const char *word, int start, int end)
{
    (void)end;
    rl_attempted_completion_over = true;
    return start == 0 ? rl_completion_matches(word, next_completion) : NULL;
}

/* Commands that keys are bound to. */

static int insert_newline(int count, int key)
{
    (void)count, (void)key;
    rl_insert_text("\n");
    return 0;
}

/* False if the draft has no row there. */
static bool move_by_row(bool up)
{
    struct draft draft = editor_draft();
    struct wrapped_place place = wrap_place_of(draft.text, editor.width, draft.cursor);
    if (place.row == (up ? 0 : wrap_place_of(draft.text, editor.width, draft.text.size).row))
        return false;
    place.row = up ? place.row - 1 : place.row + 1;
    rl_point = (int)wrap_offset_of(draft.text, editor.width, place);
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

/* Readline skips terminfo when another draws for it, which leaves the usual keys unbound. */
static const struct {
    const char *keys;
    rl_command_func_t *command;
} bindings[] = {
    {"\033\r", insert_newline}, /* Alt-Enter */
    {"\033[A", move_up},
    {"\033OA", move_up},
    {"\033[B", move_down},
    {"\033OB", move_down},
    {"\033[1~", rl_beg_of_line},
    {"\033[7~", rl_beg_of_line},
    {"\033[4~", rl_end_of_line},
    {"\033[8~", rl_end_of_line},
    {"\033[3~", rl_delete},
    {"\033[3;5~", rl_kill_word},
    {"\033[1;3D", rl_backward_word},
    {"\033[1;5D", rl_backward_word},
    {"\033[1;3C", rl_forward_word},
    {"\033[1;5C", rl_forward_word},
};

/* Called before ~/.inputrc is read, so that the user's bindings win. */
static void bind_everywhere(const char *keys, rl_command_func_t *command)
{
    rl_bind_keyseq_in_map(keys, command, emacs_standard_keymap);
    rl_bind_keyseq_in_map(keys, command, vi_insertion_keymap);
    rl_bind_keyseq_in_map(keys, command, vi_movement_keymap);
}

/* Readline can divide by zero when it draws on a very narrow terminal. */
static void measure_terminal(void)
{
    int rows;
    int columns;
    rl_reset_screen_size();
    rl_get_screen_size(&rows, &columns);
    if (columns < MIN_COLUMNS)
        rl_set_screen_size(rows, MIN_COLUMNS);
}

bool editor_open(command_lister *commands, FILE *echo, struct error *error)
{
    editor.commands = commands;
    editor.width = INT_MAX;
    if (!echo) {
        editor.sink = fopen("/dev/null", "we");
        if (!editor.sink)
            return FAIL(error, "/dev/null: %s", strerror(errno));
        rl_redisplay_function = draw_nothing;
        rl_completion_display_matches_hook = list_nothing;
        /* Not in line mode, where programs that drive a terminal send Ctrl-J for Enter. */
        bind_everywhere("\n", insert_newline);
    }
    rl_readline_name = "vitro";
    rl_outstream = echo ? echo : editor.sink;
    rl_catch_signals = rl_catch_sigwinch = rl_change_environment = false;
    rl_prep_term_function = NULL;
    rl_deprep_term_function = NULL;
    rl_getc_function = next_byte;
    rl_input_available_hook = has_byte;
    rl_attempted_completion_function = complete;
    rl_tty_set_echoing(echo != NULL);
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        bind_everywhere(bindings[i].keys, bindings[i].command);
    /* Vi's own searches corrupt memory in readline 8.2. */
    for (const char *key = "/?nN"; *key; key++)
        rl_bind_key_in_map(*key, rl_reverse_search_history, vi_movement_keymap);
    using_history();
    rl_initialize();
    measure_terminal();
    /* Pastes arrive whole; readline must not look for them itself. */
    rl_variable_bind("enable-bracketed-paste", "off");
    return true;
}

void editor_close(void)
{
    rl_callback_handler_remove();
    rl_clear_history();
    free(editor.line);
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
    return rl_editing_mode == VI_MODE || RL_ISSTATE(RL_STATE_ISEARCH | RL_STATE_NSEARCH);
}

/* Ends a search or a half-typed command. A call ends one state, and vi's "d2" is in two. */
static void end_command(void)
{
    rl_callback_sigcleanup();
    rl_callback_sigcleanup();
}

static void insert_paste(const char *text)
{
    /* A non-incremental search keeps its pattern in the line, and so takes the paste. */
    if (!RL_ISSTATE(RL_STATE_NSEARCH))
        end_command();
    if (rl_point == 0 && text[0])
        editor.pasted_slash = text[0] == '/';
    rl_insert_text(text);
    rl_redisplay_function();
}

static bool walks_history(rl_command_func_t *command)
{
    for (FUNMAP **entry = funmap; *entry; entry++)
        if ((*entry)->function == command)
            return strstr((*entry)->name, "history") || strstr((*entry)->name, "search");
    return false;
}

static void prepare_for(struct span key)
{
    int type = ISFUNC;
    rl_command_func_t *command = rl_function_of_keyseq_len(key.data, key.size, NULL, &type);
    if (type == ISFUNC && walks_history(command))
        leave_line();
    /* Readline 8.2 crashes on a prefix key, such as Ctrl-X, during a search. */
    if (type == ISKMAP && key.data[0] != ESC && RL_ISSTATE(RL_STATE_ISEARCH))
        end_command();
}

static void feed(struct span bytes)
{
    prepare_for(bytes);
    int recalled = where_history();
    editor.unread = bytes;
    while (editor.begun && has_byte())
        rl_callback_read_char();
    editor.unread.size = 0;
    if (rl_point > rl_end)
        rl_point = rl_end;
    if (editor.begun && where_history() != recalled)
        editor.pasted_slash = is_marked(current_history());
    if (editor.begun && rl_line_buffer[0] != '/')
        editor.pasted_slash = false;
}

struct input editor_press(struct key key)
{
    editor_begin();
    editor.result = INPUT_NONE;
    if (key.kind == PRESS_PASTE)
        insert_paste(key.text.data);
    else if (key.kind != PRESS_ESCAPE || wants_escape())
        feed(key.text);
    return (struct input){.kind = editor.result, .text = editor.line};
}

void editor_cancel(void)
{
    if (!editor.begun)
        return;
    end_command();
    /* Enter is readline's one way to end a line tidily. */
    feed(span_of("\r"));
}

void editor_resize(void)
{
    if (editor.begun)
        rl_clear_visible_line();
    measure_terminal();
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
