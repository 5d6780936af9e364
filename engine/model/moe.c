/* The mixture-of-experts block: a router chooses a few of many FFNs for each row. One more
 * FFN, the shared expert, may run on every row. */
#include "engine/model/ffn.h"
#include "kernels/arithmetic.h"

/* Keeps the sum of sigmoid weights away from zero. */
static const float ROUTING_EPSILON = 1e-6F;

struct moe_weights {
    struct matrix router[2]; /* the second, if it has a row, gates the shared expert */
    const float *router_norm, *experts_norm;
    float *choice_bias;         /* [expert]: affects the choice but not the weight; may be null */
    float *expert_scales;       /* [expert]: multiplies its weight; may be null */
    struct ffn_weights experts; /* each matrix holds every expert's rows, one after another */
    struct ffn_weights shared;  /* has no rows if there is none */
    /* If these are not null, each part is normed before the two are added. */
    float *shared_post_norm, *experts_post_norm;
};

struct moe_pass {
    const struct forward *forward;
    const struct layer_shape *shape;
    const struct moe_weights *weights;
    float *scores; /* [row][stride]: the router's logits, padded with minus infinity */
    size_t stride;
    struct expert_route *choices; /* [row][expert used] */
    size_t *ends;                 /* [expert]: of its routes */
    struct expert_routing routing;
    struct activations hidden, shared_hidden;
    float *shared_weights; /* [row] */
    float *experts_output; /* [row][width], if that is normed */
};

static struct moe_pass take_buffers(const struct forward *forward, struct arena *arena)
{
    const struct layer_shape *shape = forward->block->shape;
    size_t rows = forward->limits.rows, routes = rows * shape->experts_used;
    const struct moe_weights *weights = forward->block->weights;
    struct moe_pass pass = {forward, shape, weights,
                            .stride = size_round_up(shape->experts, ROW_UNIT)};
    pass.scores = arena_take(arena, rows * pass.stride, sizeof *pass.scores);
    pass.choices = arena_take(arena, routes, sizeof *pass.choices);
    pass.ends = arena_take(arena, shape->experts, sizeof *pass.ends);
    pass.routing.routes = arena_take(arena, routes, sizeof *pass.routing.routes);
    pass.routing.blocks =
        arena_take(arena, shape->experts + routes / TOKEN_BLOCK, sizeof(struct token_block));
    pass.hidden = activations_take(arena, routes, shape->expert_width);
    pass.shared_hidden = activations_take(arena, rows, weights->shared.down.columns);
    if (weights->router[1].rows > 0)
        pass.shared_weights = arena_take(arena, rows, sizeof(float));
    if (weights->experts_post_norm)
        pass.experts_output = arena_take(arena, rows * forward->shape->width, sizeof(float));
    return pass;
}

static void finish_router(void *context, const struct output_tile *tile)
{
    const struct moe_pass *pass = context;
    for (size_t token = 0, row = tile->first_token; token < tile->tokens; token++, row++) {
        const float *logits = tile->outputs[0] + token * tile->stride;
        if (tile->matrix == 1) {
            pass->shared_weights[row] = sigmoid(logits[0]);
            continue;
        }
        float *scores = pass->scores + row * pass->stride + tile->first_row;
        bool is_last = tile->first_row + tile->rows == pass->shape->experts;
        for (size_t i = 0; i < (is_last ? pass->stride - tile->first_row : tile->rows); i++)
            scores[i] = i < tile->rows ? logits[i] : -INFINITY;
    }
}

/* Highest score first, and the lower index among equals. The weights are the biased scores. */
static void choose_top_k(const struct moe_pass *pass, size_t row, struct expert_route *chosen)
{
    const float *scores = pass->scores + row * pass->stride, *bias = pass->weights->choice_bias;
    size_t used = pass->shape->experts_used;
    for (uint32_t expert = 0; expert < pass->shape->experts; expert++) {
        float score = bias ? scores[expert] + bias[expert] : scores[expert];
        size_t place = size_min(expert, used);
        for (; place > 0 && score > chosen[place - 1].weight; place--) {
            if (place < used)
                chosen[place] = chosen[place - 1];
        }
        if (place < used)
            chosen[place] = (struct expert_route){(uint32_t)row, expert, score};
    }
}

