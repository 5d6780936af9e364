/* Which of its oldest turns a chat leaves out when the context is full. Both functions change how
 * many the running turn has forgotten. */
#pragma once

#include "app/chat/state.h"

/* Leaves out no turn if all fit, and otherwise the fewest that make room. Only a local model can
 * count a prompt, so for a server this changes nothing. */
void context_fit(struct chat *chat);

/* After a request that `done` says was too long, or that filled the context: leaves out at least
 * one more turn. False if none is left. */
bool context_make_room(struct chat *chat, const struct engine_event *done);
