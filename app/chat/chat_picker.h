/* The saved chats, as a picker lists, previews, renames and deletes them. */
#pragma once

#include "app/chat/state.h"

/* The chat must have a store. False if its display has no picker. */
bool chat_picker_open(struct chat *chat, const char *query);
