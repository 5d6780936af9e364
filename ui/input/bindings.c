#include "ui/input/bindings.h"

#include <stdio.h>

#include <readline/readline.h>

static enum shortcut asked;

enum shortcut bindings_take_shortcut(void)
{
    enum shortcut shortcut = asked;
    asked = SHORTCUT_NONE;
    return shortcut;
}

/* Readline identifies a command only by its address, so each shortcut needs a function. */
#define SHORTCUT_COMMAND(name, shortcut)              \
    static int name(int count UNUSED, int key UNUSED) \
    {                                                 \
        asked = (shortcut);                           \
        return 0;                                     \
    }

SHORTCUT_COMMAND(ask_editor, SHORTCUT_EDITOR)
SHORTCUT_COMMAND(ask_search, SHORTCUT_SEARCH)
SHORTCUT_COMMAND(ask_inspect, SHORTCUT_INSPECT)
SHORTCUT_COMMAND(ask_bare, SHORTCUT_BARE)
SHORTCUT_COMMAND(ask_reasoning, SHORTCUT_REASONING)

/* Alt with the letter, or Ctrl-X and then Ctrl with it. Vi mode has only the second, since there
 * Alt cannot be distinguished from Esc. */
static const struct {
    const char *name;
    char letter;
    rl_command_func_t *command;
} shortcuts[] = {
    {"vitro-editor", 'e', ask_editor},      {"vitro-find", 's', ask_search},
    {"vitro-tokens", 'i', ask_inspect},     {"vitro-bare-text", 'v', ask_bare},
    {"vitro-thinking", 'h', ask_reasoning},
};

static int insert_newline(int count UNUSED, int key UNUSED)
{
    rl_insert_text("\n");
    return 0;
}

static void bind_everywhere(const char *keys, rl_command_func_t *command)
{
    rl_bind_keyseq_in_map(keys, command, emacs_standard_keymap);
    rl_bind_keyseq_in_map(keys, command, vi_insertion_keymap);
    rl_bind_keyseq_in_map(keys, command, vi_movement_keymap);
}

static void bind_shortcuts(void)
{
    if (vi_insertion_keymap[CTRL('x')].type == ISFUNC)
        rl_unbind_key_in_map(CTRL('x'), vi_insertion_keymap);
    for (size_t i = 0; i < COUNT_OF(shortcuts); i++) {
        char letter = shortcuts[i].letter;
        rl_add_funmap_entry(shortcuts[i].name, shortcuts[i].command);
        rl_bind_key_in_map(letter, shortcuts[i].command, emacs_meta_keymap);
        bind_everywhere((char[]){CTRL('x'), (char)CTRL(letter), '\0'}, shortcuts[i].command);
    }
}

void bindings_install(const struct editor_commands *commands, bool full_screen)
{
    /* With a custom redisplay function, readline skips terminfo and leaves these keys unbound. */
    const struct {
        const char *keys;
        rl_command_func_t *command;
    } bindings[] = {
        {"\r", commands->send},
        /* In line mode, programs that drive a terminal send Ctrl-J for Enter. */
        {"\n", full_screen ? insert_newline : commands->send},
        {"\033\r", insert_newline}, /* Alt-Enter, and Shift-Enter as translated */
        {"\033[A", commands->up},
        {"\033OA", commands->up},
        {"\033[B", commands->down},
        {"\033OB", commands->down},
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
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        bind_everywhere(bindings[i].keys, bindings[i].command);
    rl_add_funmap_entry("vitro-send", commands->send);
    rl_add_funmap_entry("vitro-add-line", insert_newline);
    bind_shortcuts();
    /* Vi's own searches corrupt memory in readline 8.2. */
    for (const char *key = "/?nN"; *key; key++)
        rl_bind_key_in_map(*key, rl_reverse_search_history, vi_movement_keymap);
}
