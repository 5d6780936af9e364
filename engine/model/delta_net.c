/* The Gated DeltaNet mixer. Tokens are taken one at a time, in prompts too, so the result does not
 * depend on where batches are cut. The state is the convolution's, then each value head's. */
#include "engine/model/conv.h"
#include "engine/model/delta_state.h"
#include "engine/model/projection.h"
#include "kernels/arithmetic.h"
#include "kernels/elementary.h"

/* Added to the sum of squares of a query or a key. */
static const float LENGTH_EPSILON = 1e-6F;

static const size_t PREFETCH_FLOATS = 16; /* in the shortest cache line */

enum delta_input {
    DELTA_QKV, /* all queries, all keys, all values */
    DELTA_GATE,
    DELTA_ALPHA,
    DELTA_BETA,
    DELTA_INPUTS,
};

struct delta_weights {
    const struct recurrent_shape *shape;
    const struct kernels *kernels;
    struct matrix in[DELTA_INPUTS], out;
    struct conv conv;
    float *decay_rates, *step_biases; /* [value head] */
    float *output_norm;
    float *query_norm, *key_norm; /* constant weights that turn RMSNorm into an L2 norm */
};

/* The vectors of one head that a worker holds for each row of a group. */
enum head_vector {
    HEAD_QUERY,
    HEAD_KEY,
    HEAD_VALUE,
    HEAD_DELTA,
    HEAD_OUT,
    HEAD_VECTORS,
};

struct delta_pass {
    const struct forward *forward;
    const struct delta_weights *weights;
    float *inputs[DELTA_INPUTS]; /* [row][row of the matrix]; the gates become the output */
    struct row_run *runs;
    float *workers; /* [thread]: a group's vectors, then a strip */
};

/* The work of one value head on one run of rows. */
struct delta_task {
    const struct delta_pass *pass;
    struct row_run run;
    size_t head;
    struct conv_window windows[HEAD_VALUE + 1];
};

static size_t worker_floats(const struct recurrent_shape *shape)
{
    return (PARTIAL_COMMIT_ROWS * HEAD_VECTORS + SUM_LANES) * shape->head_size;
}

static struct delta_pass take_buffers(const struct forward *forward, struct arena *arena)
{
    const struct delta_weights *weights = forward->block->weights;
    struct delta_pass pass = {.forward = forward, .weights = weights};
    for (size_t i = 0; i < DELTA_INPUTS; i++)
        pass.inputs[i] =
            arena_take(arena, forward->limits.rows * weights->in[i].rows, sizeof(float));
    pass.runs = arena_take(arena, forward->limits.rows, sizeof *pass.runs);
    pass.workers = arena_take(arena, pool_threads(forward->pool) * worker_floats(weights->shape),
                              sizeof(float));
    return pass;
}

static struct delta_runner head_of(const struct block_state *state, size_t head)
{
    const struct delta_weights *weights = state->block->weights;
    size_t size = weights->shape->head_size;
    size_t offset = conv_layout(&weights->conv).fixed_size + head * delta_head_size(size);
    return (struct delta_runner){weights->kernels, (void *)(state->fixed + offset), size};
}

/* Checkpoints and GGUF files order the value heads differently. */
static size_t key_head_of(const struct delta_pass *pass, size_t head)
{
    const struct recurrent_shape *shape = pass->weights->shape;
    if (pass->forward->model->file->is_checkpoint)
        return head / (shape->value_heads / shape->key_heads);
    return head % shape->key_heads;
}

static struct conv_window head_window(const struct delta_pass *pass, struct row_run run,
                                      size_t index)
{
    const struct conv *conv = &pass->weights->conv;
    struct conv_window window =
        conv_window_of(pass->forward, conv, run, pass->inputs[DELTA_QKV], conv->channels);
    window.channels = pass->weights->shape->head_size;
    window.first_channel = index * window.channels;
    return window;
}

/* e^(rate softplus(step)) */
static float decay_of(float rate, float step)
{
    double softplus =
        fmaxf(step, 0) + elementary_log(1 + (double)exp2_negative(fabsf(step) * -LOG2_E));
    return exp2_negative(fminf(rate * (float)softplus * LOG2_E, 0));
}

