#include "engine/model/delta_state.h"

size_t delta_head_size(size_t size)
{
    return sizeof(struct delta_head) + 2 * (PARTIAL_COMMIT_ROWS + size) * size * sizeof(float);
}

/* A logged token, with only the members that delta_update reads. */
static struct delta_token logged_update(struct delta_runner runner, size_t index)
{
    float *keys = runner.head->floats, *deltas = keys + PARTIAL_COMMIT_ROWS * runner.size;
    return (struct delta_token){.key = keys + index * runner.size,
                                .decay = runner.head->decays[index],
                                .delta = deltas + index * runner.size};
}

static void log_update(struct delta_runner runner, size_t index, const struct delta_token *token)
{
    float *key = runner.head->floats + index * runner.size;
    memcpy(key, token->key, runner.size * sizeof *key);
    memcpy(key + PARTIAL_COMMIT_ROWS * runner.size, token->delta, runner.size * sizeof *key);
    runner.head->decays[index] = token->decay;
}

static float *matrix_of(struct delta_runner runner, size_t which)
{
    return runner.head->floats +
           ((size_t)2 * PARTIAL_COMMIT_ROWS + which * runner.size) * runner.size;
}

static struct delta_strip strip_of(struct delta_runner runner, size_t which, size_t column)
{
    float *strip = matrix_of(runner, which) + column * runner.size;
    return (struct delta_strip){strip, strip, runner.size, column};
}

static void apply_log(struct delta_runner runner, const struct delta_strip *strip)
{
    for (size_t i = 0; i < runner.head->logged; i++) {
        struct delta_token update = logged_update(runner, i);
        runner.kernels->delta_update(strip, &update);
    }
}

void delta_head_clear(struct delta_runner runner)
{
    runner.head->logged = 0;
    memset(matrix_of(runner, runner.head->current), 0, runner.size * runner.size * sizeof(float));
}

void delta_head_run(struct delta_runner runner, const struct delta_rows *rows, float *strip)
{
    struct delta_head *head = runner.head;
    bool logs = rows->pending <= PARTIAL_COMMIT_ROWS;
    size_t source = rows->first == 0 ? head->current : 1 - head->current;
    for (size_t column = 0; column < runner.size; column += SUM_LANES) {
        struct delta_strip kept = strip_of(runner, source, column), moving = kept;
        apply_log(runner, &kept);
        moving.to = logs ? strip : strip_of(runner, 1 - head->current, column).to;
        runner.kernels->delta_rule(&moving, rows->tokens, rows->count);
        if (logs)
            continue;
        moving.from = rows->count > 1 ? moving.to : moving.from;
        runner.kernels->delta_update(&moving, &rows->tokens[rows->count - 1]);
    }
    head->logged = 0;
    for (size_t i = 0; logs && i < rows->count; i++)
        log_update(runner, i, &rows->tokens[i]);
}

size_t delta_head_copy(struct delta_runner runner, uint8_t *checkpoint, bool restore)
{
    for (size_t column = 0; !restore && column < runner.size; column += SUM_LANES) {
        struct delta_strip strip = strip_of(runner, runner.head->current, column);
        apply_log(runner, &strip);
    }
    runner.head->logged = 0;
    return state_copy_bytes(matrix_of(runner, runner.head->current), checkpoint,
                            runner.size * runner.size * sizeof(float), restore);
}

void delta_head_commit(struct delta_head *head, struct state_commit commit)
{
    if (commit.pending <= PARTIAL_COMMIT_ROWS)
        head->logged = commit.kept;
    else
        head->current = 1 - head->current;
}
