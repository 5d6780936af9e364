#include "engine/model/workspace.h"

#include <stdlib.h>

#include "kernels/blas.h"

static struct activations take_activations(struct arena *arena, size_t rows, size_t columns)
{
    struct activations taken;
    taken.floats = arena_take(arena, rows * columns, sizeof *taken.floats);
    taken.groups = arena_take(arena, rows * columns / QUANT_GROUP, sizeof *taken.groups);
    return taken;
}

static size_t input_width(const struct shape *shape)
{
    return size_max(shape->width, shape->heads * shape->head_size);
}

/* Of all that one token holds between gate+up and down. */
static size_t hidden_width(const struct shape *shape)
{
    return size_max(shape->ffn_width, shape->experts_used * shape->expert_width);
}

static struct scratch take_scratch(struct forward *forward)
{
    const struct shape *shape = forward->shape;
    struct arena *arena = &forward->arena;
    size_t queries = run_rows_limit(shape) * shape_group(shape);
    size_t longest_row = size_max(input_width(shape), hidden_width(shape)) * sizeof(float);
    struct scratch scratch = {.matmul_context.kernels = forward->kernels};
    scratch.matmul_context.unit = arena_take(arena, ROW_UNIT, longest_row);
    if (!forward->model->quantized)
        scratch.matmul_context.blas_panel =
            arena_take(arena, BLAS_PANEL, BLAS_PANEL * sizeof(float));
    scratch.input = take_activations(arena, FEW_ROWS, input_width(shape));
    scratch.gathered = take_activations(arena, shape->experts ? TOKEN_BLOCK : 0, shape->width);
    /* Whole heads, and whole runs of queries, must fit too. */
    size_t outputs =
        size_max(ITEM_OUTPUTS, size_max(queries, (size_t)2 * TOKEN_BLOCK) * shape->head_size);
    for (size_t i = 0; i < COUNT_OF(scratch.outputs); i++)
        scratch.outputs[i] = arena_take(arena, outputs, sizeof(float));
    for (size_t side = 0; side < CACHE_SIDES; side++)
        scratch.expanded[side] =
            arena_take(arena, ATTENTION_CHUNK * shape->head_size, sizeof(uint16_t));
    scratch.visible = arena_take(arena, queries, sizeof *scratch.visible);
    scratch.expired = arena_take(arena, queries, sizeof *scratch.expired);
    scratch.parts = arena_take(arena, queries, sizeof *scratch.parts);
    scratch.totals = arena_take(arena, queries, sizeof *scratch.totals);
    return scratch;
}

static void take_expert_memory(struct forward *forward, size_t rows)
{
    const struct shape *shape = forward->shape;
    struct arena *arena = &forward->arena;
    size_t visits = rows * shape->experts_used;
    forward->affinities = arena_take(arena, rows * affinity_stride(shape), sizeof(float));
    forward->choices = arena_take(arena, visits, sizeof *forward->choices);
    forward->visits = arena_take(arena, visits, sizeof *forward->visits);
    forward->visit_ends = arena_take(arena, shape->experts, sizeof *forward->visit_ends);
    forward->expert_blocks =
        arena_take(arena, shape->experts + visits / TOKEN_BLOCK, sizeof *forward->expert_blocks);
}

static void take_memory(struct forward *forward, struct forward_limits limits)
{
    const struct shape *shape = forward->shape;
    struct arena *arena = &forward->arena;
    size_t threads = pool_threads(forward->pool);
    size_t q_width = shape->heads * shape->head_size;
    size_t pairs = shape->rope_size / 2;
    size_t chunk_queries =
        size_divide_up(limits.context, ATTENTION_CHUNK) * FEW_ROWS * shape->heads;

    forward->scratch = arena_take(arena, threads, sizeof *forward->scratch);
    for (size_t thread = 0; thread < threads; thread++) {
        struct scratch scratch = take_scratch(forward);
        if (forward->scratch)
            forward->scratch[thread] = scratch;
    }
    for (size_t kind = 0; kind < rope_kind_count(shape); kind++) {
        forward->frequencies[kind] = arena_take(arena, pairs, sizeof(double));
        forward->turns[kind] = arena_take(arena, limits.rows * pairs, sizeof(struct rope_turn));
    }
    forward->rows = arena_take(arena, limits.rows, sizeof *forward->rows);
    forward->residual = arena_take(arena, limits.rows * shape->width, sizeof(float));
    forward->block_output = arena_take(arena, limits.rows * shape->width, sizeof(float));
    forward->queries = arena_take(arena, limits.rows * q_width, sizeof(float));
    forward->attended = arena_take(arena, limits.rows * q_width, sizeof(float));
    forward->input = take_activations(arena, limits.rows, input_width(shape));
    forward->hidden = take_activations(arena, limits.rows, hidden_width(shape));
    forward->logits = arena_take(arena, limits.logit_rows * forward->logit_stride, sizeof(float));
    forward->runs = arena_take(arena, limits.rows, sizeof *forward->runs);
    forward->chunk_outputs = arena_take(arena, chunk_queries, shape->head_size * sizeof(float));
    forward->chunk_parts = arena_take(arena, chunk_queries, sizeof *forward->chunk_parts);
    forward->chunks_done = arena_take(arena, FEW_ROWS * shape->kv_heads, sizeof(atomic_size_t));
    take_expert_memory(forward, limits.rows);
}

struct forward *forward_create(const struct model *model, struct pool *pool,
                               struct profile *profile, struct forward_limits limits,
                               struct error *error)
{
    struct forward *forward = malloc(sizeof *forward);
    if (!forward) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    *forward = (struct forward){
        .model = model,
        .shape = &model->shape,
        .kernels = model->kernels,
        .pool = pool,
        .profile = profile,
        .logit_stride = size_round_up(model->shape.vocabulary, ROW_UNIT),
    };
    take_memory(forward, limits);
    if (!arena_reserve(&forward->arena, false, "a batch (-b sets a smaller one)", error)) {
        free(forward);
        return NULL;
    }
    take_memory(forward, limits);
    for (enum rope_kind kind = 0; kind < rope_kind_count(&model->shape); kind++)
        rope_frequencies(model, kind, limits.context, forward->frequencies[kind]);
    if (!model->quantized)
        blas_prepare();
    return forward;
}

void forward_destroy(struct forward *forward)
{
    if (forward)
        arena_release(&forward->arena);
    free(forward);
}

size_t forward_scratch_size(const struct forward *forward)
{
    return forward->arena.size;
}

bool workspace_dispatch(struct forward *forward, struct step step)
{
    const struct profile_zone zone = {
        .profile = forward->profile,
        .phase = forward->batch->phase,
        .layer = forward->layer < forward->shape->layers ? forward->layer + 1 : 0,
        .op = step.op,
        .bytes = step.bytes,
        .operations = step.operations,
        .formats = step.formats,
        .blas = step.blas,
    };
    forward->serial++;
    return pool_run(forward->pool, &(struct pool_job){step.run, step.context, step.items, &zone,
                                                      forward->batch->cancel});
}