/* This and choose_by_sigmoid return the divisor that normalizes the weights. */
static float choose_by_softmax(const struct moe_pass *pass, size_t row, struct expert_route *chosen)
{
    choose_top_k(pass, row, chosen);
    float largest = chosen[0].weight, total = 0;
    for (size_t i = 0; i < pass->shape->experts_used; i++) {
        chosen[i].weight = exp2_negative((chosen[i].weight - largest) * LOG2_E);
        total += chosen[i].weight;
    }
    if (pass->forward->shape->renormalizes_experts)
        return total;
    return pass->forward->kernels->softmax_sum(pass->scores + row * pass->stride, pass->stride).sum;
}

static float choose_by_sigmoid(const struct moe_pass *pass, size_t row, struct expert_route *chosen)
{
    float *scores = pass->scores + row * pass->stride, total = 0;
    for (size_t expert = 0; expert < pass->shape->experts; expert++)
        scores[expert] = sigmoid(scores[expert]);
    choose_top_k(pass, row, chosen);
    for (size_t i = 0; i < pass->shape->experts_used; i++) {
        chosen[i].weight = scores[chosen[i].expert];
        total += chosen[i].weight;
    }
    return pass->forward->shape->renormalizes_experts ? total + ROUTING_EPSILON : 1;
}

