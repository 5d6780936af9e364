#include "engine/model/repack.h"

#include "engine/base/mapping.h"

/* Until a worker releases the file's pages, an item is in memory twice. */
static const size_t ITEM_SIZE = 1 << 20;
static const size_t ITEMS_PER_THREAD = 8; /* in one step */
static const size_t SMALLEST_PAGE = 4096;

/* Some rows of one matrix. */
struct load_job {
    const struct matrix *matrix;
    size_t first, end;
    size_t item_rows;
};

/* These are the page faults that the first forward pass would otherwise take. */
static void touch_rows(const struct matrix *matrix, size_t first, size_t end)
{
    size_t row_size = matrix->tiling.row_size;
    for (size_t at = first * row_size; at < end * row_size; at += SMALLEST_PAGE) {
        const volatile uint8_t *row = matrix_stored_row(matrix, at / row_size);
        (void)row[at % row_size];
    }
}

static void load_item(void *context, size_t item, size_t worker UNUSED)
{
    const struct load_job *job = context;
    size_t first = job->first + item * job->item_rows;
    size_t end = size_min(first + job->item_rows, job->end);
    if (job->matrix->interleaved)
        matrix_copy_rows(job->matrix, first, end);
    else
        touch_rows(job->matrix, first, end);
}

/* Loads some more of the next matrix. Returns the bytes done. */
static size_t load_rows(struct model *model, struct pool *pool)
{
    size_t bytes = ITEMS_PER_THREAD * ITEM_SIZE * pool_threads(pool);
    const struct matrix *matrix = model->to_load.matrix;
    size_t unit_size = ROW_UNIT * matrix->tiling.row_size, first = model->to_load.row;
    size_t rows = size_min(size_divide_up(bytes, unit_size) * ROW_UNIT, matrix->rows - first);
    size_t item_size = size_min(rows * matrix->tiling.row_size / pool_threads(pool) + 1, ITEM_SIZE);
    struct load_job job = {matrix, first, first + rows,
                           size_divide_up(item_size, unit_size) * ROW_UNIT};
    pool_run(pool,
             &(struct pool_job){load_item, &job, .items = size_divide_up(rows, job.item_rows)});
    model->to_load.row = job.end;
    if (job.end == matrix->rows) {
        /* A page fault also maps nearby pages, which another item may have released already. */
        if (matrix->interleaved)
            matrix_release_rows(matrix, 0, matrix->rows);
        model->to_load.matrix = matrix->next;
        model->to_load.row = 0;
    }
    return rows * matrix->tiling.row_size;
}

bool repack_step(struct model *model, struct pool *pool)
{
    return !repack_is_done(model) && load_rows(model, pool) > 0;
}

bool repack_finish(struct model *model, struct pool *pool, const struct progress *progress,
                   struct error *error)
{
    uint64_t done = 0, total = 0;
    for (const struct matrix *matrix = model->to_load.matrix; matrix; matrix = matrix->next)
        total += matrix->rows * matrix->tiling.row_size;
    while (!repack_is_done(model)) {
        done += load_rows(model, pool);
        if (!progress_report(progress, done, total))
            return FAIL(error, "loading %s was stopped", model->file->path);
    }
    return true;
}

bool repack_is_cached(const struct model *model)
{
    for (const struct matrix *matrix = model->matrices; matrix; matrix = matrix->next) {
        if (!mapping_is_cached(matrix_stored_row(matrix, matrix->rows / 2)))
            return false;
    }
    return true;
}

static bool is_copied_by(const struct matrix *matrix, enum weight_loading loading)
{
    bool optional = interleave_is_optional(matrix->tiling.format);
    return matrix->tiling.tile_rows > 1 && loading >= (optional ? LOAD_REPACKED : LOAD_SHARED);
}

/* The pointers are null unless the arena has been reserved. */
static void take_copies(struct matrix *matrices, enum weight_loading loading, struct arena *arena)
{
    for (struct matrix *matrix = matrices; matrix; matrix = matrix->next) {
        if (is_copied_by(matrix, loading))
            matrix->interleaved = arena_take(arena, size_divide_up(matrix->rows, ROW_UNIT),
                                             ROW_UNIT * matrix->tiling.row_size);
    }
    for (struct matrix *matrix = matrices; matrix; matrix = matrix->next) {
        if (is_copied_by(matrix, loading))
            matrix->unit_states = arena_take(arena, size_divide_up(matrix->rows, ROW_UNIT),
                                             sizeof *matrix->unit_states);
    }
}

size_t repack_size(const struct model *model, enum weight_loading loading)
{
    struct arena unreserved = {0};
    if (!model->copies.memory)
        take_copies(model->matrices, loading, &unreserved);
    return unreserved.used + model->copies.used;
}

bool repack_begin(struct model *model, enum weight_loading loading, struct error *error)
{
    model->to_load.matrix = loading == LOAD_ON_DEMAND ? NULL : model->matrices;
    take_copies(model->matrices, loading, &model->copies);
    if (model->copies.used > 0 && !arena_reserve(&model->copies, true, "the weights", error))
        return false;
    take_copies(model->matrices, loading, &model->copies);
    return true;
}
