#include "app/chat/slash.h"

#include <stdlib.h>

#include "app/base/spelling.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ?"

/* Every command, in the order of /help. X(TOPIC, name) stands for the `const struct slash_command
 * slash_name` that one of the slash_*.c files defines. */
// clang-format off
#define COMMANDS(X) \
    X(BASICS, help) X(BASICS, new) X(BASICS, editor) X(BASICS, quit) \
    X(FILES, read) X(FILES, write) X(FILES, copy) X(FILES, tools) \
    X(TURNS, retry) X(TURNS, undo) X(TURNS, edit) X(TURNS, continue) X(TURNS, branches) \
    X(TURNS, tokens) \
    X(MODEL, role) X(MODEL, system) X(MODEL, set) X(MODEL, show) X(MODEL, model) X(MODEL, think) \
    X(MODEL, schema) \
    X(TRANSCRIPT, find) \
    X(SAVED, chats) X(SAVED, load) X(SAVED, save) X(SAVED, export) \
    X(MONITOR, context) X(MONITOR, stats) X(MONITOR, profile) X(MONITOR, monitor)
// clang-format on

#define DECLARE(topic, name) extern const struct slash_command slash_##name;
#define ADDRESS(topic, name) &slash_##name,
#define TOPIC(topic, name) TOPIC_##topic,
COMMANDS(DECLARE)
static const struct slash_command *const commands[] = {COMMANDS(ADDRESS)};
static const enum help_topic topics[] = {COMMANDS(TOPIC)};

/* The names that other programs use. */
static const struct slash_alias {
    const char *name, *command;
    const char *argument; /* implied by the alias; may be null */
} aliases[] = {
    {"/?", "/help", NULL},         {"/clear", "/new", NULL},        {"/reset", "/new", NULL},
    {"/regen", "/retry", NULL},    {"/regenerate", "/retry", NULL}, {"/bye", "/quit", NULL},
    {"/exit", "/quit", NULL},      {"/upload", "/read", NULL},      {"/file", "/read", NULL},
    {"/nothink", "/think", "off"}, {"/info", "/show", NULL},
};

const struct command_help *slash_help_at(size_t index, enum help_topic *topic)
{
    if (index >= COUNT_OF(commands))
        return NULL;
    if (topic)
        *topic = topics[index];
    return &commands[index]->help;
}

static const struct slash_alias *alias_named(struct span name)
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
    size_t gap = strspn(rest, SLASH_BLANKS);
    if (*rest && (gap == 0 || name.size == 1))
        return false;

    *line = (struct slash_line){.name = name, .argument = span_of(rest + gap)};
    while (line->argument.size > 0 &&
           strchr(SLASH_BLANKS, line->argument.data[line->argument.size - 1]))
        line->argument.size--;
    const struct slash_alias *alias = alias_named(name);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (span_equals(alias ? span_of(alias->command) : name, commands[i]->help.name))
            line->command = commands[i];
    return true;
}

/* Null if nothing is near. */
static const char *nearest_name(struct span typed)
{
    const char *nearest = NULL;
    size_t least = size_min(typed.size / 2, 3) + 1;
    for (size_t i = 0; i < COUNT_OF(commands) + COUNT_OF(aliases); i++) {
        const char *name =
            i < COUNT_OF(commands) ? commands[i]->help.name : aliases[i - COUNT_OF(commands)].name;
        if (spelling_distance(typed, name) < least) {
            least = spelling_distance(typed, name);
            nearest = name;
        }
    }
    return nearest;
}

/* The caller frees it. Null if the command is unknown, or an argument is unexpected or missing. */
static char *take_argument(struct slash_line line, struct error *error)
{
    if (!line.command) {
        const char *nearest = nearest_name(line.name);
        return FAIL_NULL(error, "unknown command %.*s; %s%s%s", SPAN_ARGUMENTS(line.name),
                         nearest ? "did you mean " : "/help lists the commands",
                         nearest ? nearest : "", nearest ? "?" : "");
    }
    const struct slash_alias *alias = alias_named(line.name);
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
    if (line.command && line.command->traits & NOT_IN_SCRIPTS)
        return FAIL(error, "%.*s cannot be part of a script", SPAN_ARGUMENTS(line.name));
    char *argument = take_argument(line, error);
    bool valid = argument && (!line.command->check || line.command->check(argument, folder, error));
    free(argument);
    return valid;
}
