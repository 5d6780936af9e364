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
    enum help_topic topic;
    struct help_row row;
    bool full_screen_only;
} key_rows[] = {
    {TOPIC_BASICS, {"Enter", "send; during a reply it waits its turn"}, false},
    {TOPIC_BASICS, {"Alt-Enter", "add a line; often Shift-Enter too"}, false},
    {TOPIC_BASICS, {"Ctrl-J", "add a line, where Alt-Enter is taken"}, true},
    {TOPIC_BASICS, {"\"\"\"", "open or close a block of several lines"}, false},
    {TOPIC_BASICS, {"Up, Down, Ctrl-R", "recall or search earlier messages"}, false},
    {TOPIC_BASICS, {"Tab", "complete a command, setting, model or path"}, false},
    {TOPIC_BASICS, {"Alt-E", "write the message in $VISUAL or $EDITOR"}, false},
    {TOPIC_BASICS, {"Ctrl-X Ctrl-E", "Alt-E, in vi mode too; likewise the other letters"}, false},
    {TOPIC_BASICS, {"Ctrl-C", "stop the reply, or else clear the line"}, false},
    {TOPIC_BASICS, {"Ctrl-D", "quit, on an empty line"}, false},
    {TOPIC_FILES, {"@PATH", "typed in a message, attach a file or a folder"}, false},
    {TOPIC_FILES, {"!COMMAND", "run it and attach its output; a space first sends it"}, false},
    {TOPIC_TURNS,
     {"Ctrl-Up, Ctrl-Down", "select a turn for these commands, /copy and /write"},
     true},
    {TOPIC_TURNS, {"Shift-Left, -Right", "walk the branches that /retry and /edit made"}, false},
    {TOPIC_TURNS, {"Alt-I", "inspect the reply's tokens and their alternatives"}, false},
    {TOPIC_TRANSCRIPT, {"PageUp, PageDown", "scroll; Ctrl-Home and Ctrl-End jump"}, true},
    {TOPIC_TRANSCRIPT, {"Alt-S", "search the transcript"}, true},
    {TOPIC_TRANSCRIPT, {"Alt-V", "show the bare text, to select with the mouse"}, true},
    {TOPIC_TRANSCRIPT, {"Alt-H", "unfold, hide or fold the thinking; unfold tool calls"}, true},
};

/* Both count `*index` down by the rows that they pass. */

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
