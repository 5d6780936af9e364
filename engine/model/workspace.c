#include "engine/model/workspace.h"

#include "engine/model/attention_plan.h"
#include "engine/threads/partition.h"
#include "kernels/blas.h"

/* The largest buffer sizes that any block needs. */
struct workspace_sizes {
    size_t block_scratch, input_width, outputs, head_size;
};

static void measure_block(struct forward *forward, const struct block *block,
                          struct workspace_sizes *sizes)
{
    if (!block->type)
        return;
    struct arena scratch = {0};
    forward->block = block;
    block->type->measure(forward, &scratch);
    sizes->block_scratch = size_max(sizes->block_scratch, scratch.used);
    sizes->input_width = size_max(sizes->input_width, block->input_width);
    sizes->head_size = size_max(sizes->head_size, block->shape->head_size);
    /* A slice of queries may begin at the last head of a row, and a tile may be two whole heads of
     * a block of tokens. */
    size_t heads = size_max(block->shape->heads + SLICE_QUERIES_MAX, (size_t)2 * TOKEN_BLOCK);
    sizes->outputs = size_max(sizes->outputs, heads * block->shape->head_size);
}

static struct workspace_sizes measure_blocks(struct forward *forward)
{
    struct workspace_sizes sizes = {.outputs = ITEM_OUTPUTS};
    measure_block(forward, &forward->model->head_input, &sizes);
    for (size_t i = 0; i < forward->shape->layers; i++) {
        const struct layer *layer = &forward->model->layers[i];
        measure_block(forward, &layer->mixer, &sizes);
        measure_block(forward, &layer->ffn, &sizes);
        measure_block(forward, &layer->embedding, &sizes);
    }
    return sizes;
}

static struct worker_scratch take_worker_scratch(struct forward *forward,
                                                 struct workspace_sizes sizes)
{
    struct arena *arena = &forward->arena;
    size_t columns = 0, routed_columns = 0;
    for (const struct matrix *matrix = forward->model->matrices; matrix; matrix = matrix->next) {
        columns = size_max(columns, matrix->columns);
        routed_columns = matrix->expert_rows ? forward->shape->width : routed_columns;
    }
    struct worker_scratch scratch = {.matmul.kernels = forward->kernels};
    scratch.matmul.unit = arena_take(arena, ROW_UNIT, columns * sizeof(float));
    if (!forward->model->quantized)
        scratch.matmul.blas_panel = arena_take(arena, BLAS_PANEL, BLAS_PANEL * sizeof(float));
    scratch.input = activations_take(arena, FEW_ROWS, sizes.input_width);
    size_t tokens = size_min(forward->limits.rows, TOKEN_BLOCK);
    scratch.gathered = activations_take(arena, tokens, routed_columns);
    for (size_t i = 0; i < COUNT_OF(scratch.outputs); i++) {
        scratch.outputs[i] = arena_take(arena, sizes.outputs, sizeof(float));
        scratch.expanded[i] =
            arena_take(arena, ATTENTION_CHUNK * sizes.head_size, sizeof(uint16_t));
    }
    return scratch;
}

static void take_memory(struct forward *forward, struct workspace_sizes sizes)
{
    struct arena *arena = &forward->arena;
    size_t threads = pool_threads(forward->pool), rows = forward->limits.rows;
    forward->scratch = arena_take(arena, threads, sizeof *forward->scratch);
    for (size_t thread = 0; thread < threads; thread++) {
        struct worker_scratch scratch = take_worker_scratch(forward, sizes);
        if (forward->scratch)
            forward->scratch[thread] = scratch;
    }
    for (size_t kind = 0; kind < ROPE_KINDS; kind++) {
        size_t pairs = forward->shape->ropes[kind].size / 2;
        forward->frequencies[kind] = arena_take(arena, pairs, sizeof(double));
        forward->rotations[kind] = arena_take(arena, rows * pairs, sizeof(struct rope_rotation));
    }
    forward->rows = arena_take(arena, rows, sizeof *forward->rows);
    forward->residual = arena_take(arena, rows * forward->shape->width, sizeof(float));
    if (forward->shape->layer_embedding_width > 0)
        forward->embedded = arena_take(arena, rows * forward->shape->width, sizeof(float));
    forward->block_output = arena_take(arena, rows * forward->shape->width, sizeof(float));
    forward->input = activations_take(arena, rows, sizes.input_width);
    forward->block_scratch.size = sizes.block_scratch;
    forward->block_scratch.memory = arena_take(arena, sizes.block_scratch, 1);
    forward->logits =
        arena_take(arena, forward->limits.logit_rows * forward->logit_stride, sizeof(float));
}

