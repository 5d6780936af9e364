/* Measured ceilings among the user's caches, for each machine and number of threads. */
#pragma once

#include <stdbool.h>

#include "engine/profile/setup.h"

/* False if they are absent or damaged. */
bool ceilings_load(const struct profile_setup *setup, struct profile_ceilings *ceilings);

/* A failure only means that they will be measured again. */
void ceilings_store(const struct profile_setup *setup, const struct profile_ceilings *ceilings);
