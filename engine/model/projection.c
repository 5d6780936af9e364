#include "engine/model/projection.h"

#include "engine/threads/partition.h"

/* Keeps an item to a few milliseconds, so that a cancel is prompt. */
static const size_t ITEM_ROWS_MAX = 2048;

struct job {
    struct forward *forward;
    const struct projection *projection;
    size_t columns;
    bool needs_floats, needs_groups;
    size_t unit_rows;
    size_t blocks;      /* of tokens */
    size_t block_units; /* for one of them */
    bool routed;        /* the matrices are stacks of experts */
    /* An item takes its rows through every block. Several experts add to one token's result, and so
     * they do it in their own order, with no other thread and no buffer in between. */
    bool sums_blocks;
    struct partition partition;
};

/* Makes one row of the source ready for the matrices. */
static void prepare_row(const struct job *job, size_t row, struct activations to, float *spare)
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
        struct group_place place = place_groups(to.groups, job->columns, forward->count, row);
        forward->kernels->quantize(x, job->columns, place.first, place.stride);
    }
}

static void prepare_item(void *context, size_t item, size_t worker)
{
    const struct job *job = context;
    struct unit_range range = partition_item(&job->partition, item);
    for (size_t row = range.begin; row < range.end; row++)
        prepare_row(job, row, job->forward->input, job->forward->scratch[worker].input.floats);
}

