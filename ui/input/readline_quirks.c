#include "ui/input/readline_quirks.h"

#include <stdio.h>

#include <readline/readline.h>

enum { MIN_COLUMNS = 10 };

bool readline_is_searching(void)
{
    return RL_ISSTATE(RL_STATE_ISEARCH | RL_STATE_NSEARCH);
}

void readline_measure_terminal(void)
{
    int rows;
    int columns;
    rl_reset_screen_size();
    rl_get_screen_size(&rows, &columns);
    if (columns < MIN_COLUMNS)
        rl_set_screen_size(rows, MIN_COLUMNS);
}

/* One cleanup ends one state, and vi's "d2" is in two. */
void readline_end_command(void)
{
    rl_callback_sigcleanup();
    rl_callback_sigcleanup();
    /* Vi's "3S" leaves keys of its own in readline's queue. */
    while (rl_read_key() != ABORT_CHAR)
        ;
}

static bool walks_history(rl_command_func_t *command)
{
    for (FUNMAP **entry = funmap; *entry; entry++)
        if ((*entry)->function == command)
            return strstr((*entry)->name, "history") || strstr((*entry)->name, "search");
    return false;
}

bool readline_prepare_for_key(struct span key)
{
    int type = ISFUNC;
    rl_command_func_t *command = rl_function_of_keyseq_len(key.data, key.size, NULL, &type);
    /* Readline crashes on a prefix key, such as Ctrl-X, during a search. */
    if (type == ISKMAP && key.data[0] != ESC && RL_ISSTATE(RL_STATE_ISEARCH))
        readline_end_command();
    return type == ISFUNC && walks_history(command);
}

void readline_repair_line(void)
{
    int size = (int)strnlen(rl_line_buffer, rl_end > 0 ? (size_t)rl_end : 0);
    if (size != rl_end)
        rl_free_undo_list();
    rl_end = size;
    rl_line_buffer[size] = '\0';
    if (rl_point < 0 || rl_point > size)
        rl_point = size;
}
