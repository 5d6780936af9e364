/* What a slash command defines. To add one, define a `const struct slash_command slash_NAME` and
 * add NAME to the list in slash.c. */
#pragma once

#include <ctype.h>
#include <stdlib.h>

#include "app/chat/state.h"

#define SLASH_BLANKS " \t\n"

enum slash_trait {
    QUEUED = 1 << 0,         /* waits for a running reply to end, and its changes are saved */
    NOT_IN_SCRIPTS = 1 << 1, /* needs a user or the store */
    TAKES_PATH = 1 << 2,
    TAKES_MODEL = 1 << 3,
    PREREQUISITE = 1 << 4, /* if it fails, the messages queued or piped after it are not sent */
    ASKS_MODEL = 1 << 5,   /* may start a reply */
    RUNS_AT_EXIT = 1 << 6, /* still runs if it is in the queue when the chat ends */
    TAKES_TURN = 1 << 7,   /* acts on the selected turn, and fails if that has gone */
};

/* An argument has no space at either end. All but `help` and `run` are optional. */
struct slash_command {
    struct command_help help;
    bool (*run)(struct chat *chat, const char *argument, struct error *error);
    unsigned traits;

    /* Validates a script's argument before there is a chat. `folder` is the script's. */
    bool (*check)(const char *argument, const char *folder, struct error *error);

    const char *words; /* completions of the first word, each followed by a space */

    /* Appends further completions, a line each, for the word after `before`. */
    void (*complete)(struct span before, struct buffer *words);
};

/* The turn that a command acts on: the selected one, or else the last. Null if there is none. */
static inline struct turn *slash_target(const struct chat *chat)
{
    return chat->line->target ? chat->line->target : chat_last_turn(chat);
}

/* What follows the word; null if the text does not begin with it. */
static inline const char *slash_after_word(const char *text, const char *word)
{
    size_t size = strcspn(text, SLASH_BLANKS);
    return span_equals((struct span){text, size}, word)
               ? text + size + strspn(text + size, SLASH_BLANKS)
               : NULL;
}

/* Parses a whole number from 1, with nothing after it. */
static inline bool slash_number(const char *text, size_t *number, struct error *error)
{
    char *end;
    *number = strtoul(text, &end, 10);
    return (isdigit((unsigned char)*text) && !*end && *number > 0) ||
           FAIL(error, "'%.40s' is not a whole number from 1", text);
}
