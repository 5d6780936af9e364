/* The mixture-of-experts block: a router chooses a few of many FFNs for each row. */
#include "engine/model/ffn.h"
#include "engine/model/loader.h"
#include "kernels/arithmetic.h"

struct moe_weights {
    struct matrix router;
    struct ffn_weights experts; /* each matrix holds every expert's rows, one after another */
};

struct moe_pass {
    const struct forward *forward;
    const struct layer_shape *shape;
    float *scores; /* [row][stride]: the router's logits, padded with minus infinity */
    size_t stride;
    struct expert_route *choices; /* [row][expert used] */
    size_t *ends;                 /* [expert]: of its routes */
    struct expert_routing routing;
    struct activations hidden;
};

static struct moe_pass take_buffers(const struct forward *forward, struct arena *arena)
{
    const struct layer_shape *shape = forward->block->shape;
    size_t routes = forward->limits.rows * shape->experts_used;
    struct moe_pass pass = {forward, shape, .stride = size_round_up(shape->experts, ROW_UNIT)};
    pass.scores = arena_take(arena, forward->limits.rows * pass.stride, sizeof *pass.scores);
    pass.choices = arena_take(arena, routes, sizeof *pass.choices);
    pass.ends = arena_take(arena, shape->experts, sizeof *pass.ends);
    pass.routing.routes = arena_take(arena, routes, sizeof *pass.routing.routes);
    pass.routing.blocks =
        arena_take(arena, shape->experts + routes / TOKEN_BLOCK, sizeof(struct token_block));
    pass.hidden = workspace_take_activations(arena, routes, shape->expert_width);
    return pass;
}

static void finish_router(void *context, const struct output_tile *tile)
{
    const struct moe_pass *pass = context;
    for (size_t token = 0; token < tile->tokens; token++) {
        float *scores = pass->scores + (tile->first_token + token) * pass->stride + tile->first_row;
        for (size_t i = 0; i < tile->stride; i++)
            scores[i] = i < tile->rows ? tile->outputs[0][token * tile->stride + i] : -INFINITY;
    }
}

/* Highest score first, and the lower index among equals. The weights are still scores. */
static void choose_top_k(const struct moe_pass *pass, size_t row, struct expert_route *chosen)
{
    const float *scores = pass->scores + row * pass->stride;
    size_t used = pass->shape->experts_used;
    for (uint32_t expert = 0; expert < pass->shape->experts; expert++) {
        size_t place = size_min(expert, used);
        for (; place > 0 && scores[expert] > chosen[place - 1].weight; place--) {
            if (place < used)
                chosen[place] = chosen[place - 1];
        }
        if (place < used)
            chosen[place] = (struct expert_route){(uint32_t)row, expert, scores[expert]};
    }
}

static void choose_row(void *context, size_t row, size_t worker UNUSED)
{
    const struct moe_pass *pass = context;
    const struct layer_shape *shape = pass->shape;
    struct expert_route *chosen = pass->choices + row * shape->experts_used;
    choose_top_k(pass, row, chosen);
    float largest = chosen[0].weight, total = 0;
    for (size_t i = 0; i < shape->experts_used; i++) {
        chosen[i].weight = exp2_negative((chosen[i].weight - largest) * LOG2_E);
        total += chosen[i].weight;
    }
    if (!pass->forward->shape->renormalizes_experts)
        total = pass->forward->kernels->softmax_sum(pass->scores + row * pass->stride, pass->stride)
                    .sum;
    for (size_t i = 0; i < shape->experts_used; i++)
        chosen[i].weight /= total;
}

/* A counting sort of the choices, which also cuts each expert's routes into blocks. */
static void group_by_expert(struct moe_pass *pass)
{
    size_t count = pass->forward->count * pass->shape->experts_used;
    size_t *ends = pass->ends;
    memset(ends, 0, pass->shape->experts * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[pass->choices[i].expert]++;
    for (size_t expert = 0, first = 0; expert < pass->shape->experts; expert++) {
        size_t routes = ends[expert];
        for (size_t done = 0; done < routes; done += TOKEN_BLOCK)
            pass->routing.blocks[pass->routing.block_count++] =
                (struct token_block){first + done, size_min(routes - done, TOKEN_BLOCK), expert};
        ends[expert] = first;
        first += routes;
    }
    for (size_t i = 0; i < count; i++)
        pass->routing.routes[ends[pass->choices[i].expert]++] = pass->choices[i];
}

static void measure(struct forward *forward, struct arena *scratch)
{
    take_buffers(forward, scratch);
}

static bool run(struct forward *forward, struct arena *scratch)
{
    const struct moe_weights *weights = forward->block->weights;
    struct moe_pass pass = take_buffers(forward, scratch);
    /* scores = Router(norm(residual)) */
    const struct projection router = {.op = OP_ROUTER,
                                      .source = forward->residual,
                                      .norm = forward->block->norm,
                                      .matrices = &weights->router,
                                      .count = 1,
                                      .finish = finish_router,
                                      .context = &pass};
    if (!workspace_project(forward, &router) ||
        !workspace_dispatch(forward, (struct pool_job){choose_row, &pass, .items = forward->count},
                            (struct profile_zone){.op = OP_ROUTER}))
        return false;
    group_by_expert(&pass);
    return ffn_run(forward, &weights->experts, pass.hidden, &pass.routing);
}

static bool load(struct block *block, struct loader *loader)
{
    struct moe_weights *weights = block->weights;
    const struct layer_shape *s = block->shape;
    size_t width = loader->model->shape.width;
    const struct matrix_size router = {width, .rows = s->experts};
    const struct matrix_size in = {width, s->expert_width, s->experts, s->experts_used};
    const struct matrix_size out = {s->expert_width, width, s->experts, s->experts_used};
    if (s->experts == 0)
        return FAIL(loader->error, "the tensor %s is not supported in a model without experts",
                    loader->name);
    return loader_matrix(loader, "ffn_gate_inp", router, &weights->router) &&
           loader_matrix(loader, "ffn_gate_exps", in, &weights->experts.gate_up[0]) &&
           loader_matrix(loader, "ffn_up_exps", in, &weights->experts.gate_up[1]) &&
           loader_matrix(loader, "ffn_down_exps", out, &weights->experts.down);
}

const struct block_type moe_block = {sizeof(struct moe_weights), load, measure, .forward = run};
