/* The first block of a drafting head. It concatenates a token's embedding with the target's hidden
 * state that predicted the token, and projects them to the head's residual. */
#include "engine/model/loader.h"
#include "engine/model/projection.h"

struct head_input_weights {
    float *norms[2]; /* of the embedding and of the state; an assistant has none */
    struct matrix projection;
};

struct head_input_pass {
    const struct forward *forward;
    float *joined; /* [row][embedding, then state] */
};

static struct head_input_pass take_buffers(const struct forward *forward, struct arena *arena)
{
    size_t count = forward->limits.rows * forward->block->input_width;
    return (struct head_input_pass){forward, arena_take(arena, count, sizeof(float))};
}

static void join_row(void *context, size_t row, size_t worker)
{
    const struct head_input_pass *pass = context;
    const struct forward *forward = pass->forward;
    const struct head_input_weights *weights = forward->block->weights;
    const struct shape *target = &forward->model->target->shape;
    size_t width = target->width;
    float *joined = pass->joined + 2 * row * width;
    matrix_read_row(forward->model->embedding, (size_t)forward->rows[row].token,
                    forward->scratch[worker].matmul.unit, joined);
    forward->kernels->blend(joined, target->embedding_scale, joined, 0, width, joined);
    memcpy(joined + width, forward->rows[row].previous_hidden, width * sizeof *joined);
    for (size_t i = 0; i < COUNT_OF(weights->norms) && weights->norms[i]; i++)
        forward->kernels->rms_norm(joined + i * width, weights->norms[i], width,
                                   forward->shape->norm_epsilon, joined + i * width);
}

static void measure(struct forward *forward, struct arena *scratch)
{
    take_buffers(forward, scratch);
}

static bool run(struct forward *forward, struct arena *scratch)
{
    const struct head_input_weights *weights = forward->block->weights;
    struct head_input_pass pass = take_buffers(forward, scratch);
    const struct projection project = {.op = OP_EMBED,
                                       .source = pass.joined,
                                       .matrices = &weights->projection,
                                       .count = 1,
                                       .outputs = {forward->residual}};
    return workspace_for_each_row(forward, join_row, &pass,
                                  (struct profile_zone){.op = OP_EMBED}) &&
           projection_run(forward, &project);
}

static bool load(struct block *block, struct loader *loader)
{
    struct head_input_weights *weights = block->weights;
    size_t width = loader->model->target->shape.width;
    const struct matrix_size size = {2 * width, .rows = loader->model->shape.width};
    block->input_width = size.columns;
    if (loader->model->shape.architecture->assistant)
        return loader_matrix(loader, "nextn.pre_projection", size, &weights->projection);
    return loader_vector(loader, "nextn.enorm", "weight", width, &weights->norms[0]) &&
           loader_vector(loader, "nextn.hnorm", "weight", width, &weights->norms[1]) &&
           loader_matrix(loader, "nextn.eh_proj", size, &weights->projection);
}

const struct block_type head_input_block = {
    .weights_size = sizeof(struct head_input_weights),
    .load = load,
    .measure = measure,
    .forward = run,
};
