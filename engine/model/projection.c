#include "engine/model/projection.h"

#include "kernels/blas.h"

struct projection_job {
    struct forward *forward;
    const struct projection *projection;
    size_t columns;
    bool needs_floats, needs_groups;
    const struct tile_plan *plan;
};

static struct group_place place_row(const struct projection_job *job, struct activations input,
                                    size_t row)
{
    return activations_place(input, job->columns, tile_plan_row_block(job->forward, row), row);
}

/* Norms and quantizes one row of the source. */
static void prepare_row(const struct projection_job *job, size_t row, struct activations to,
                        float *spare)
{
    const struct forward *forward = job->forward;
    const float *x = job->projection->source + row * job->columns;
    if (job->projection->norm) {
        float *normed = job->needs_floats ? to.floats + row * job->columns : spare;
        forward->kernels->rms_norm(x, job->projection->norm, job->columns,
                                   forward->shape->norm_epsilon, normed);
        x = normed;
    }
    if (job->needs_groups) {
        struct group_place place = place_row(job, to, row);
        forward->kernels->quantize(x, job->columns, place.first, place.stride);
    }
}

static void prepare_rows(void *context, struct unit_range rows, size_t worker)
{
    const struct projection_job *job = context;
    for (size_t row = rows.begin; row < rows.end; row++)
        prepare_row(job, row, job->forward->input, job->forward->scratch[worker].input.floats);
}

/* With few rows, each worker prepares its own copy when it takes its first item. */
static struct activations input_for(const struct projection_job *job,
                                    struct worker_scratch *scratch)
{
    const struct forward *forward = job->forward;
    if (!job->projection->source)
        return job->projection->prepared;
    struct activations input = forward->count > FEW_ROWS ? forward->input : scratch->input;
    if (forward->count <= FEW_ROWS && scratch->input_serial != forward->serial) {
        for (size_t row = 0; row < forward->count; row++)
            prepare_row(job, row, input, input.floats);
        scratch->input_serial = forward->serial;
    }
    if (!job->projection->norm)
        input.floats = job->projection->source;
    return input;
}

/* Copies the rows that are routed to one expert into a contiguous block. */
static struct activations gather_routes(const struct projection_job *job, struct activations from,
                                        const struct output_tile *tile, struct activations to)
{
    for (size_t token = 0; token < tile->tokens; token++) {
        size_t row = job->projection->routing->routes[tile->first_token + token].row;
        if (job->needs_floats)
            memcpy(to.floats + token * job->columns, from.floats + row * job->columns,
                   job->columns * sizeof(float));
        if (job->needs_groups)
            activations_copy_groups(place_row(job, from, row),
                                    (struct group_place){to.groups + token, tile->tokens},
                                    job->columns);
    }
    return to;
}

/* The tokens of one tile. */
struct tile_input {
    const float *floats;
    struct group_place groups;
};

static struct tile_input tile_input(const struct projection_job *job,
                                    const struct output_tile *tile, struct worker_scratch *scratch)
{
    struct activations input = input_for(job, scratch);
    if (job->projection->routing && job->projection->source) {
        if (job->forward->count > 1)
            input = gather_routes(job, input, tile, scratch->gathered);
        return (struct tile_input){input.floats, {input.groups, tile->tokens}};
    }
    return (struct tile_input){
        input.floats + tile->first_token * job->columns,
        activations_place(input, job->columns, tile->block, tile->first_token)};
}

static void store_tile(const struct projection_job *job, const struct output_tile *tile, float *to)
{
    const struct expert_routing *routing = job->projection->routing;
    size_t stride = tile_plan_rows(&job->projection->matrices[tile->matrix]);
    for (size_t i = 0, token = tile->first_token; i < tile->tokens; i++, token++) {
        const float *output = tile->outputs[0] + i * tile->stride;
        float *x = to + (routing ? routing->routes[token].row : token) * stride + tile->first_row;
        if (routing)
            job->forward->kernels->blend(x, 1, output, routing->routes[token].weight, tile->rows,
                                         x);
        else
            memcpy(x, output, tile->rows * sizeof *output);
    }
}