bool workspace_reserve(struct forward *forward, struct error *error)
{
    struct workspace_sizes sizes = measure_blocks(forward);
    take_memory(forward, sizes);
    if (!arena_reserve(&forward->arena, false, "a batch (-b sets a smaller one)", error))
        return false;
    take_memory(forward, sizes);
    return true;
}

/* A batch with rows of both phases divides its time and its work between them by rows. */
bool workspace_dispatch(struct forward *forward, struct pool_job job, struct profile_zone zone)
{
    size_t decode_rows = forward->batch->decode_rows;
    zone.profile = forward->profile;
    zone.phase = decode_rows > 0 ? PHASE_DECODE : PHASE_PREFILL;
    zone.layer = forward->layer < forward->shape->layers ? forward->layer + 1 : 0;
    zone.planned = forward->is_planning;
    struct profile_zone decode = zone;
    if (decode_rows > 0 && decode_rows < forward->count) {
        decode.bytes = zone.bytes * decode_rows / forward->count;
        decode.operations = zone.operations * decode_rows / forward->count;
        zone.phase = PHASE_PREFILL;
        zone.bytes -= decode.bytes;
        zone.operations -= decode.operations;
        decode.planned = false;
        job.second_share = (double)decode_rows / (double)forward->count;
        job.second_zone = &decode;
    }
    job.zone = &zone;
    job.cancel = forward->batch->cancel;
    forward->serial++;
    forward->is_planning = true;
    return pool_run(forward->pool, &job);
}

void workspace_add_residual(const struct forward *forward, size_t row, size_t first,
                            const float *output, float weight, size_t count)
{
    float *x = forward->residual + row * forward->shape->width + first;
    forward->kernels->blend(x, 1, output, weight * forward->shape->residual_scale, count, x);
}

bool workspace_for_each_row(struct forward *forward, void (*run)(void *, size_t, size_t),
                            void *context, struct profile_zone zone)
{
    return workspace_dispatch(forward, (struct pool_job){run, context, .items = forward->count},
                              zone);
}

struct scheduled_ranges {
    const struct range_job *job;
    const struct teams *teams;
    struct schedule schedule;
};

static void run_range(void *context, size_t item, size_t worker)
{
    const struct scheduled_ranges *ranges = context;
    struct team_range own = schedule_item(&ranges->schedule, item);
    size_t first = team_share(ranges->teams, own.team, ranges->job->units).begin;
    ranges->job->run(ranges->job->context,
                     (struct unit_range){first + own.range.begin, first + own.range.end}, worker);
}

bool workspace_for_ranges(struct forward *forward, const struct range_job *job,
                          struct profile_zone zone)
{
    struct scheduled_ranges ranges = {job, .teams = pool_teams(forward->pool)};
    for (size_t team = 0; team < ranges.teams->count; team++) {
        struct unit_range share = team_share(ranges.teams, team, job->units);
        schedule_add(&ranges.schedule,
                     (struct partition){share.end - share.begin, ranges.teams->team[team].workers,
                                        job->largest, .parts = 1});
    }
    const struct pool_job items = {run_range, &ranges, ranges.schedule.items,
                                   .team_ends = ranges.schedule.ends};
    return workspace_dispatch(forward, items, zone);
}

static void move_row(struct forward *forward, size_t from, size_t to)
{
    size_t width = forward->shape->width, size = width * sizeof(float);
    forward->rows[to] = forward->rows[from];
    memcpy(forward->residual + to * width, forward->residual + from * width, size);
    if (forward->embedded)
        memcpy(forward->embedded + to * width, forward->embedded + from * width, size);
    for (enum rope_kind kind = 0; kind < ROPE_KINDS; kind++)
        memcpy(workspace_rotations(forward, kind, to), workspace_rotations(forward, kind, from),
               forward->shape->ropes[kind].size / 2 * sizeof(struct rope_rotation));
}

void workspace_keep_rows(struct forward *forward, bool (*wanted)(const struct batch_row *))
{
    size_t kept = 0;
    for (size_t row = 0; row < forward->count; row++) {
        if (!wanted(&forward->rows[row]))
            continue;
        if (kept < row)
            move_row(forward, row, kept);
        kept++;
    }
    forward->count = kept;
}

size_t workspace_find_runs(const struct forward *forward, struct row_run *runs)
{
    size_t count = 0;
    for (size_t i = 0; i < forward->count; i++) {
        const struct batch_row *row = &forward->rows[i];
        if (i > 0 && row[-1].sequence == row->sequence && row[-1].position + 1 == row->position)
            runs[count - 1].count++;
        else
            runs[count++] = (struct row_run){i, 1};
    }
    return count;
}
