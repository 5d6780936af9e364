#include "app/chat/slash.h"

#include <ctype.h>
#include <stdlib.h>

#include "app/chat/slash_commands.h"

#define BLANKS " \t\n"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ?"

enum {
    LONGEST_NAME = 16
};

// clang-format off
static const struct slash_command commands[] = {
    {{"/help", "", "list the commands and keys"},
     .run = slash_show_help},
    {{"/new", "", "start a new conversation"},
     .run = slash_new, WAITS_ITS_TURN | PREPARES | RUNS_AT_EXIT},
    {{"/system", "[TEXT|off]", "show, set or remove the system prompt"},
     .run = slash_system, WAITS_ITS_TURN | PREPARES | RUNS_AT_EXIT, "off "},
    {{"/set", "[NAME VALUE]", "list the settings, or change one"},
     .run = slash_set, WAITS_ITS_TURN | TAKES_SETTING | PREPARES | RUNS_AT_EXIT,
     NULL, slash_check_set},
    {{"/show", "[PART]", "show the model, settings and system prompt"},
     .run = slash_show, 0, "model settings system ", slash_check_show},
    {{"/model", "[NAME]", "list the models, or go on with another"},
     .run = slash_model, WAITS_ITS_TURN | TAKES_MODEL | PREPARES},
    {{"/think", "[WORD|N]", "on, off, auto, show, hide, or N tokens at most"},
     .run = slash_think, WAITS_ITS_TURN | PREPARES | RUNS_AT_EXIT,
     "on off auto show hide ", slash_check_think},
    {{"/read", "[FILE...|off]", "attach text files to the next message"},
     .run = slash_read, WAITS_ITS_TURN | TAKES_PATH | PREPARES, NULL, slash_check_read},
    {{"/editor", "[TEXT]", "write a message in $VISUAL or $EDITOR"},
     .run = slash_editor, NEEDS_A_PERSON},
    {{"/retry", "", "answer the last message again"},
     .run = slash_retry, WAITS_ITS_TURN | ASKS_MODEL},
    {{"/undo", "", "take back the last message and its reply"},
     .run = slash_undo, WAITS_ITS_TURN | PREPARES | RUNS_AT_EXIT},
    {{"/edit", "[TEXT]", "change the last message, in a new branch"},
     .run = slash_edit, WAITS_ITS_TURN | ASKS_MODEL, NULL, slash_check_edit},
    {{"/continue", "", "go on with a reply that was cut short"},
     .run = slash_continue, WAITS_ITS_TURN | ASKS_MODEL},
    {{"/branches", "[N]", "list the branches, or go to one"},
     .run = slash_branches, WAITS_ITS_TURN | PREPARES | RUNS_AT_EXIT, NULL, slash_check_number},
    {{"/tokens", "[N M]", "inspect the reply; give token N alternative M"},
     .run = slash_tokens, WAITS_ITS_TURN | ASKS_MODEL, NULL, slash_check_tokens},
    {{"/find", "TEXT", "search this conversation"},
     .run = slash_find, NEEDS_A_PERSON},
    {{"/copy", "[N]", "copy the reply, or its Nth code block"},
     .run = slash_copy, NEEDS_A_PERSON},
    {{"/chats", "[WORDS]", "search the saved chats"},
     .run = slash_chats, NEEDS_A_PERSON},
    {{"/load", "[ID|TITLE]", "go on with a saved chat"},
     .run = slash_load, WAITS_ITS_TURN | NEEDS_A_PERSON | PREPARES},
    {{"/save", "[TITLE]", "name this chat; it is saved as it goes"},
     .run = slash_save, WAITS_ITS_TURN | NEEDS_A_PERSON | RUNS_AT_EXIT},
    {{"/export", "[-f] [FILE]", "write the chat as .md, .json or .replay"},
     .run = slash_export, WAITS_ITS_TURN | TAKES_PATH | RUNS_AT_EXIT},
    {{"/context", "", "show what fills the context"},
     .run = slash_context},
    {{"/stats", "", "show tokens, seeds and each kernel's time"},
     .run = slash_stats},
    {{"/profile", "[FILE]", "write the profile so far as JSON"},
     .run = slash_profile, TAKES_PATH},
    {{"/monitor", "[WORD...]", "hide, enlarge or freeze the monitor, or pick a view"},
     .run = slash_monitor},
    {{"/quit", "", "leave vitro"},
     .run = slash_quit},
};
// clang-format on

/* The spellings of other programs. */
static const struct alias {
    const char *name, *command;
    const char *argument; /* if it stands for one too */
} aliases[] = {
    {"/?", "/help", NULL},         {"/clear", "/new", NULL},        {"/reset", "/new", NULL},
    {"/regen", "/retry", NULL},    {"/regenerate", "/retry", NULL}, {"/bye", "/quit", NULL},
    {"/exit", "/quit", NULL},      {"/upload", "/read", NULL},      {"/file", "/read", NULL},
    {"/nothink", "/think", "off"}, {"/info", "/show", NULL},
};