static void add_tile(const struct projection_job *job, const struct output_tile *tile)
{
    const struct expert_routing *routing = job->projection->routing;
    const float *weights = job->projection->row_weights;
    for (size_t i = 0, token = tile->first_token; i < tile->tokens; i++, token++) {
        size_t row = routing ? routing->routes[token].row : token;
        float weight = routing ? routing->routes[token].weight : 1;
        workspace_add_residual(job->forward, row, tile->first_row,
                               tile->outputs[0] + i * tile->stride,
                               weights ? weights[row] * weight : weight, tile->rows);
    }
}

/* An output with a post-norm is stored, because the norm needs its whole row. */
static void finish_tile(const struct projection_job *job, const struct output_tile *tile)
{
    const struct projection *projection = job->projection;
    if (projection->finish)
        projection->finish(projection->context, tile);
    else if (projection->outputs[0])
        store_tile(job, tile, projection->outputs[tile->matrix]);
    else if (job->forward->block->post_norm)
        store_tile(job, tile, job->forward->block_output);
    else
        add_tile(job, tile);
}

struct matmul_worker {
    const struct projection_job *job;
    struct worker_scratch *scratch;
};

static void matmul_tile(void *context, struct output_tile *tile)
{
    const struct matmul_worker *worker = context;
    const struct projection *projection = worker->job->projection;
    struct tile_input input = tile_input(worker->job, tile, worker->scratch);
    struct matmul_args args = {.rows = tile->rows,
                               .tokens = tile->tokens,
                               .groups = input.groups.first,
                               .group_stride = input.groups.stride,
                               .floats = input.floats,
                               .out_stride = tile->stride};
    for (size_t i = 0; i < (projection->paired ? 2 : 1); i++) {
        const struct matrix *matrix = &projection->matrices[tile->matrix + i];
        args.out = tile->outputs[i] = worker->scratch->outputs[i];
        matrix_matmul(matrix, tile->block.expert * matrix->expert_rows + tile->first_row, args,
                      &worker->scratch->matmul);
    }
    finish_tile(worker->job, tile);
}

static void matmul_item(void *context, size_t item, size_t worker)
{
    const struct projection_job *job = context;
    tile_plan_visit(job->plan, item, matmul_tile,
                    &(struct matmul_worker){job, &job->forward->scratch[worker]});
}

bool projection_run(struct forward *forward, const struct projection *projection)
{
    struct tile_plan plan = {.forward = forward,
                             .matrices = projection->matrices,
                             .matrix_count = projection->paired ? 1 : projection->count,
                             .routing = projection->routing,
                             .sums_blocks = projection->routing && !projection->source,
                             .unaligned_rows = projection->unaligned_rows,
                             .unit_rows = projection->unit_rows};
    tile_plan_make(&plan);
    struct projection_job job = {forward, projection, projection->matrices[0].columns,
                                 .plan = &plan};
    struct profile_zone zone = {
        .op = projection->op,
        .blas = !forward->model->quantized && blas_is_enabled() && plan.longest >= BLAS_TOKENS_MIN,
        .streams = forward->batch->count == 1 && forward->batch->decode_rows == 1};
    for (size_t i = 0; i < projection->count; i++) {
        const struct matrix *matrix = &projection->matrices[i];
        job.needs_floats |= matrix_is_float(matrix);
        job.needs_groups |= !matrix_is_float(matrix);
        zone.formats |= matrix_format_bit(matrix);
        zone.bytes += plan.experts * tile_plan_rows(matrix) * matrix->tiling.row_size;
        zone.operations += 2 * tile_plan_rows(matrix) * job.columns * plan.tokens;
    }
    const struct range_job prepare = {prepare_rows, &job, forward->count, TOKEN_BLOCK};
    const struct profile_zone norm = {.op = OP_NORM,
                                      .bytes = forward->count * job.columns * sizeof(float)};
    if (projection->source && forward->count > FEW_ROWS &&
        !workspace_for_ranges(forward, &prepare, norm))
        return false;
    const struct pool_job matmul = {matmul_item, &job, plan.schedule.items,
                                    .team_ends = plan.schedule.ends};
    return workspace_dispatch(forward, matmul, zone);
}
