/* What a display may ask of a chat: words to complete, saved chats and tokens. */
#pragma once

#include "app/chat/state.h"

struct display_callbacks display_callbacks_of(struct chat *chat);
