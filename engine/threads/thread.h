/* Starts threads with asynchronous signals blocked, so that the main thread receives them. */
#pragma once

#include <pthread.h>

#include "engine/base/error.h"

/* The name, of at most 15 bytes, is what `top -H` and debuggers show. */
bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
                  struct error *error);
