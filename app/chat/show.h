/* Keeps a chat's display consistent with its conversation. */
#pragma once

#include "app/chat/state.h"
#include "engine/base/text.h"

PRINTF_LIKE(3) void chat_say(struct chat *chat, enum entry_kind kind, const char *format, ...);

/* Updates `chat->view` from the session's model. */
void show_update_model(struct chat *chat);

/* The warning from the session's last model load, if there is one. */
void show_session_warning(struct chat *chat);

/* Shows the text as a note, without its last newline, and frees it. */
bool show_note(struct chat *chat, struct buffer *text, struct error *error);

/* Appends a line that says what form the answers have. */
void show_append_schema(const struct chat *chat, struct buffer *out);

/* Removes all but the first `entries`. Queued lines lose a target that is among the others. */
void show_rewind(struct chat *chat, size_t entries);

/* Makes the current branch end at `last`, which may be null. Questions that come into view are of
 * the kind `as`. */
void show_branch(struct chat *chat, struct turn *last, enum entry_kind as);

/* Adds an entry for the last reply, after the steps that it has gained. */
void show_next_reply(struct chat *chat);

/* Appends to the last entry, unless the display shows no replies. */
void show_text(struct chat *chat, enum delta_kind kind, struct span text);

/* Redraws the last reply after its text has changed. */
void show_reply_again(struct chat *chat);

/* Marks the turn's branch number, and whether its reply was cut short. */
void show_marks(struct chat *chat, const struct turn *turn);
void show_status(struct chat *chat);

/* Sets the activity, and clears the last request's statistics. */
void show_activity(struct chat *chat, enum activity activity);

/* Says what the running reply waits for, while it has no request. */
void show_waiting(struct chat *chat, enum rounds_state state);

/* Sets the activity for something other than a reply. `question` is static, and `subject` is
 * copied. Either may be null. */
void show_job(struct chat *chat, enum activity activity, const char *question, const char *subject);

/* Says how much of the current branch the model no longer sees. */
void show_truncation(struct chat *chat);

/* The turn whose question, step or reply that is; null if there is none. */
struct turn *shown_turn(const struct chat *chat, size_t entry);

/* Appends a line that names the model and gives its context. */
void show_append_model(const struct chat *chat, struct buffer *out);
