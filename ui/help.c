#include "ui/help.h"

#include <stdio.h>

static const struct {
    struct help_row row;
    bool full_screen_only;
} key_rows[] = {
    {{"", ""}, false},
    {{"Enter", "send; during a reply it waits its turn"}, false},
    {{"Alt-Enter", "add a line; often Shift-Enter too"}, false},
    {{"Ctrl-J", "add a line, where Alt-Enter is taken"}, true},
    {{"\"\"\"", "open or close a block of several lines"}, false},
    {{"Up, Down, Ctrl-R", "recall or search earlier messages"}, false},
    {{"Tab", "complete a command, setting, model or path"}, false},
    {{"Ctrl-C", "stop the reply, or else clear the line"}, false},
    {{"Ctrl-D", "quit, on an empty line"}, false},
    {{"PageUp, PageDown", "scroll; Ctrl-Home and Ctrl-End jump"}, true},
    {{"Ctrl-Up, Ctrl-Down", "select an earlier or a later reply"}, true},
    {{"Shift-Left, -Right", "walk the branches that /retry and /edit made"}, false},
    {{"Alt-E", "write the message in $VISUAL or $EDITOR"}, false},
    {{"Alt-I", "inspect the reply's tokens and their alternatives"}, false},
    {{"Alt-S", "search the transcript"}, true},
    {{"Alt-V", "show the bare text, to select with the mouse"}, true},
    {{"Alt-H", "unfold, hide or fold the thinking; unfold tool calls"}, true},
    {{"Ctrl-X Ctrl-E", "Alt-E, in vi mode too; likewise the other letters"}, false},
};

bool help_row_at(command_lister *commands, key_lister *monitor_keys, size_t index,
                 struct help_row *row)
{
    size_t command_count = 0;
    while (commands(command_count))
        command_count++;
    if (index < command_count) {
        const struct command_help *command = commands(index);
        snprintf(row->term, sizeof row->term, "%s %s", command->name, command->arguments);
        row->meaning = command->summary;
        return true;
    }
    index -= command_count;
    for (size_t i = 0; i < COUNT_OF(key_rows); i++) {
        if ((monitor_keys || !key_rows[i].full_screen_only) && index-- == 0) {
            *row = key_rows[i].row;
            return true;
        }
    }
    if (!monitor_keys || !monitor_keys(index))
        return false;
    *row = *monitor_keys(index);
    return true;
}
