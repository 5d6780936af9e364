#include "tests/support/scaling/counting_kernels.h"

#include <math.h>
#include <xxhash.h>

#include "engine/model/activations.h"

/* The time for one element, in float operations at the peak rate. The kernels' figures were timed
 * in the cache of a Zen 4 that peaks at 100 Gop/s; those of the scalar steps are estimates. */
enum element_cost {
    COST_BLEND = 5,
    COST_DOT = 8,
    COST_NORM = 13,
    COST_SIGMOID = 29,
    COST_GELU = 37,
    COST_QUANTIZE = 42,
    COST_ROPE = 50,
    COST_NARROW = 50, /* with the scattered store of a key */
    COST_GATHER = 6,
    COST_SINCOS = 2000,
    COST_CALL = 500,
};

struct work_meter work_meter;

static void count(double seconds, double bytes)
{
    const struct core_rates *rates = &work_meter.rates;
    work_meter.seconds += fmax(seconds, bytes / rates->bytes) + COST_CALL / rates->float_operations;
    work_meter.bytes += bytes;
}

static void count_floats(size_t operations, size_t bytes)
{
    count((double)operations / work_meter.rates.float_operations, (double)bytes);
}

void work_meter_add(double operations)
{
    work_meter.seconds += operations / work_meter.rates.float_operations;
}

static float uniform(uint64_t seed)
{
    return (float)(XXH3_64bits(&seed, sizeof seed) >> 40) * 0x1p-24F;
}

/* A router's logit is chance plus the expert's popularity, so that the busiest experts get
 * several times their share of the rows. `rms_norm` has marked each token with its row. */
static void route(const struct matmul_args *args, size_t row_size)
{
    const struct model *model = work_meter.forward->model;
    const struct matrix *router = model->matrices;
    while (args->weights < router->stored ||
           args->weights >= router->stored + router->rows * router->tiling.row_size)
        router = router->next;
    size_t first = (size_t)(args->weights - router->stored) / row_size;
    for (size_t token = 0; token < args->tokens; token++) {
        uint64_t row = (uint64_t)args->floats[token * args->columns];
        for (size_t i = 0; i < args->rows; i++)
            args->out[token * args->out_stride + i] =
                uniform((row + 1) << 32 | (first + i)) + uniform(first + i) / 4;
    }
}

/* Only routers have float weights. */
static void matmul(const struct matmul_args *args)
{
    size_t row_size = quant_size(args->format, args->columns), size = args->rows * row_size;
    size_t operations = 2 * args->rows * args->columns * args->tokens;
    if (quant_is_float(args->format)) {
        count_floats(operations, size);
        route(args, row_size);
    } else {
        count((double)operations / work_meter.rates.integer_operations, (double)size);
    }
    if (work_meter.read_weights)
        work_meter.read_weights(args->weights, size);
}

static void attend(const struct attention_chunk *chunk)
{
    size_t seen = 0, span = chunk->visible[chunk->count - 1] - chunk->expired[0];
    for (size_t i = 0; i < chunk->count; i++)
        seen += chunk->visible[i] - chunk->expired[i];
    count_floats(4 * seen * chunk->head_size, 2 * span * chunk->head_size * sizeof(uint16_t));
}

/* A strip is read and written once for a group of tokens, and takes 7 operations an element for
 * each. That includes the update which the kernel leaves for later. */
static void delta_rule(const struct delta_strip *strip, const struct delta_token *tokens UNUSED,
                       size_t count)
{
    size_t elements = strip->size * SUM_LANES;
    count_floats(7 * elements * count, 2 * elements * sizeof(float));
}

static void delta_update(const struct delta_strip *strip UNUSED,
                         const struct delta_token *token UNUSED)
{
}

/* Stubs must match the table's types. */
// NOLINTBEGIN(readability-non-const-parameter)
static void convolve(const float *const *inputs UNUSED, const float *weights UNUSED,
                     size_t stride UNUSED, size_t taps, size_t count, float *out UNUSED)
{
    count_floats(COST_BLEND * taps * count, 0);
}

static void quantize(const float *x UNUSED, size_t count, struct activation_group *groups UNUSED,
                     size_t stride UNUSED)
{
    count_floats(COST_QUANTIZE * count, 0);
}

static void rms_norm(const float *x, const float *weights UNUSED, size_t count,
                     float epsilon UNUSED, float *out)
{
    size_t row = ((uintptr_t)x - (uintptr_t)work_meter.forward->residual) / (count * sizeof *x);
    out[0] = row < work_meter.forward->count ? (float)row : 0;
    count_floats(COST_NORM * count, 0);
}

static void sigmoid_gate(float *x UNUSED, const float *gate UNUSED, size_t count)
{
    count_floats(COST_SIGMOID * count, 0);
}

static void geglu(float *gate UNUSED, const float *up UNUSED, size_t count)
{
    count_floats(COST_GELU * count, 0);
}

static float dot(const float *x UNUSED, const float *y UNUSED, size_t count)
{
    count_floats(COST_DOT * count, 0);
    return 0;
}

static void blend(const float *x UNUSED, float a UNUSED, const float *y UNUSED, float b UNUSED,
                  size_t count, float *out UNUSED)
{
    count_floats(COST_BLEND * count, 0);
}

static void narrow(const float *x UNUSED, size_t count, uint16_t *out UNUSED)
{
    count_floats(COST_NARROW * count, 0);
}

/* The linker sends three scalar steps of the forward pass here. */
void counted_rope_apply(const struct model *model, enum rope_kind kind,
                        const struct rope_rotation *rotations, size_t first, float *elements,
                        size_t count) __asm__("__wrap_rope_apply");
void counted_rope_apply(const struct model *model UNUSED, enum rope_kind kind UNUSED,
                        const struct rope_rotation *rotations UNUSED, size_t first UNUSED,
                        float *elements UNUSED, size_t count)
{
    count_floats(COST_ROPE * count, 0);
}
// NOLINTEND(readability-non-const-parameter)

void counted_rope_rotations(const struct rope_settings *rope, const double *frequencies,
                            size_t position,
                            struct rope_rotation *rotations) __asm__("__wrap_rope_rotations");
void counted_rope_rotations(const struct rope_settings *rope, const double *frequencies UNUSED,
                            size_t position UNUSED, struct rope_rotation *rotations UNUSED)
{
    count_floats(COST_SINCOS * rope->size / 2, 0);
}

void counted_copy(struct group_place from, struct group_place to,
                  size_t columns) __asm__("__wrap_activations_copy_groups");
void counted_copy(struct group_place from UNUSED, struct group_place to UNUSED, size_t columns)
{
    count_floats(COST_GATHER * columns, 0);
}

struct kernels counting_kernels(void)
{
    return (struct kernels){.tile_rows = 1,
                            .quantize = quantize,
                            .matmul = matmul,
                            .attend = attend,
                            .delta_rule = delta_rule,
                            .delta_update = delta_update,
                            .convolve = convolve,
                            .rms_norm = rms_norm,
                            .swiglu = sigmoid_gate,
                            .geglu = geglu,
                            .clamped_swiglu = geglu,
                            .sigmoid_gate = sigmoid_gate,
                            .dot = dot,
                            .blend = blend,
                            .narrow = narrow};
}
