/* Prefill while the user types: after each pause, gives the engine the request that Enter would
 * make. Nothing of it is shown, stored or sent anywhere. */
#pragma once

#include "app/chat/state.h"

/* To be called before each wait of the event loop. Returns when to call it again; that is infinite
 * once the engine has the present text. */
double typing_advance(struct chat *chat);

/* Stops the work before an input that may change the conversation. It resumes after a pause. */
void typing_interrupt(struct chat *chat);