static void choose_row(void *context, size_t row, size_t worker UNUSED)
{
    const struct moe_pass *pass = context;
    const struct shape *model = pass->forward->shape;
    struct expert_route *chosen = pass->choices + row * pass->shape->experts_used;
    float total = model->architecture->sigmoid_routing ? choose_by_sigmoid(pass, row, chosen)
                                                       : choose_by_softmax(pass, row, chosen);
    for (size_t i = 0; i < pass->shape->experts_used; i++) {
        chosen[i].weight /= total;
        if (pass->weights->expert_scales)
            chosen[i].weight *= pass->weights->expert_scales[chosen[i].expert];
    }
    if (pass->experts_output)
        memset(pass->experts_output + row * model->width, 0, model->width * sizeof(float));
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

static void count_routes(const struct moe_pass *pass)
{
    const struct forward *forward = pass->forward;
    for (size_t i = 0; i < forward->count * pass->shape->experts_used; i++) {
        const struct expert_route *route = &pass->choices[i];
        bool decodes = route->row < forward->batch->decode_rows;
        profile_count_route(forward->profile, decodes ? PHASE_DECODE : PHASE_PREFILL,
                            forward->layer + 1, route->expert);
    }
}

static void measure(struct forward *forward, struct arena *scratch)
{
    take_buffers(forward, scratch);
}

/* Adds the normed outputs of the routed experts and of the shared one, which is in
 * `block_output`. */
static void add_normed_parts(void *context, size_t row, size_t worker UNUSED)
{
    const struct moe_pass *pass = context;
    const struct kernels *kernels = pass->forward->kernels;
    size_t width = pass->forward->shape->width;
    float epsilon = pass->forward->shape->norm_epsilon;
    float *shared = pass->forward->block_output + row * width;
    float *experts = pass->experts_output + row * width;
    kernels->rms_norm(shared, pass->weights->shared_post_norm, width, epsilon, shared);
    kernels->rms_norm(experts, pass->weights->experts_post_norm, width, epsilon, experts);
    kernels->blend(shared, 1, experts, 1, width, shared);
}

static bool route(struct forward *forward, struct moe_pass *pass)
{
    /* scores = Router(norm(residual)) */
    const struct projection router = {.op = OP_ROUTER,
                                      .source = forward->residual,
                                      .norm = pass->weights->router_norm,
                                      .matrices = pass->weights->router,
                                      .count = pass->shared_weights ? 2 : 1,
                                      .finish = finish_router,
                                      .context = pass,
                                      .unaligned_rows = true};
    if (!projection_run(forward, &router) ||
        !workspace_for_each_row(forward, choose_row, pass, (struct profile_zone){.op = OP_ROUTER}))
        return false;
    group_by_expert(pass);
    count_routes(pass);
    return true;
}

static bool run(struct forward *forward, struct arena *scratch)
{
    struct moe_pass pass = take_buffers(forward, scratch);
    const struct moe_weights *weights = pass.weights;
    const struct ffn_call experts = {.weights = &weights->experts,
                                     .norm = weights->experts_norm,
                                     .hidden = pass.hidden,
                                     .routing = &pass.routing,
                                     .output = pass.experts_output};
    const struct ffn_call shared = {.weights = &weights->shared,
                                    .norm = forward->block->norm,
                                    .hidden = pass.shared_hidden,
                                    .row_weights = pass.shared_weights};
    bool has_shared = weights->shared.down.rows > 0;
    /* Both read the residual before either adds to it. */
    if (!route(forward, &pass) || !ffn_gate_up(forward, &experts) ||
        (has_shared && !(ffn_gate_up(forward, &shared) && ffn_down(forward, &shared))) ||
        !ffn_down(forward, &experts))
        return false;
    size_t bytes = 2 * forward->count * forward->shape->width * sizeof(float);
    return !pass.experts_output ||
           workspace_for_each_row(forward, add_normed_parts, &pass,
                                  (struct profile_zone){.op = OP_NORM, .bytes = bytes});
}

/* Gemma's shared expert is the layer's dense FFN, and each part has norms of its own. */
static bool load_dense_beside(struct block *block, struct loader *loader)
{
    struct moe_weights *weights = block->weights;
    size_t width = loader->model->shape.width;
    const struct matrix_size dense = {width, .rows = block->shape->ffn_width};
    float *router_norm, *experts_norm;
    if (!loader_vector(loader, "ffn_gate_inp", "scale", width, &router_norm) ||
        !loader_vector(loader, "pre_ffw_norm_2", "weight", width, &experts_norm))
        return false;
    for (size_t i = 0; i < width; i++)
        router_norm[i] /= sqrtf((float)width);
    weights->router_norm = router_norm;
    weights->experts_norm = experts_norm;
    return ffn_load(loader, "", dense, &weights->shared) &&
           loader_vector(loader, "post_ffw_norm_1", "weight", width, &weights->shared_post_norm) &&
           loader_vector(loader, "post_ffw_norm_2", "weight", width, &weights->experts_post_norm) &&
           loader_vector(loader, "ffn_down_exps", "scale", block->shape->experts,
                         &weights->expert_scales);
}

static bool load_shared(struct block *block, struct loader *loader)
{
    struct moe_weights *weights = block->weights;
    size_t width = loader->model->shape.width;
    const struct matrix_size size = {width, .rows = block->shape->shared_expert_width};
    return size.rows == 0 ||
           (ffn_load(loader, "_shexp", size, &weights->shared) &&
            (!loader_find(loader, "ffn_gate_inp_shexp", "weight") ||
             loader_matrix(loader, "ffn_gate_inp_shexp", (struct matrix_size){width, .rows = 1},
                           &weights->router[1])));
}

static bool load(struct block *block, struct loader *loader)
{
    struct moe_weights *weights = block->weights;
    const struct layer_shape *s = block->shape;
    const struct architecture *architecture = loader->model->shape.architecture;
    size_t width = loader->model->shape.width;
    const struct matrix_size router = {width, .rows = s->experts};
    const struct matrix_size experts = {width, s->expert_width, s->experts, s->experts_used};
    if (s->experts == 0)
        return FAIL(loader->error,
                    "the tensor %sffn_gate_inp.weight is not supported in a model without experts",
                    loader->prefix);
    weights->router_norm = weights->experts_norm = block->norm;
    return loader_matrix(loader, "ffn_gate_inp", router, &weights->router[0]) &&
           ffn_load(loader, "_exps", experts, &weights->experts) &&
           (!architecture->sigmoid_routing ||
            loader_optional_vector(loader, "exp_probs_b", "bias", s->experts,
                                   &weights->choice_bias)) &&
           (architecture->experts == EXPERTS_BESIDE ? load_dense_beside : load_shared)(block,
                                                                                       loader);
}

const struct block_type moe_block = {
    .weights_size = sizeof(struct moe_weights),
    .load = load,
    .measure = measure,
    .forward = run,
};
