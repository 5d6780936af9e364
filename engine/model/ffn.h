/* The gated feed-forward network, which the moe block also runs on its stacks of experts. */
#pragma once

#include "engine/model/loader.h"
#include "engine/model/projection.h"

struct ffn_weights {
    struct matrix gate_up[2], down;
};

/* The tensors' names end in `ending`, such as "_exps". `size` is that of the gate. */
bool ffn_load(struct loader *loader, const char *ending, struct matrix_size size,
              struct ffn_weights *weights);

struct ffn_call {
    const struct ffn_weights *weights;
    const float *norm;
    struct activations hidden; /* room for each row, or for each route */
    /* These may be null, and mean what they do in a projection. */
    const struct expert_routing *routing;
    float *output;
    const float *row_weights;
};

/* hidden = activation(Gate(n)) * Up(n), where n = norm(residual); then Down(hidden). Each is false
 * if the pass was cancelled. */
bool ffn_gate_up(struct forward *forward, const struct ffn_call *call);
bool ffn_down(struct forward *forward, const struct ffn_call *call);
