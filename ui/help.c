#include "ui/help.h"

#include <stdio.h>

static const struct {
    struct help_row row;
    bool full_screen_only;
} key_rows[] = {
    {{"", ""}, false},
    {{"Enter", "send; during a reply it waits its turn"}, false},
    {{"Alt-Enter", "add a line"}, false},
    {{"Up, Down, Ctrl-R", "recall or search earlier messages"}, false},
    {{"Tab", "complete a command"}, false},
    {{"Ctrl-C", "stop the reply, or else clear the line"}, false},
    {{"Ctrl-D", "quit, on an empty line"}, false},
    {{"Ctrl-J", "add a line, where Alt-Enter is taken"}, true},
    {{"PageUp, PageDown", "scroll; Ctrl-Home and Ctrl-End jump"}, true},
    {{"F2", "hide the monitor, to select with the mouse"}, true},
    {{"F3", "give the monitor the whole screen"}, true},
};

bool help_row_at(command_lister *commands, bool full_screen, size_t index, struct help_row *row)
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
    if (index >= COUNT_OF(key_rows) || (key_rows[index].full_screen_only && !full_screen))
        return false;
    *row = key_rows[index].row;
    return true;
}
