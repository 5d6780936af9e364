/* The slash commands. One table drives dispatch, help and completion. */
#pragma once

#include "ui/help.h"

struct chat;

struct slash_command {
    struct command_help help;
    void (*run)(struct chat *chat, struct span argument);
    bool waits_its_turn; /* it changes what the model is told, so it does not run during a reply */
};

struct slash_line {
    const struct slash_command *command; /* null if the name is unknown */
    struct span name, argument;          /* the argument has no space at either end */
};

/* False if the line is a message. A command is a slash and one word, so a path is not one. */
bool slash_parse(const char *text, struct slash_line *line);

void slash_run(struct chat *chat, struct slash_line line);

/* A command_lister. */
const struct command_help *slash_help(size_t index);
