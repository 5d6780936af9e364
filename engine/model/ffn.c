#include "engine/model/ffn.h"

#include "engine/model/loader.h"

struct ffn_pass {
    const struct forward *forward;
    const struct matrix *down;
    struct activations hidden;
};

static void finish_gate_up(void *context, const struct output_tile *tile)
{
    const struct ffn_pass *pass = context;
    const struct kernels *kernels = pass->forward->kernels;
    size_t block = tile->first_token * pass->down->columns;
    float *floats = pass->hidden.floats + block + tile->first_row;
    struct activation_group *groups =
        pass->hidden.groups + (block + tile->first_row * tile->tokens) / QUANT_GROUP;
    for (size_t token = 0; token < tile->tokens; token++) {
        float *gate = tile->outputs[0] + token * tile->stride;
        (pass->forward->shape->architecture->gelu ? kernels->geglu : kernels->swiglu)(
            gate, tile->outputs[1] + token * tile->stride, tile->rows);
        if (matrix_is_float(pass->down))
            memcpy(floats + token * pass->down->columns, gate, tile->rows * sizeof *gate);
        else
            kernels->quantize(gate, tile->rows, groups + token, tile->tokens);
    }
}

bool ffn_run(struct forward *forward, const struct ffn_weights *weights, struct activations hidden,
             const struct expert_routing *routing)
{
    const struct projection gate_up = {.op = OP_FFN_GATE_UP,
                                       .source = forward->residual,
                                       .norm = forward->block->norm,
                                       .matrices = weights->gate_up,
                                       .count = 2,
                                       .paired = true,
                                       .routing = routing,
                                       .finish = finish_gate_up,
                                       .context =
                                           &(struct ffn_pass){forward, &weights->down, hidden}};
    const struct projection down = {.op = OP_FFN_DOWN,
                                    .prepared = hidden,
                                    .matrices = &weights->down,
                                    .count = 1,
                                    .routing = routing};
    return workspace_project(forward, &gate_up) && workspace_project(forward, &down);
}

static struct activations take_hidden(const struct forward *forward, struct arena *arena)
{
    return workspace_take_activations(arena, forward->limits.rows,
                                      forward->block->shape->ffn_width);
}

static void measure(struct forward *forward, struct arena *scratch)
{
    take_hidden(forward, scratch);
}

static bool run(struct forward *forward, struct arena *scratch)
{
    return ffn_run(forward, forward->block->weights, take_hidden(forward, scratch), NULL);
}

static bool load(struct block *block, struct loader *loader)
{
    struct ffn_weights *weights = block->weights;
    size_t hidden = block->shape->ffn_width, width = loader->model->shape.width;
    const struct matrix_group gate_up = {"ffn_up", 2, {"ffn_gate", "ffn_up"}, {hidden, hidden}};
    return loader_group(loader, &gate_up, weights->gate_up) &&
           loader_matrix(loader, "ffn_down", (struct matrix_size){hidden, .rows = width},
                         &weights->down);
}

const struct block_type ffn_block = {sizeof(struct ffn_weights), load, measure, .forward = run};