static struct delta_token make_token(const struct delta_task *task, size_t row, float *vectors)
{
    const struct delta_weights *weights = task->pass->weights;
    const struct kernels *kernels = weights->kernels;
    size_t size = weights->shape->head_size;
    for (size_t i = 0; i < COUNT_OF(task->windows); i++)
        conv_apply(kernels, &task->windows[i], row, vectors + i * size);
    kernels->sigmoid_gate(vectors, vectors, COUNT_OF(task->windows) * size);
    float *query = vectors + HEAD_QUERY * size, *key = vectors + HEAD_KEY * size;
    kernels->rms_norm(query, weights->query_norm, size, LENGTH_EPSILON / (float)size, query);
    kernels->rms_norm(key, weights->key_norm, size, LENGTH_EPSILON / (float)size, key);
    size_t at = (task->run.first + row) * weights->shape->value_heads + task->head;
    float step = task->pass->inputs[DELTA_ALPHA][at] + weights->step_biases[task->head];
    return (struct delta_token){.key = key,
                                .query = query,
                                .value = vectors + HEAD_VALUE * size,
                                .decay = decay_of(weights->decay_rates[task->head], step),
                                .beta = sigmoid(task->pass->inputs[DELTA_BETA][at]),
                                .key_dot_query = kernels->dot(key, query, size),
                                .delta = vectors + HEAD_DELTA * size,
                                .out = vectors + HEAD_OUT * size};
}

/* gate = SiLU(gate) * norm(out) */
static void gate_output(const struct delta_task *task, size_t row, float *out)
{
    const struct delta_weights *weights = task->pass->weights;
    size_t size = weights->shape->head_size;
    size_t at = (task->run.first + row) * weights->shape->value_heads + task->head;
    weights->kernels->rms_norm(out, weights->output_norm, size,
                               task->pass->forward->shape->norm_epsilon, out);
    weights->kernels->swiglu(task->pass->inputs[DELTA_GATE] + at * size, out, size);
}

/* Value heads share queries and keys, so only the first `key_heads` tasks save those. */
static void save_conv_inputs(const struct delta_task *task)
{
    size_t key_heads = task->pass->weights->shape->key_heads;
    conv_save_inputs(&task->windows[HEAD_VALUE]);
    for (size_t i = HEAD_QUERY; i <= HEAD_KEY && task->head < key_heads; i++) {
        struct conv_window window = head_window(task->pass, task->run, i * key_heads + task->head);
        conv_save_inputs(&window);
    }
}

/* A head's rows are too far apart for the hardware prefetcher. */
static void prefetch_row(const struct delta_task *task, size_t row)
{
    const struct recurrent_shape *shape = task->pass->weights->shape;
    size_t at = (task->run.first + row) * shape->value_heads + task->head;
    for (size_t i = 0; i < shape->head_size; i += PREFETCH_FLOATS) {
        for (const struct conv_window *w = task->windows; w <= &task->windows[HEAD_VALUE]; w++)
            __builtin_prefetch(w->inputs + row * w->stride + w->first_channel + i);
        __builtin_prefetch(task->pass->inputs[DELTA_GATE] + at * shape->head_size + i);
    }
}

static void run_head(void *context, size_t item, size_t worker)
{
    const struct delta_pass *pass = context;
    const struct recurrent_shape *shape = pass->weights->shape;
    struct row_run run = pass->runs[item / shape->value_heads];
    size_t head = item % shape->value_heads, key_head = key_head_of(pass, head);
    const struct delta_task task = {pass,
                                    run,
                                    head,
                                    {head_window(pass, run, key_head),
                                     head_window(pass, run, shape->key_heads + key_head),
                                     head_window(pass, run, 2 * shape->key_heads + head)}};
    struct delta_runner runner = head_of(workspace_state(pass->forward, run.first), head);
    if (pass->forward->rows[run.first].position == 0)
        delta_head_clear(runner);

    size_t row_floats = HEAD_VECTORS * shape->head_size;
    float *vectors = pass->workers + worker * worker_floats(shape);
    struct delta_token tokens[PARTIAL_COMMIT_ROWS];
    struct delta_rows rows = {tokens, .pending = run.count};
    for (; rows.first < run.count; rows.first += rows.count) {
        rows.count = size_min(run.count - rows.first, PARTIAL_COMMIT_ROWS);
        for (size_t i = 0; i < rows.count; i++) {
            prefetch_row(&task, size_min(rows.first + i + 2, run.count - 1));
            tokens[i] = make_token(&task, rows.first + i, vectors + i * row_floats);
        }
        delta_head_run(runner, &rows, vectors + PARTIAL_COMMIT_ROWS * row_floats);
        for (size_t i = 0; i < rows.count; i++)
            gate_output(&task, rows.first + i, tokens[i].out);
    }
    save_conv_inputs(&task);
}