const struct command_help *slash_help(size_t index)
{
    return index < COUNT_OF(commands) ? &commands[index].help : NULL;
}

static const struct alias *alias_named(struct span name)
{
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (span_equals(name, aliases[i].name))
            return &aliases[i];
    return NULL;
}

bool slash_parse(const char *text, struct slash_line *line)
{
    if (text[0] != '/')
        return false;
    struct span name = {text, 1 + strspn(text + 1, NAME_CHARACTERS)};
    const char *rest = text + name.size;
    size_t gap = strspn(rest, BLANKS);
    if (*rest && (gap == 0 || name.size == 1))
        return false;

    *line = (struct slash_line){.name = name, .argument = span_of(rest + gap)};
    while (line->argument.size > 0 && strchr(BLANKS, line->argument.data[line->argument.size - 1]))
        line->argument.size--;
    const struct alias *alias = alias_named(name);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (span_equals(alias ? span_of(alias->command) : name, commands[i].help.name))
            line->command = &commands[i];
    return true;
}

/* The fewest insertions, deletions, changes and swaps of neighbours that lead from one to the
 * other. The start of a name is as near as one slip. */
static size_t distance(struct span typed, const char *name)
{
    size_t rows = size_min(typed.size, LONGEST_NAME), columns = strlen(name);
    size_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            cost[i][j] = i + j;
            if (i == 0 || j == 0)
                continue;
            int letter = tolower((unsigned char)typed.data[i - 1]);
            cost[i][j] = size_min(size_min(cost[i - 1][j], cost[i][j - 1]) + 1,
                                  cost[i - 1][j - 1] + (letter != name[j - 1]));
            if (i > 1 && j > 1 && letter == name[j - 2] && typed.data[i - 2] == name[j - 1])
                cost[i][j] = size_min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    bool starts_it = rows > 2 && rows < columns && cost[rows][rows] == 0;
    return starts_it ? 1 : cost[rows][columns];
}

/* Null if nothing is near. */
static const char *nearest_name(struct span typed)
{
    const char *nearest = NULL;
    size_t least = size_min(typed.size / 2, 3) + 1;
    for (size_t i = 0; i < COUNT_OF(commands) + COUNT_OF(aliases); i++) {
        const char *name =
            i < COUNT_OF(commands) ? commands[i].help.name : aliases[i - COUNT_OF(commands)].name;
        if (distance(typed, name) < least) {
            least = distance(typed, name);
            nearest = name;
        }
    }
    return nearest;
}

/* The caller frees it. Null if the command is unknown, or the argument stray or missing. */
static char *take_argument(struct slash_line line, struct error *error)
{
    if (!line.command) {
        const char *nearest = nearest_name(line.name);
        error_set(error, "unknown command %.*s; %s%s%s", SPAN_ARGUMENTS(line.name),
                  nearest ? "did you mean " : "/help lists the commands", nearest ? nearest : "",
                  nearest ? "?" : "");
        return NULL;
    }
    const struct alias *alias = alias_named(line.name);
    const char *implied = alias ? alias->argument : NULL;
    const char *usage = line.command->help.arguments;
    char *argument = NULL;
    if (line.argument.size > 0 && (implied || !*usage))
        error_set(error, "%.*s takes no argument", SPAN_ARGUMENTS(line.name));
    else if (line.argument.size == 0 && *usage && *usage != '[')
        error_set(error, "usage: %s %s", line.command->help.name, usage);
    else if (!(argument =
                   implied ? strdup(implied) : strndup(line.argument.data, line.argument.size)))
        error_set(error, "out of memory");
    return argument;
}

bool slash_run(struct chat *chat, struct slash_line line, struct error *error)
{
    char *argument = take_argument(line, error);
    bool done = argument && line.command->run(chat, argument, error);
    free(argument);
    return done;
}

bool slash_check(const char *text, const char *folder, struct error *error)
{
    struct slash_line line;
    if (!slash_parse(text, &line))
        return true;
    if (line.command && line.command->traits & NEEDS_A_PERSON)
        return FAIL(error, "%.*s cannot be part of a script", SPAN_ARGUMENTS(line.name));
    char *argument = take_argument(line, error);
    bool sound = argument && (!line.command->check || line.command->check(argument, folder, error));
    free(argument);
    return sound;
}

const char *slash_after_word(const char *text, const char *word)
{
    size_t size = strcspn(text, BLANKS);
    return span_equals((struct span){text, size}, word) ? text + size + strspn(text + size, BLANKS)
                                                        : NULL;
}

bool slash_number(const char *text, size_t *number, struct error *error)
{
    char *end;
    *number = strtoul(text, &end, 10);
    return (isdigit((unsigned char)*text) && !*end && *number > 0) ||
           FAIL(error, "'%.40s' is not a whole number from 1", text);
}
