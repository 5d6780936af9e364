/* Switches a running chat to another conversation or another model. */
#pragma once

#include "app/chat/state.h"

/* Takes over `saved`, and shows it. Its system prompt applies with the priority of `source`. */
void resume_conversation(struct chat *chat, struct conversation *saved, enum option_source source);

/* Loads the saved chat with that id or title, and its model. */
bool resume_named(struct chat *chat, const char *name, struct error *error);

/* Starts an empty conversation. */
void resume_new_conversation(struct chat *chat);

/* Loads another model, and keeps the conversation. On failure the present one stays. */
bool resume_with_model(struct chat *chat, const char *name, struct error *error);