static void measure(struct forward *forward, struct arena *scratch)
{
    take_buffers(forward, scratch);
}

static bool run(struct forward *forward, struct arena *scratch)
{
    struct delta_pass pass = take_buffers(forward, scratch);
    const struct recurrent_shape *shape = pass.weights->shape;
    /* inputs = In(norm(residual)) */
    struct projection in = {.op = OP_DELTA_IN,
                            .source = forward->residual,
                            .norm = forward->block->norm,
                            .matrices = pass.weights->in,
                            .count = DELTA_INPUTS};
    memcpy(in.outputs, pass.inputs, sizeof pass.inputs);
    /* Each element of a state is read and written once a run, and takes 7 operations a row. */
    size_t runs = workspace_find_runs(forward, pass.runs);
    size_t elements = shape->value_heads * shape->head_size * shape->head_size;
    const struct pool_job heads = {run_head, &pass, .items = runs * shape->value_heads};
    const struct profile_zone zone = {.op = OP_DELTA_RULE,
                                      .bytes = 2 * runs * elements * sizeof(float),
                                      .operations = 7 * forward->count * elements};
    /* residual += Out(gated outputs) */
    const struct projection out = {.op = OP_DELTA_OUT,
                                   .source = pass.inputs[DELTA_GATE],
                                   .matrices = &pass.weights->out,
                                   .count = 1};
    return projection_run(forward, &in) && workspace_dispatch(forward, heads, zone) &&
           projection_run(forward, &out);
}

static bool load(struct block *block, struct loader *loader)
{
    static const char *const stems[DELTA_INPUTS] = {"attn_qkv", "attn_gate", "ssm_alpha",
                                                    "ssm_beta"};
    struct delta_weights *weights = block->weights;
    const struct recurrent_shape *shape = weights->shape = &loader->model->shape.recurrent;
    weights->kernels = loader->model->kernels;
    size_t width = loader->model->shape.width, size = shape->head_size, heads = shape->value_heads;
    const size_t rows[DELTA_INPUTS] = {(2 * shape->key_heads + heads) * size, heads * size, heads,
                                       heads};
    block->input_width = size_max(width, heads * size);
    for (size_t i = 0; i < DELTA_INPUTS; i++) {
        if (!loader_matrix(loader, stems[i], (struct matrix_size){width, .rows = rows[i]},
                           &weights->in[i]))
            return false;
    }
    /* Queries are also divided by the root of the head size. */
    return conv_load(loader, "ssm_conv1d", rows[DELTA_QKV], &weights->conv) &&
           loader_vector(loader, "ssm_a", "", heads, &weights->decay_rates) &&
           loader_vector(loader, "ssm_dt", "bias", heads, &weights->step_biases) &&
           loader_vector(loader, "ssm_norm", "weight", size, &weights->output_norm) &&
           loader_constant(loader, 1 / (float)size, size, &weights->query_norm) &&
           loader_constant(loader, 1 / sqrtf((float)size), size, &weights->key_norm) &&
           loader_matrix(loader, "ssm_out", (struct matrix_size){heads * size, .rows = width},
                         &weights->out);
}

static struct state_layout layout(const struct block *block,
                                  const struct sequence_config *config UNUSED)
{
    const struct delta_weights *weights = block->weights;
    size_t heads = weights->shape->value_heads, size = weights->shape->head_size;
    struct state_layout total = conv_layout(&weights->conv);
    total.fixed_size += heads * delta_head_size(size);
    total.checkpoint_size += heads * size * size * sizeof(float);
    return total;
}

static size_t copy_state(const struct block_state *state, size_t length, uint8_t *checkpoint,
                         bool restore)
{
    const struct delta_weights *weights = state->block->weights;
    size_t used = conv_copy(&weights->conv, (void *)state->fixed, length, checkpoint, restore);
    for (size_t head = 0; head < weights->shape->value_heads; head++)
        used += delta_head_copy(head_of(state, head), checkpoint + used, restore);
    return used;
}

static void commit_rows(const struct block_state *state, struct state_commit commit)
{
    const struct delta_weights *weights = state->block->weights;
    conv_commit(&weights->conv, (void *)state->fixed, commit);
    for (size_t head = 0; head < weights->shape->value_heads; head++)
        delta_head_commit(head_of(state, head).head, commit);
}

const struct block_type delta_net_block = {
    .weights_size = sizeof(struct delta_weights),
    .load = load,
    .measure = measure,
    .forward = run,
    .state_layout = layout,
    .copy_state = copy_state,
    .commit = commit_rows,
};
