/* What goes with a chat's next message. Each call says in a note what it attached, and after a
 * failure has attached nothing. */
#pragma once

#include "app/chat/state.h"

/* One file, folder or pattern, whose name is taken as it is. What does not fit is searched. */
bool next_message_attach_path(struct chat *chat, const char *name, struct error *error);

/* The same for one such name, or for several with quotes or backslashes for their spaces. */
bool next_message_attach_names(struct chat *chat, const char *names, struct error *error);

/* UTF-8 text, as if it were a file named `label`. It is an error if it does not fit. */
bool next_message_attach_text(struct chat *chat, const char *label, const char *text,
                              struct error *error);

/* Drops the files, and undoes next_message_clear. */
void next_message_reset(struct chat *chat);

/* Drops the files, and ends the search of those that earlier messages attached. */
void next_message_clear(struct chat *chat);

/* Says what is attached, and what is searched. */
void next_message_show(struct chat *chat);

/* Fills a zeroed question with the attached files, the sources that it inherits, and `typed`.
 * `replaced` is the turn that it is an edit of, or null. Does not search. */
void next_message_draft(const struct chat *chat, const char *typed, const struct turn *replaced,
                        struct question *question);

/* The same, with the passages. Files that do not fit beside `typed` are searched too. Indexing may
 * take long; it then shows its progress, and Ctrl-C stops it. `note` gets lines for the user. */
bool next_message_build(struct chat *chat, const char *typed, const struct turn *replaced,
                        struct question *question, struct buffer *note, struct error *error);
