/* Changing what a chat is about, or with whom: other conversations, and other models. */
#pragma once

#include "app/chat/chat.h"

/* Offers the model and settings of a saved chat, and `options` may then point into `saved`. A chat
 * goes to a server only if the options already name one, and one that had no server goes to none
 * unless a stronger source asks for it. */
void resume_options(struct options *options, const json_t *saved, enum option_source source);

/* Takes over `saved`, and shows it. `source` is as strong as its system prompt is. */
void resume_conversation(struct chat *chat, struct conversation *saved, enum option_source source);

/* Both of these, for the saved chat with that id or title. */
bool resume_named(struct chat *chat, const char *name, struct error *error);

void resume_afresh(struct chat *chat);

/* Loads another model, and keeps the conversation. On failure the present one stays. */
bool resume_with_model(struct chat *chat, const char *name, struct error *error);
