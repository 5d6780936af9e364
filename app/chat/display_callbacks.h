/* What a display knows of a chat, and may ask of it: words to complete, saved chats and tokens. */
#pragma once

#include "app/chat/chat.h"

/* Brings `chat->view` up to date with the model. */
void display_callbacks_fill_view(struct chat *chat);

/* Appends the names of the models on disk, a line each. */
void display_callbacks_list_models(struct buffer *names);
