/* The monitor alone on a terminal, showing another process. */
#pragma once

#include "engine/profile/attach.h"

/* Runs until the user quits. It follows the process from one model to the next, and so may replace
 * `*profile`, which stays the caller's to detach. */
bool watch_run(struct profile **profile, int pid, struct error *error);
