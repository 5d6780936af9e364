/* The step that chooses each token's experts, and groups a batch's tokens by expert. */
#pragma once

#include "engine/model/workspace.h"

/* From the residual to the workspace's visits and their blocks. False if the pass was cancelled. */
bool router_run(struct forward *forward);
