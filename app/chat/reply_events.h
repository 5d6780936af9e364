/* Applies the engine's events to a chat's running reply: its text and tokens, its rounds of tool
 * calls, and its end. */
#pragma once

#include "app/chat/state.h"

/* True if the event ended the reply. */
bool reply_take_event(struct chat *chat, const struct engine_event *event);

/* For a reply that waits for MCP servers, a tool or the user's consent. True if it has ended. */
bool reply_advance(struct chat *chat);
