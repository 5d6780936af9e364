/* Which NUMA node holds which rows of the weights. */
#pragma once

#include "engine/model/model.h"
#include "engine/threads/pool.h"

/* Binds each team's rows of the interleaved copies to its node, which is where a projection on this
 * pool reads them. Call it once the copies are reserved and before they are filled; any thread may
 * then fill them. It does nothing on a machine with one node. */
void placement_bind_copies(const struct model *model, const struct pool *pool);
