#include "engine/model/ffn.h"

#include <stdio.h>

struct ffn_pass {
    const struct forward *forward;
    const struct matrix *down;
    struct activations hidden;
};

static void activate(const struct forward *forward, float *gate, const float *up, size_t count)
{
    switch (forward->shape->architecture->activation) {
    case ACTIVATION_SILU:
        forward->kernels->swiglu(gate, up, count);
        break;
    case ACTIVATION_GELU:
        forward->kernels->geglu(gate, up, count);
        break;
    case ACTIVATION_CLAMPED_SILU:
        forward->kernels->clamped_swiglu(gate, up, count);
        break;
    }
}

static void finish_gate_up(void *context, const struct output_tile *tile)
{
    const struct ffn_pass *pass = context;
    const struct kernels *kernels = pass->forward->kernels;
    size_t columns = pass->down->columns;
    float *floats = pass->hidden.floats + tile->first_token * columns + tile->first_row;
    struct group_place place =
        activations_place(pass->hidden, columns, tile->block, tile->first_token);
    struct activation_group *groups = place.first + tile->first_row / QUANT_GROUP * place.stride;
    for (size_t token = 0; token < tile->tokens; token++) {
        float *gate = tile->outputs[0] + token * tile->stride;
        activate(pass->forward, gate, tile->outputs[1] + token * tile->stride, tile->rows);
        if (matrix_is_float(pass->down))
            memcpy(floats + token * columns, gate, tile->rows * sizeof *gate);
        else
            kernels->quantize(gate, tile->rows, groups + token, place.stride);
    }
}

bool ffn_gate_up(struct forward *forward, const struct ffn_call *call)
{
    struct ffn_pass pass = {forward, &call->weights->down, call->hidden};
    const struct projection gate_up = {.op = OP_FFN_GATE_UP,
                                       .source = forward->residual,
                                       .norm = call->norm,
                                       .matrices = call->weights->gate_up,
                                       .count = 2,
                                       .paired = true,
                                       .routing = call->routing,
                                       .finish = finish_gate_up,
                                       .context = &pass};
    return projection_run(forward, &gate_up);
}

bool ffn_down(struct forward *forward, const struct ffn_call *call)
{
    const struct projection down = {.op = OP_FFN_DOWN,
                                    .prepared = call->hidden,
                                    .matrices = &call->weights->down,
                                    .count = 1,
                                    .routing = call->routing,
                                    .outputs = {call->output},
                                    .row_weights = call->row_weights};
    return projection_run(forward, &down);
}

bool ffn_load(struct loader *loader, const char *ending, struct matrix_size size,
              struct ffn_weights *weights)
{
    char gate[32], up[32], down[32];
    snprintf(gate, sizeof gate, "ffn_gate%s", ending);
    snprintf(up, sizeof up, "ffn_up%s", ending);
    snprintf(down, sizeof down, "ffn_down%s", ending);
    const struct matrix_group gate_up = {.fused_stem = size.experts ? "ffn_gate_up_exps" : up,
                                         .count = 2,
                                         .stems = {gate, up},
                                         .rows = {size.rows, size.rows},
                                         .experts = size.experts,
                                         .experts_used = size.experts_used};
    const struct matrix_size back = {size.rows, size.columns, size.experts, size.experts_used};
    return loader_group(loader, &gate_up, weights->gate_up) &&
           loader_matrix(loader, down, back, &weights->down);
}

static struct activations take_hidden(const struct forward *forward, struct arena *arena)
{
    return activations_take(arena, forward->limits.rows, forward->block->shape->ffn_width);
}

static void measure(struct forward *forward, struct arena *scratch)
{
    take_hidden(forward, scratch);
}

static bool run(struct forward *forward, struct arena *scratch)
{
    const struct ffn_call call = {.weights = forward->block->weights,
                                  .norm = forward->block->norm,
                                  .hidden = take_hidden(forward, scratch)};
    return ffn_gate_up(forward, &call) && ffn_down(forward, &call);
}

static bool load(struct block *block, struct loader *loader)
{
    const struct matrix_size size = {loader->model->shape.width, .rows = block->shape->ffn_width};
    return (size.rows > 0 ||
            FAIL(loader->error, "the tensor %sffn_gate_inp.weight is missing", loader->prefix)) &&
           ffn_load(loader, "", size, block->weights);
}

const struct block_type ffn_block = {
    .weights_size = sizeof(struct ffn_weights),
    .load = load,
    .measure = measure,
    .forward = run,
};
