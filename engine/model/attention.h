/* The attention step of a forward pass: from the workspace's queries to its `attended`. */
#pragma once

#include "engine/model/workspace.h"

/* False if the pass was cancelled. */
bool attention_run(struct forward *forward);
