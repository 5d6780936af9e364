/* Changing what a chat is about, or with whom: other conversations, and other models. */
#pragma once

#include "app/chat/state.h"

/* Takes over `saved`, and shows it. `source` is as strong as its system prompt is. */
void resume_conversation(struct chat *chat, struct conversation *saved, enum option_source source);

/* Loads the saved chat with that id or title, and its model. */
bool resume_named(struct chat *chat, const char *name, struct error *error);

void resume_afresh(struct chat *chat);

/* Loads another model, and keeps the conversation. On failure the present one stays. */
bool resume_with_model(struct chat *chat, const char *name, struct error *error);
