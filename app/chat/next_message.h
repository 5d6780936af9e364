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
