/* The slash commands. One list drives dispatch, help and completion. */
#pragma once

#include "app/chat/slash_command.h"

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
const struct command_help *slash_help_at(size_t index, enum help_topic *topic);