/* A few rows are prepared by every worker for itself, when it takes its first item. */
static struct activations input_for(const struct job *job, struct scratch *scratch)
{
    const struct forward *forward = job->forward;
    if (!job->projection->source)
        return forward->hidden;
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

static struct token_block block_of(const struct job *job, size_t index)
{
    if (job->routed)
        return job->forward->expert_blocks[index];
    size_t first = index * TOKEN_BLOCK;
    return (struct token_block){first, size_min(job->forward->count - first, TOKEN_BLOCK), 0};
}

/* Brings the rows that visit an expert side by side. */
static void gather(const struct job *job, struct activations from, struct token_block block,
                   struct activations to)
{
    for (size_t token = 0; token < block.count; token++) {
        size_t row = job->forward->visits[block.first + token].row;
        if (job->needs_floats)
            memcpy(to.floats + token * job->columns, from.floats + row * job->columns,
                   job->columns * sizeof(float));
        struct group_place place =
            place_groups(from.groups, job->columns, job->forward->count, row);
        for (size_t group = 0; job->needs_groups && group < job->columns / QUANT_GROUP; group++)
            to.groups[group * block.count + token] = place.first[group * place.stride];
    }
}

static struct activations block_input(const struct job *job, struct token_block block,
                                      struct scratch *scratch)
{
    struct activations input = input_for(job, scratch);
    if (job->routed && job->projection->source) {
        gather(job, input, block, scratch->gathered);
        return scratch->gathered;
    }
    return (struct activations){input.floats + block.first * job->columns,
                                input.groups + block.first * (job->columns / QUANT_GROUP)};
}

/* That one block of tokens meets. */
static size_t rows_of(const struct job *job, size_t matrix)
{
    const struct matrix *matrices = job->projection->matrices;
    return job->routed ? matrices[matrix].expert_rows : matrices[matrix].rows;
}

static size_t units_of(const struct job *job, size_t matrix)
{
    return size_divide_up(rows_of(job, matrix), job->unit_rows);
}

/* The most rows that begin the range. Units run through each matrix, then the next block. */
static struct piece first_piece(const struct job *job, struct unit_range range)
{
    struct piece piece = {0};
    size_t unit = range.begin % job->block_units;
    for (; unit >= units_of(job, piece.matrix); piece.matrix++)
        unit -= units_of(job, piece.matrix);
    piece.first_row = unit * job->unit_rows;
    piece.rows = size_min((range.end - range.begin) * job->unit_rows,
                          rows_of(job, piece.matrix) - piece.first_row);
    piece.stride = size_round_up(piece.rows, ROW_UNIT);
    return piece;
}

static void matmul_piece(const struct job *job, struct piece piece, struct token_block block,
                         struct scratch *scratch)
{
    const struct projection *projection = job->projection;
    struct activations input = block_input(job, block, scratch);
    struct matmul_args args = {.rows = piece.rows,
                               .tokens = block.count,
                               .groups = input.groups,
                               .floats = input.floats,
                               .out_stride = piece.stride};
    for (size_t i = 0; i < (projection->paired ? 2 : 1); i++) {
        const struct matrix *matrix = &projection->matrices[piece.matrix + i];
        args.out = piece.outputs[i] = scratch->outputs[i];
        matrix_matmul(matrix, block.expert * matrix->expert_rows + piece.first_row, args,
                      &scratch->matmul_context);
    }
    piece.first_token = block.first;
    piece.tokens = block.count;
    projection->finish(job->forward, &piece);
}

static void matmul_item(void *context, size_t item, size_t worker)
{
    const struct job *job = context;
    for (struct unit_range range = partition_item(&job->partition, item);
         range.begin < range.end;) {
        struct piece piece = first_piece(job, range);
        size_t block = range.begin / job->block_units;
        for (size_t end = job->sums_blocks ? job->blocks : block + 1; block < end; block++)
            matmul_piece(job, piece, block_of(job, block), &job->forward->scratch[worker]);
        range.begin += size_divide_up(piece.rows, job->unit_rows);
    }
}

static bool prepare_rows(struct job *job)
{
    struct forward *forward = job->forward;
    job->partition = (struct partition){forward->count, pool_threads(forward->pool), TOKEN_BLOCK};
    return workspace_dispatch(
        forward, (struct step){.op = OP_NORM,
                               .run = prepare_item,
                               .context = job,
                               .items = partition_count(&job->partition),
                               .bytes = forward->count * job->columns * sizeof(float)});
}

static struct job plan(struct forward *forward, const struct projection *projection)
{
    bool routed = projection->matrices[0].expert_rows > 0;
    struct job job = {
        .forward = forward,
        .projection = projection,
        .columns = projection->matrices[0].columns,
        .unit_rows = projection->unit_rows ? projection->unit_rows : ROW_UNIT,
        .blocks =
            routed ? forward->expert_block_count : size_divide_up(forward->count, TOKEN_BLOCK),
        .routed = routed,
        .sums_blocks = routed && !projection->source,
    };
    for (size_t i = 0; i < projection->count; i++) {
        job.needs_floats |= matrix_is_float(&projection->matrices[i]);
        job.needs_groups |= !matrix_is_float(&projection->matrices[i]);
        job.block_units += projection->paired && i > 0 ? 0 : units_of(&job, i);
    }
    return job;
}

bool projection_run(struct forward *forward, const struct projection *projection)
{
    struct job job = plan(forward, projection);
    if (projection->source && forward->count > FEW_ROWS && !prepare_rows(&job))
        return false;

    size_t tokens = 0, longest = 1, experts = 0;
    for (size_t i = 0; i < job.blocks; i++) {
        struct token_block block = block_of(&job, i);
        tokens += block.count;
        longest = size_max(longest, block.count);
        experts += i == 0 || block.expert != block_of(&job, i - 1).expert;
    }
    job.partition = (struct partition){
        .units = (job.sums_blocks ? 1 : job.blocks) * job.block_units,
        .threads = pool_threads(forward->pool),
        .largest = size_max(size_min(ITEM_OUTPUTS / longest, ITEM_ROWS_MAX) / job.unit_rows, 1),
    };
    struct step step = {.op = projection->op,
                        .run = matmul_item,
                        .context = &job,
                        .items = partition_count(&job.partition),
                        .blas = !forward->model->quantized && longest >= BLAS_LEAST_TOKENS};
    for (size_t i = 0; i < projection->count; i++) {
        step.formats |= matrix_format_bit(&projection->matrices[i]);
        step.bytes += experts * rows_of(&job, i) * projection->matrices[i].tiling.row_size;
        step.operations += 2 * rows_of(&job, i) * job.columns * tokens;
    }
    return workspace_dispatch(forward, step);
}
