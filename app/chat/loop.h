/* The main thread's one loop: it waits on the display's input, the engine and the signal pipe. */
#pragma once

#include "app/chat/chat.h"

/* Runs until the chat ends. False if a signal ended it; SIGINT does so only when nobody is typing.
 */
bool loop_run(struct chat *chat);
