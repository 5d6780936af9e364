/* LFM's mixer: a short convolution between two gates. */
#include "engine/model/conv.h"
#include "engine/model/projection.h"

static const size_t ITEM_CHANNELS = 256;

/* The parts of the input projection's output, in order. */
enum short_conv_part {
    PART_INPUT_GATE,
    PART_OUTPUT_GATE,
    PART_INPUT,
    SHORT_CONV_PARTS,
};

struct short_conv_weights {
    struct matrix in, out;
    struct conv conv;
};

struct short_conv_pass {
    const struct forward *forward;
    float *projected; /* [row][part][width] */
    float *mixed;     /* [row][width] */
    struct row_run *runs;
    size_t run_items;
};

static struct short_conv_pass take_buffers(const struct forward *forward, struct arena *arena)
{
    size_t rows = forward->limits.rows, width = forward->shape->width;
    struct short_conv_pass pass = {forward, .run_items = size_divide_up(width, ITEM_CHANNELS)};
    pass.projected = arena_take(arena, rows * SHORT_CONV_PARTS * width, sizeof(float));
    pass.mixed = arena_take(arena, rows * width, sizeof(float));
    pass.runs = arena_take(arena, rows, sizeof *pass.runs);
    return pass;
}

/* An item is some channels of one run. */
static void mix_channels(void *context, size_t item, size_t worker UNUSED)
{
    const struct short_conv_pass *pass = context;
    const struct kernels *kernels = pass->forward->kernels;
    const struct short_conv_weights *weights = pass->forward->block->weights;
    struct row_run run = pass->runs[item / pass->run_items];
    size_t width = weights->conv.channels, stride = SHORT_CONV_PARTS * width;
    struct conv_window window = conv_window_of(pass->forward, &weights->conv, run,
                                               pass->projected + PART_INPUT * width, stride);
    window.first_channel = item % pass->run_items * ITEM_CHANNELS;
    window.channels = size_min(width - window.first_channel, ITEM_CHANNELS);
    for (size_t row = 0; row < run.count; row++) {
        float *parts = pass->projected + (run.first + row) * stride + window.first_channel;
        float *input = parts + PART_INPUT * width;
        float *mixed = pass->mixed + (run.first + row) * width + window.first_channel;
        kernels->product(parts + PART_INPUT_GATE * width, input, window.channels, input);
        conv_apply(kernels, &window, row, mixed);
        kernels->product(parts + PART_OUTPUT_GATE * width, mixed, window.channels, mixed);
    }
    conv_save_inputs(&window);
}

static void measure(struct forward *forward, struct arena *scratch)
{
    take_buffers(forward, scratch);
}

static bool run(struct forward *forward, struct arena *scratch)
{
    const struct short_conv_weights *weights = forward->block->weights;
    struct short_conv_pass pass = take_buffers(forward, scratch);
    /* input gate, output gate, input = In(norm(residual)) */
    const struct projection in = {.op = OP_CONV_IN,
                                  .source = forward->residual,
                                  .norm = forward->block->norm,
                                  .matrices = &weights->in,
                                  .count = 1,
                                  .outputs = {pass.projected}};
    /* mixed = output gate * conv(input gate * input) */
    size_t runs = workspace_find_runs(forward, pass.runs);
    size_t taps = weights->conv.taps, elements = forward->count * weights->conv.channels;
    const struct pool_job mix = {mix_channels, &pass, .items = runs * pass.run_items};
    const struct profile_zone zone = {.op = OP_CONV,
                                      .bytes = (SHORT_CONV_PARTS + 1) * elements * sizeof(float),
                                      .operations = 2 * (taps + 1) * elements};
    /* residual += Out(mixed) */
    const struct projection out = {
        .op = OP_CONV_OUT, .source = pass.mixed, .matrices = &weights->out, .count = 1};
    return projection_run(forward, &in) && workspace_dispatch(forward, mix, zone) &&
           projection_run(forward, &out);
}

static bool load(struct block *block, struct loader *loader)
{
    struct short_conv_weights *weights = block->weights;
    size_t width = loader->model->shape.width;
    const struct matrix_size in = {width, .rows = SHORT_CONV_PARTS * width};
    const struct matrix_size out = {width, .rows = width};
    return loader_matrix(loader, "shortconv.in_proj", in, &weights->in) &&
           conv_load(loader, "shortconv.conv", width, &weights->conv) &&
           loader_matrix(loader, "shortconv.out_proj", out, &weights->out);
}

static const struct conv *conv_of(const struct block *block)
{
    return &((const struct short_conv_weights *)block->weights)->conv;
}

static struct state_layout layout(const struct block *block,
                                  const struct sequence_config *config UNUSED)
{
    return conv_layout(conv_of(block));
}

static size_t copy_state(const struct block_state *state, size_t length, uint8_t *checkpoint,
                         bool restore)
{
    return conv_copy(conv_of(state->block), (void *)state->fixed, length, checkpoint, restore);
}

static void commit_rows(const struct block_state *state, struct state_commit commit)
{
    conv_commit(conv_of(state->block), (void *)state->fixed, commit);
}

const struct block_type short_conv_block = {
    .weights_size = sizeof(struct short_conv_weights),
    .load = load,
    .measure = measure,
    .forward = run,
    .state_layout = layout,
    .copy_state = copy_state,
    .commit = commit_rows,
};
