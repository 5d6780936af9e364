/* "!command": runs what the user typed in their shell, shows its output, and attaches that to the
 * next message. The command has no terminal and no input. */
#pragma once

#include "app/base/event_loop.h"
#include "app/chat/state.h"

/* Whether the line begins with a "!" that was not pasted, piped or scripted. */
static inline bool shell_is_command(const struct chat_line *line)
{
    return line->text[0] == '!' && line->origins && line->origins[0] != ORIGIN_PASTED;
}

/* Starts the line that is being run. The chat is busy until shell_advance ends the command. */
bool shell_start(struct chat *chat, struct error *error);

/* Sets what the running command waits for, if there is one. */
void shell_prepare_wait(const struct chat *chat, struct event_source *source);

/* Takes what the command has written. False if it has ended and its output could not be attached.
 */
bool shell_advance(struct chat *chat, struct error *error);

/* Interrupts the command's process group, and kills it if that is ignored or repeated. */
void shell_stop(struct chat *chat);

/* Ends any command at once, and shows nothing. */
void shell_free(struct chat *chat);
