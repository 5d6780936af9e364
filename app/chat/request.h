/* Makes the engine's request for a chat's running reply. */
#pragma once

#include "app/chat/state.h"

/* Whether the tokens of `turn` are those of its reply, in the vocabulary of the chat's model. */
bool request_can_force_ids(const struct chat *chat, const struct turn *turn);

/* Asks for the reply of the current branch's last turn, which is to begin with its tokens if
 * `by_ids`, and otherwise with its text. Sets `chat->request`. */
bool request_submit(struct chat *chat, bool by_ids, struct error *error);
