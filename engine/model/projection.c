#include "engine/model/projection.h"

#include "engine/sched/partition.h"

/* Keeps an item to a few milliseconds, so that a cancel is prompt. */
static const size_t ITEM_ROWS_MAX = 2048;

struct job {
    struct forward *forward;
    const struct projection *projection;
    size_t columns;
    bool needs_floats, needs_groups;
    size_t unit_rows;
    size_t block_units; /* for one block of tokens */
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

static size_t units_of(const struct job *job, size_t matrix)
{
    return size_divide_up(job->projection->matrices[matrix].rows, job->unit_rows);
}

/* The longest piece that begins the range. Units run through each matrix, then the next block. */
static struct piece first_piece(const struct job *job, struct unit_range range)
{
    struct piece piece = {.first_token = range.begin / job->block_units * TOKEN_BLOCK};
    size_t unit = range.begin % job->block_units;
    for (; unit >= units_of(job, piece.matrix); piece.matrix++)
        unit -= units_of(job, piece.matrix);
    piece.first_row = unit * job->unit_rows;
    piece.rows = size_min((range.end - range.begin) * job->unit_rows,
                          job->projection->matrices[piece.matrix].rows - piece.first_row);
    piece.tokens = size_min(job->forward->count - piece.first_token, TOKEN_BLOCK);
    piece.stride = size_round_up(piece.rows, ROW_UNIT);
    return piece;
}

static void multiply_item(void *context, size_t item, size_t worker)
{
    const struct job *job = context;
    const struct projection *projection = job->projection;
    struct scratch *scratch = &job->forward->scratch[worker];
    struct activations input = input_for(job, scratch);
    for (struct unit_range range = partition_item(&job->partition, item);
         range.begin < range.end;) {
        struct piece piece = first_piece(job, range);
        struct product product = {
            .rows = piece.rows,
            .tokens = piece.tokens,
            .groups = input.groups + piece.first_token * (job->columns / QUANT_GROUP),
            .floats = input.floats + piece.first_token * job->columns,
            .out_stride = piece.stride,
        };
        for (size_t i = 0; i < (projection->paired ? 2 : 1); i++) {
            product.out = piece.outputs[i] = scratch->outputs[i];
            matrix_multiply(&projection->matrices[piece.matrix + i], piece.first_row, product,
                            &scratch->multiplier);
        }
        projection->finish(job->forward, &piece);
        range.begin += size_divide_up(piece.rows, job->unit_rows);
    }
}

static bool prepare_rows(struct job *job)
{
    struct forward *forward = job->forward;
    job->partition = (struct partition){forward->count, pool_threads(forward->pool), TOKEN_BLOCK};
    return workspace_dispatch(
        forward, (struct step){.role = ROLE_NORM,
                               .run = prepare_item,
                               .context = job,
                               .items = partition_count(&job->partition),
                               .bytes = forward->count * job->columns * sizeof(float)});
}

bool projection_run(struct forward *forward, const struct projection *projection)
{
    struct job job = {
        .forward = forward,
        .projection = projection,
        .columns = projection->matrices[0].columns,
        .unit_rows = projection->unit_rows ? projection->unit_rows : ROW_UNIT,
    };
    struct step step = {.role = projection->role, .run = multiply_item, .context = &job};
    for (size_t i = 0; i < projection->count; i++) {
        const struct matrix *matrix = &projection->matrices[i];
        job.needs_floats |= matrix_is_float(matrix);
        job.needs_groups |= !matrix_is_float(matrix);
        job.block_units += projection->paired && i > 0 ? 0 : units_of(&job, i);
        step.bytes += matrix->rows * matrix->tiling.row_size;
        step.operations += 2 * matrix->rows * matrix->columns * forward->count;
    }
    if (projection->source && forward->count > FEW_ROWS && !prepare_rows(&job))
        return false;

    size_t item_rows =
        size_min(ITEM_OUTPUTS / size_min(forward->count, TOKEN_BLOCK), ITEM_ROWS_MAX);
    job.partition = (struct partition){
        .units = size_divide_up(forward->count, TOKEN_BLOCK) * job.block_units,
        .threads = pool_threads(forward->pool),
        .largest = size_max(item_rows / job.unit_rows, 1),
    };
    step.items = partition_count(&job.partition);
    return workspace_dispatch(forward, step);
}
