#include "engine/model/router.h"

#include "engine/model/projection.h"
#include "kernels/arithmetic.h"

static float *affinities_of(const struct forward *forward, size_t row)
{
    return forward->affinities + row * affinity_stride(forward->shape);
}

static void finish_affinities(struct forward *forward, const struct piece *piece)
{
    for (size_t token = 0; token < piece->tokens; token++) {
        float *affinities = affinities_of(forward, piece->first_token + token) + piece->first_row;
        for (size_t i = 0; i < piece->stride; i++)
            affinities[i] =
                i < piece->rows ? piece->outputs[0][token * piece->stride + i] : -INFINITY;
    }
}

/* The strongest first, and the lower index among equals. Each share is still an affinity. */
static void choose_strongest(const struct forward *forward, size_t row, struct visit *chosen)
{
    const float *affinities = affinities_of(forward, row);
    size_t used = forward->shape->experts_used;
    for (uint32_t expert = 0; expert < forward->shape->experts; expert++) {
        size_t place = size_min(expert, used);
        for (; place > 0 && affinities[expert] > chosen[place - 1].share; place--) {
            if (place < used)
                chosen[place] = chosen[place - 1];
        }
        if (place < used)
            chosen[place] = (struct visit){(uint32_t)row, expert, affinities[expert]};
    }
}

static void choose_row(void *context, size_t row, size_t worker)
{
    (void)worker;
    const struct forward *forward = context;
    const struct shape *shape = forward->shape;
    struct visit *chosen = forward->choices + row * shape->experts_used;
    choose_strongest(forward, row, chosen);
    float largest = chosen[0].share, total = 0;
    for (size_t i = 0; i < shape->experts_used; i++) {
        chosen[i].share = exp2_negative((chosen[i].share - largest) * LOG2_E);
        total += chosen[i].share;
    }
    if (!shape->renormalizes_experts)
        total =
            forward->kernels->softmax_sum(affinities_of(forward, row), affinity_stride(shape)).sum;
    for (size_t i = 0; i < shape->experts_used; i++)
        chosen[i].share /= total;
}

/* A counting sort of the choices, which cuts each expert's into blocks on the way. */
static void group_by_expert(struct forward *forward)
{
    size_t count = forward->count * forward->shape->experts_used;
    size_t *ends = forward->visit_ends;
    memset(ends, 0, forward->shape->experts * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[forward->choices[i].expert]++;
    forward->expert_block_count = 0;
    for (size_t expert = 0, first = 0; expert < forward->shape->experts; expert++) {
        size_t visits = ends[expert];
        for (size_t done = 0; done < visits; done += TOKEN_BLOCK)
            forward->expert_blocks[forward->expert_block_count++] =
                (struct token_block){first + done, size_min(visits - done, TOKEN_BLOCK), expert};
        ends[expert] = first;
        first += visits;
    }
    for (size_t i = 0; i < count; i++)
        forward->visits[ends[forward->choices[i].expert]++] = forward->choices[i];
}

bool router_run(struct forward *forward)
{
    const struct layer *layer = current_layer(forward);
    /* affinities = Router(norm(residual)) */
    const struct projection router = {.op = OP_ROUTER,
                                      .source = forward->residual,
                                      .norm = layer->norms[NORM_FFN],
                                      .matrices = &layer->matrices[MATRIX_ROUTER],
                                      .count = 1,
                                      .finish = finish_affinities};
    const struct step choose = {
        .op = OP_ROUTER, .run = choose_row, .context = forward, .items = forward->count};
    if (!projection_run(forward, &router) || !workspace_dispatch(forward, choose))
        return false;
    group_by_expert(forward);
    return true;
}
