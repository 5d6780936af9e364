/* The slash commands. One table drives dispatch, help and completion. */
#pragma once

#include "engine/base/error.h"
#include "ui/help.h"

struct chat;

enum slash_trait {
    WAITS_ITS_TURN = 1 << 0, /* it does not run during a reply, and what it changes is saved */
    NEEDS_A_PERSON = 1 << 1, /* or the store, so no script may hold it */
    TAKES_PATH = 1 << 2,
    TAKES_MODEL = 1 << 3,
    TAKES_SETTING = 1 << 4,
    PREPARES = 1 << 5,     /* later messages count on it */
    ASKS_MODEL = 1 << 6,   /* it may start a reply */
    RUNS_AT_EXIT = 1 << 7, /* if it is queued then */
};

/* The argument has no space at either end. */
typedef bool slash_runner(struct chat *chat, const char *argument, struct error *error);
typedef bool slash_checker(const char *argument, const char *folder, struct error *error);

struct slash_command {
    struct command_help help;
    slash_runner *run;
    unsigned traits;
    const char *words;    /* to complete the argument with, each followed by a space; may be null */
    slash_checker *check; /* what can be known of the argument without a chat; may be null */
};

struct slash_line {
    const struct slash_command *command; /* null if the name is unknown */
    struct span name, argument;
};

/* False if the line is a message. A command is a slash and one word, so a path is not one. */
bool slash_parse(const char *text, struct slash_line *line);

bool slash_run(struct chat *chat, struct slash_line line, struct error *error);

/* Whether a script may hold the line, as far as that can be known without running it. Relative
 * paths start from `folder`, which may be null. */
bool slash_check(const char *text, const char *folder, struct error *error);

/* A command_lister. */
const struct command_help *slash_help(size_t index);
