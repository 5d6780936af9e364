/* Makes the engine's request for a chat's running reply, and chooses how many of the oldest turns
 * to leave out of it when the context is full. */
#pragma once

#include "app/chat/state.h"

static inline enum saved_cache_use request_prompt_cache_use(const struct options *options)
{
    return options->prompt_cache.read_only ? SAVED_CACHE_READ_ONLY : SAVED_CACHE_PROMPT;
}

/* Whether the tokens of `turn` are those of its reply, in the vocabulary of the chat's model. */
bool request_can_force_ids(const struct chat *chat, const struct turn *turn);

/* Asks for the reply of the current branch's last turn, which is to begin with its tokens if
 * `by_ids`, and otherwise with its text. Sets `chat->request`. */
bool request_submit(struct chat *chat, bool by_ids, struct error *error);

/* Starts an idle prefill for a turn that is not in the conversation, with the settings of
 * `chat->reply`. False if none runs. */
bool request_prefill(const struct chat *chat, const struct turn *turn);

/* Leaves no turn out of the prompt of `turn` if all fit, and otherwise the fewest that make room.
 * Only a local model can count a prompt, so for a server this changes nothing. */
void request_fit_context(struct chat *chat, struct turn *turn);

/* After a request that `done` says was too long, or that filled the context: leaves out at least
 * one more turn. False if none is left. */
bool request_make_room(struct chat *chat, const struct engine_event *done);
