/* Starts a chat's replies, which requires an idle chat. reply_events.h takes them from there. */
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

/* Submits the running reply's request, after the question or after a round of tool results. */
bool reply_submit(struct chat *chat, struct error *error);

/* Removes the running reply's new turn, and shows the branch that was current before it. */
void reply_abandon(struct chat *chat);
