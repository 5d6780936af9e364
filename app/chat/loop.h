/* Runs a chat in the event loop, with its display's input and the terminal's signals. */
#pragma once

#include "app/chat/state.h"

/* Drives a chat alongside the user, as a replay under --watch does. */
struct chat_driver {
    void (*on_input)(void *context, struct input input); /* before the chat sees it */
    double (*advance)(void *context); /* does what is due; returns when to be called again */
    void *context;
};

/* Runs until the chat ends. False if a signal ended it; SIGINT does so only if the display is not
 * interactive. `driver` may be null. */
bool chat_loop_run(struct chat *chat, const struct chat_driver *driver);
