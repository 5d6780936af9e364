/* Copying a model's matrices into the layout that the kernels read fastest. */
#include "engine/model/model.h"
#include "engine/sched/pool.h"

/* Each worker holds this much twice over, until it lets go of the file's pages. */
static const size_t ITEM_SIZE = 1 << 20;

struct repack {
    const struct model_file *file;
    const struct matrix *matrix;
    size_t item_rows;
};

static void repack_item(void *context, size_t item, size_t worker)
{
    (void)worker;
    const struct repack *repack = context;
    const struct matrix *matrix = repack->matrix;
    size_t row_size = matrix->tiling.row_size;
    size_t first = item * repack->item_rows;
    size_t end = size_min(first + repack->item_rows, matrix->rows);
    for (size_t row = first; row < end; row += ROW_UNIT)
        interleave_unit(&matrix->tiling, matrix->stored + row * row_size,
                        size_min(end - row, ROW_UNIT), matrix->interleaved + row * row_size);
    model_file_release(repack->file, matrix->stored + first * row_size, (end - first) * row_size);
}

static void repack_matrix(const struct model_file *file, const struct matrix *matrix,
                          struct pool *pool)
{
    struct repack repack = {file, matrix,
                            size_divide_up(ITEM_SIZE, matrix_unit_size(matrix)) * ROW_UNIT};
    pool_run(pool, &(struct pool_job){.run = repack_item,
                                      .context = &repack,
                                      .items = size_divide_up(matrix->rows, repack.item_rows)});
    /* A fault maps its neighbours too, which another item may already have let go of. */
    model_file_release(file, matrix->stored, matrix->rows * matrix->tiling.row_size);
}

static void take_copies(struct model *model)
{
    for (size_t i = 0; i < model_matrix_count(model); i++) {
        struct matrix *matrix = model_matrix(model, i);
        if (matrix->tiling.tile_rows > 1)
            matrix->interleaved =
                arena_take(&model->copies, matrix_units(matrix), matrix_unit_size(matrix));
    }
}

bool model_interleave(struct model *model, struct pool *pool, size_t budget, struct error *error)
{
    take_copies(model);
    if (model->copies.used == 0 || model->copies.used > budget)
        return true;
    if (!arena_reserve(&model->copies, true, "the weights", error))
        return false;
    take_copies(model);
    for (size_t i = 0; i < model_matrix_count(model); i++) {
        if (model_matrix(model, i)->interleaved)
            repack_matrix(model->file, model_matrix(model, i), pool);
    }
    return true;
}
