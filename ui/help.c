#include "ui/help.h"

#include <stdio.h>

static const char *const headings[TOPIC_COUNT] = {
    [TOPIC_BASICS] = "CHAT",
    [TOPIC_FILES] = "WORK WITH FILES",
    [TOPIC_TURNS] = "REDO A TURN",
    [TOPIC_MODEL] = "STEER THE MODEL",
    [TOPIC_TRANSCRIPT] = "READ BACK",
    [TOPIC_SAVED] = "KEEP AND FIND CHATS",
    [TOPIC_MONITOR] = "WATCH THE ENGINE",
};

static const struct key_row {
    struct help_row row;
    enum help_topic topic;
    bool full_screen_only;
} key_rows[] = {
    {{"Enter", "send; during a reply it waits its turn"}, TOPIC_BASICS, false},
    {{"Alt-Enter", "add a line; often Shift-Enter too"}, TOPIC_BASICS, false},
    {{"Ctrl-J", "add a line, where Alt-Enter is taken"}, TOPIC_BASICS, true},
    {{"\"\"\"", "open or close a block of several lines"}, TOPIC_BASICS, false},
    {{"Up, Down, Ctrl-R", "recall or search earlier messages"}, TOPIC_BASICS, false},
    {{"Tab", "complete a command, setting, model or path"}, TOPIC_BASICS, false},
    {{"Alt-E", "write the message in $VISUAL or $EDITOR"}, TOPIC_BASICS, false},
    {{"Ctrl-X Ctrl-E", "Alt-E, in vi mode too; likewise the other letters"}, TOPIC_BASICS, false},
    {{"Ctrl-C", "stop the reply, or else clear the line"}, TOPIC_BASICS, false},
    {{"Ctrl-D", "quit, on an empty line"}, TOPIC_BASICS, false},
    {{"@PATH", "typed in a message, attach a file or a folder"}, TOPIC_FILES, false},
    {{"!COMMAND", "run it and attach its output; a space first sends it"}, TOPIC_FILES, false},
    {{"Ctrl-Up, Ctrl-Down", "select a turn for these commands, /copy and /write"},
     TOPIC_TURNS,
     true},
    {{"Shift-Left, -Right", "walk the branches that /retry and /edit made"}, TOPIC_TURNS, false},
    {{"Alt-I", "inspect the reply's tokens and their alternatives"}, TOPIC_TURNS, false},
    {{"PageUp, PageDown", "scroll; Ctrl-Home and Ctrl-End jump"}, TOPIC_TRANSCRIPT, true},
    {{"Alt-S", "search the transcript"}, TOPIC_TRANSCRIPT, true},
    {{"Alt-V", "show the bare text, to select with the mouse"}, TOPIC_TRANSCRIPT, true},
    {{"Alt-H", "unfold, hide or fold the thinking; unfold tool calls"}, TOPIC_TRANSCRIPT, true},
};

/* These two subtract from `*index` the rows that they skip. */

static bool find_command(command_lister *commands, enum help_topic topic, size_t *index,
                         struct help_row *row)
{
    enum help_topic its_topic;
    const struct command_help *command;
    for (size_t i = 0; (command = commands(i, &its_topic)); i++) {
        if (its_topic == topic && (*index)-- == 0) {
            snprintf(row->term, sizeof row->term, "%s %s", command->name, command->arguments);
            row->meaning = command->summary;
            return true;
        }
    }
    return false;
}

static bool find_key(bool full_screen, enum help_topic topic, size_t *index, struct help_row *row)
{
    for (const struct key_row *key = key_rows; key < key_rows + COUNT_OF(key_rows); key++) {
        if (key->topic == topic && (full_screen || !key->full_screen_only) && (*index)-- == 0) {
            *row = key->row;
            return true;
        }
    }
    return false;
}

bool help_row_at(command_lister *commands, key_lister *monitor_keys, size_t index,
                 struct help_row *row)
{
    *row = (struct help_row){"", ""};
    for (enum help_topic topic = 0; topic < TOPIC_COUNT; topic++) {
        if (topic > 0 && index-- == 0)
            return true;
        if (index-- == 0) {
            snprintf(row->term, sizeof row->term, "%s", headings[topic]);
            return true;
        }
        if (find_command(commands, topic, &index, row) ||
            find_key(monitor_keys != NULL, topic, &index, row))
            return true;
    }
    if (!monitor_keys || !monitor_keys(index))
        return false;
    *row = *monitor_keys(index);
    return true;
}
