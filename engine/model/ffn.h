/* The gated feed-forward network, which the moe block also runs on its stacks of experts. */
#pragma once

#include "engine/model/workspace.h"

struct ffn_weights {
    struct matrix gate_up[2], down;
};

/* residual += Down(activation(Gate(n)) * Up(n)), where n = norm(residual). `hidden` has room for
 * each row, or for each route if `routing` is not null. False if the pass was cancelled. */
bool ffn_run(struct forward *forward, const struct ffn_weights *weights, struct activations hidden,
             const struct expert_routing *routing);
