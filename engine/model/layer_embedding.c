/* Gemma's per-layer embedding: a small gated FFN whose "up" input comes from the token instead of
 * the residual. Each layer computes only its own slice, so rows that are dropped early skip the
 * rest. */
#include <math.h>

#include "engine/model/loader.h"
#include "engine/model/projection.h"

struct layer_embedding_weights {
    struct matrix projection, gate, down;
};

struct layer_embedding_pass {
    const struct forward *forward;
    float *projected; /* [row][size] */
    float *hidden;    /* the same */
};

static struct layer_embedding_pass take_buffers(const struct forward *forward, struct arena *arena)
{
    size_t count = forward->limits.rows * forward->shape->layer_embedding_width;
    struct layer_embedding_pass pass = {.forward = forward};
    pass.projected = arena_take(arena, count, sizeof(float));
    pass.hidden = arena_take(arena, count, sizeof(float));
    return pass;
}

/* (sqrt(size) table row + norm(projected / sqrt(width))) / sqrt(2) */
static void embed(const struct layer_embedding_pass *pass, size_t row, float *out)
{
    const struct forward *forward = pass->forward;
    const struct shape *shape = forward->shape;
    const struct layer_embeddings *shared = &forward->model->layer_embeddings;
    size_t size = shape->layer_embedding_width;
    float stored[HEAD_SIZE_MAX];
    matrix_read_row(&shared->table,
                    (size_t)forward->rows[row].token * shape->layers + forward->layer, NULL,
                    stored);
    forward->kernels->rms_norm(pass->projected + row * size, shared->norm, size,
                               shape->norm_epsilon * (float)shape->width, out);
    forward->kernels->blend(stored, sqrtf((float)size / 2), out, sqrtf(0.5F), size, out);
}

static void finish_gate(void *context, const struct output_tile *tile)
{
    const struct layer_embedding_pass *pass = context;
    size_t size = pass->forward->shape->layer_embedding_width;
    for (size_t token = 0, row = tile->first_token; token < tile->tokens; token++, row++) {
        float embedding[HEAD_SIZE_MAX];
        float *gate = tile->outputs[0] + token * tile->stride;
        embed(pass, row, embedding);
        pass->forward->kernels->geglu(gate, embedding + tile->first_row, tile->rows);
        memcpy(pass->hidden + row * size + tile->first_row, gate, tile->rows * sizeof *gate);
    }
}

static void measure(struct forward *forward, struct arena *scratch)
{
    take_buffers(forward, scratch);
}

static bool run(struct forward *forward, struct arena *scratch)
{
    const struct layer_embedding_weights *weights = forward->block->weights;
    struct layer_embedding_pass pass = take_buffers(forward, scratch);
    /* projected = Projection(the token's embedding) */
    const struct projection project = {.op = OP_LAYER_EMBED,
                                       .source = forward->embedded,
                                       .matrices = &weights->projection,
                                       .count = 1,
                                       .outputs = {pass.projected}};
    /* hidden = GELU(Gate(residual)) * embedding */
    const struct projection gate = {.op = OP_LAYER_EMBED,
                                    .source = forward->residual,
                                    .matrices = &weights->gate,
                                    .count = 1,
                                    .finish = finish_gate,
                                    .context = &pass};
    /* output = Down(hidden) */
    const struct projection down = {
        .op = OP_LAYER_EMBED, .source = pass.hidden, .matrices = &weights->down, .count = 1};
    return projection_run(forward, &project) && projection_run(forward, &gate) &&
           projection_run(forward, &down);
}

static bool load(struct block *block, struct loader *loader)
{
    struct layer_embedding_weights *weights = block->weights;
    const struct model *model = loader->model;
    size_t width = model->shape.width, size = model->shape.layer_embedding_width;
    const struct matrix_size in = {width, .rows = size}, out = {size, .rows = width};
    block->input_width = size_max(width, size);
    loader_part(loader, &model->layer_embeddings.projection, loader->layer * size, in,
                &weights->projection);
    return loader_matrix(loader, "inp_gate", in, &weights->gate) &&
           loader_matrix(loader, "proj", out, &weights->down);
}

const struct block_type layer_embedding_block = {
    .weights_size = sizeof(struct layer_embedding_weights),
    .load = load,
    .measure = measure,
    .forward = run,
};
