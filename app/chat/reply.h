/* Starts a chat's replies, which requires an idle chat, and applies the engine's events to them. */
#pragma once

#include "app/chat/state.h"

/* Asks `typed`, with the attached files, after the current branch. If `replaced` is not null, the
 * new turn is its sibling instead, and has its files too. */
bool reply_ask(struct chat *chat, const char *typed, const struct turn *replaced,
               struct error *error);

/* Asks the question of `turn` again, with the next seed. */
bool reply_retry(struct chat *chat, const struct turn *turn, struct error *error);

/* Continues the last reply of the current branch. */
bool reply_continue(struct chat *chat, struct error *error);

/* Starts a sibling whose reply is that of `turn` up to a token, and has an alternative there. */
bool reply_fork(struct chat *chat, struct turn *turn, size_t token, size_t alternative,
                struct error *error);

/* For a reply that awaits its rounds. True if it has ended. */
bool reply_advance(struct chat *chat);

/* True if the event ended the reply. */
bool reply_take_event(struct chat *chat, const struct engine_event *event);
