/* Every kernel of every instruction set that this CPU runs, against the portable one, bit for bit.
 * With --time it also says how long each took over the same cases. */
#include <math.h>
#include <stdio.h>

#include "engine/base/clock.h"
#include "engine/base/common.h"
#include "kernels/interleave.h"
#include "kernels/quant/half.h"
#include "tests/support/noise.h"
#include "tests/support/unit.h"

enum {
    COLUMNS_MAX = 2304,
    HEAD_MAX = 144,
    QUERIES_MAX = 20,
    OUTPUT_MAX = 1 << 17,
};

/* One call of a kernel. Two with the same seed get the same input. */
struct call {
    const struct kernels *kernels;
    const struct quant_format *format;
    size_t round;
    struct noise noise;
    uint64_t nanoseconds;
    union {
        float floats[OUTPUT_MAX / sizeof(float)];
        uint16_t halves[OUTPUT_MAX / sizeof(uint16_t)];
        struct activation_group groups[OUTPUT_MAX / sizeof(struct activation_group)];
    } out;
};

#define TIMED(call, kernel, ...)                            \
    do {                                                    \
        uint64_t began = clock_nanoseconds();               \
        (call)->kernels->kernel(__VA_ARGS__);               \
        (call)->nanoseconds += clock_nanoseconds() - began; \
    } while (0)

static bool timing;

/* Groups that are ordinary, huge, negligible, zero, all at the limit, or on rounding's ties. */
static void make_activations(struct noise *noise, float *x, size_t count)
{
    static const float magnitudes[] = {1, 30, 1e-3F, 1e12F, 1e-17F, 1e-25F, 1e-42F, 0};
    for (size_t first = 0; first < count; first += QUANT_GROUP) {
        size_t size = size_min(count - first, QUANT_GROUP);
        size_t kind = noise_below(noise, COUNT_OF(magnitudes) + 4);
        noise_floats(noise, x + first, size, kind < COUNT_OF(magnitudes) ? magnitudes[kind] : 126);
        for (size_t i = 0; kind >= COUNT_OF(magnitudes) && i < size; i++) {
            const float special[] = {3, -3, copysignf(3, x[first + i]),
                                     i == 0 ? 127 : floorf(x[first + i]) + 0.5F};
            x[first + i] = special[kind - COUNT_OF(magnitudes)];
        }
    }
}

static size_t make_row(struct call *call, float *x, size_t step)
{
    size_t count = step * (1 + noise_below(&call->noise, COLUMNS_MAX / step));
    make_activations(&call->noise, x, count);
    return count;
}

static void call_quantize(struct call *call)
{
    float x[COLUMNS_MAX];
    size_t count = make_row(call, x, QUANT_GROUP);
    TIMED(call, quantize, x, count, call->out.groups, 1 + call->round % 3);
}

static void run_matmul(struct call *call, bool in_file)
{
    static const struct {
        size_t units, columns, tokens;
    } shapes[] = {{1, 32, 1},    {7, 288, 1}, {3, 2304, 1},  {5, 96, 2},
                  {1, 768, 3},   {2, 256, 4}, {1, 160, 8},   {2, 1312, 9},
                  {1, 2304, 11}, {3, 32, 18}, {1, 256, 127}, {1, 64, 128}};
    const struct quant_format *format = call->format;
    size_t rows = shapes[call->round].units * ROW_UNIT;
    size_t columns = size_round_up(shapes[call->round].columns, format->block_length);
    size_t tokens = shapes[call->round].tokens, stride = tokens + call->round % 2;
    const struct tiling tiling = {format, in_file ? 1 : interleave_tile_rows(call->kernels, format),
                                  quant_size(format, columns)};

    /* Sized exactly, so that a sanitizer sees any stray read, and the weights unaligned. */
    uint8_t *stored = malloc(ROW_UNIT * tiling.row_size);
    uint8_t *weights = malloc(rows * tiling.row_size + 1);
    float *x = malloc(tokens * columns * sizeof *x);
    struct activation_group *groups =
        aligned_alloc(sizeof *groups, stride * columns / QUANT_GROUP * sizeof *groups);
    assert_true(stored && weights && x && groups);
    for (size_t row = 0; row < rows; row += ROW_UNIT) {
        noise_weights(&call->noise, format, stored, ROW_UNIT * columns);
        interleave_unit(&tiling, stored, row + ROW_UNIT < rows ? ROW_UNIT : 21,
                        weights + 1 + row * tiling.row_size);
    }
    make_activations(&call->noise, x, tokens * columns);
    for (size_t token = 0; token < tokens; token++)
        kernels_portable.quantize(x + token * columns, columns, groups + token, stride);
    TIMED(call, matmul,
          &(struct matmul_args){format, weights + 1, rows, columns, tokens, groups, x,
                                call->out.floats, rows + 3, stride, in_file});
    free(stored);
    free(weights);
    free(x);
    free(groups);
}

static void call_matmul(struct call *call)
{
    run_matmul(call, false);
}

static void call_stored_matmul(struct call *call)
{
    run_matmul(call, true);
}

static void make_halves(struct noise *noise, uint16_t *halves, size_t count, float magnitude)
{
    for (size_t i = 0; i < count; i++) {
        float value = 0;
        noise_floats(noise, &value, 1, magnitude);
        halves[i] = half_from_float(value);
    }
}

struct cache_room {
    uint16_t elements[ATTENTION_CHUNK * HEAD_MAX], scratch[ATTENTION_CHUNK * HEAD_MAX];
    uint16_t scales[ATTENTION_CHUNK * HEAD_MAX / QUANT_GROUP];
};

/* Halves, or bytes whose products with their scales are subnormal, ordinary, or may saturate. */
static struct cached_chunk make_cache(struct noise *noise, struct cache_room *room, size_t size,
                                      float magnitude)
{
    static const float scales[] = {1e-6F, 0.02F, 0.02F, 511, 2000};
    size_t count = ATTENTION_CHUNK * size;
    if (size % QUANT_GROUP != 0 || noise_below(noise, 4) == 0) {
        make_halves(noise, room->elements, count, magnitude);
        return (struct cached_chunk){.elements = room->elements};
    }
    for (size_t i = 0; i < count / 2; i++)
        room->elements[i] = (uint16_t)noise_bits(noise);
    make_halves(noise, room->scales, count / QUANT_GROUP,
                scales[noise_below(noise, COUNT_OF(scales))]);
    memset(room->scratch, 0xFF, sizeof room->scratch);
    return (struct cached_chunk){room->elements, room->scales, room->scratch};
}

static void call_attend(struct call *call)
{
    static struct cache_room rooms[2];
    static float queries[QUERIES_MAX * HEAD_MAX];
    static const float spreads[] = {0.1F, 1, 40, 1e-6F};
    size_t size = SUM_LANES * (1 + noise_below(&call->noise, HEAD_MAX / SUM_LANES));
    size_t count = 1 + call->round % QUERIES_MAX;
    struct cached_chunk keys = make_cache(&call->noise, &rooms[0], size, 2);
    struct cached_chunk values =
        make_cache(&call->noise, &rooms[1], size, call->round % 3 ? 1 : 65504);
    noise_floats(&call->noise, queries, count * size, spreads[call->round % COUNT_OF(spreads)]);
    uint16_t visible[QUERIES_MAX];
    size_t seen = call->round % 5 ? 1 + noise_below(&call->noise, ATTENTION_CHUNK) : 1;
    for (size_t q = 0; q < count; q++, seen += noise_below(&call->noise, 3) * 9)
        visible[q] = (uint16_t)size_min(seen, ATTENTION_CHUNK);
    uint16_t expired[QUERIES_MAX];
    size_t window = 1 + noise_below(&call->noise, visible[0]);
    for (size_t q = 0; q < count; q++)
        expired[q] = (uint16_t)(visible[q] - window);
    struct softmax_part parts[QUERIES_MAX];
    TIMED(call, attend,
          &(struct attention_chunk){keys, values, size, count, queries, visible, call->out.floats,
                                    parts, noise_below(&call->noise, 2) ? expired : NULL});
    memcpy(call->out.floats + COUNT_OF(queries), parts, count * sizeof *parts);
}

/* With one visible position the output is its value, so this tries every byte with every scale
 * among the smallest, and on either side of saturation. */
static void call_attend_one_value(struct call *call)
{
    enum { SIZE = 256, SCALES = ATTENTION_CHUNK * SIZE / QUANT_GROUP };
    static uint16_t keys[ATTENTION_CHUNK * SIZE], scratch[ATTENTION_CHUNK * SIZE], scales[SCALES];
    static int8_t bytes[ATTENTION_CHUNK * SIZE];
    static const float query[SIZE];
    for (size_t i = 0; i < SIZE; i++) {
        bytes[i] = (int8_t)(uint8_t)i;
        scales[i / QUANT_GROUP] =
            (uint16_t)(call->round < 2048 ? call->round : call->round + 0x5400);
    }
    TIMED(call, attend,
          &(struct attention_chunk){{.elements = keys},
                                    {bytes, scales, scratch},
                                    SIZE,
                                    1,
                                    query,
                                    (uint16_t[]){1},
                                    call->out.floats,
                                    &(struct softmax_part){0},
                                    NULL});
}

static void call_rms_norm(struct call *call)
{
    float x[COLUMNS_MAX];
    float weights[COLUMNS_MAX];
    size_t count = make_row(call, x, SUM_LANES);
    noise_floats(&call->noise, weights, count, 2);
    TIMED(call, rms_norm, call->round % 2 ? x : weights, weights, count, 1e-5F, call->out.floats);
}

static void call_swiglu(struct call *call)
{
    float up[COLUMNS_MAX];
    size_t count = make_row(call, call->out.floats, SUM_LANES);
    noise_floats(&call->noise, up, count, 5);
    TIMED(call, swiglu, call->out.floats, up, count);
}

static void call_geglu(struct call *call)
{
    float up[COLUMNS_MAX];
    size_t count = make_row(call, call->out.floats, SUM_LANES);
    noise_floats(&call->noise, up, count, 5);
    TIMED(call, geglu, call->out.floats, up, count);
}

static void call_gates(struct call *call)
{
    float other[COLUMNS_MAX];
    float *x = call->out.floats;
    size_t count = make_row(call, x, SUM_LANES);
    noise_floats(&call->noise, other, count, 10);
    for (size_t i = 1; i < 3; i++)
        memcpy(x + i * count, x, count * sizeof *x);
    TIMED(call, clamped_swiglu, x, other, count);
    TIMED(call, sigmoid_gate, other, x + count, count);
    TIMED(call, product, x + 2 * count, other, count, x + count);
    x[3 * count] = call->kernels->dot(x, other, count);
}

static void call_convolve(struct call *call)
{
    enum { TAPS = 7 };
    float inputs[TAPS][COLUMNS_MAX], weights[TAPS * COLUMNS_MAX];
    const float *rows[TAPS];
    size_t count = make_row(call, inputs[0], SUM_LANES);
    for (size_t tap = 0; tap < TAPS; tap++) {
        make_activations(&call->noise, inputs[tap], count);
        rows[tap] = inputs[tap];
    }
    noise_floats(&call->noise, weights, COUNT_OF(weights), 2);
    TIMED(call, convolve, rows, weights, COLUMNS_MAX, 1 + call->round % TAPS, count,
          call->out.floats);
}

static void call_delta_rule(struct call *call)
{
    enum { SIZE_MOST = 128, TOKENS_MOST = 5 };
    float state[SIZE_MOST * SUM_LANES], inputs[TOKENS_MOST][3 * SIZE_MOST];
    size_t size = SUM_LANES * (1 + noise_below(&call->noise, SIZE_MOST / SUM_LANES));
    size_t count = 1 + call->round % TOKENS_MOST;
    float *out = call->out.floats + COUNT_OF(state);
    struct delta_token tokens[TOKENS_MOST];
    noise_floats(&call->noise, state, COUNT_OF(state), 3);
    for (size_t i = 0; i < count; i++, out += 2 * size) {
        float *x = inputs[i];
        noise_floats(&call->noise, x, COUNT_OF(inputs[i]), 0.2F);
        tokens[i] = (struct delta_token){x,    x + size, x + 2 * size, 0.8F + x[0],
                                         x[1], x[2],     out,          out + size};
    }
    struct delta_strip strip = {state, call->out.floats, size, size - SUM_LANES};
    TIMED(call, delta_rule, &strip, tokens, count);
    strip.from = count > 1 ? strip.to : state;
    TIMED(call, delta_update, &strip, &tokens[count - 1]);
}

static void call_soft_cap(struct call *call)
{
    size_t count = make_row(call, call->out.floats, SUM_LANES);
    TIMED(call, soft_cap, call->out.floats, 30, count);
}

static void call_blend(struct call *call)
{
    float x[COLUMNS_MAX];
    size_t count = make_row(call, x, SUM_LANES);
    make_activations(&call->noise, call->out.floats, count);
    TIMED(call, blend, x, 0.37F, call->out.floats, 1.1F, count, call->out.floats);
}

static void call_softmax_sum(struct call *call)
{
    float logits[COLUMNS_MAX];
    size_t count = SUM_LANES * (1 + noise_below(&call->noise, COLUMNS_MAX / SUM_LANES));
    noise_floats(&call->noise, logits, count, call->round % 2 ? 3 : 80);
    logits[count - 1] = -INFINITY;
    uint64_t began = clock_nanoseconds();
    struct softmax_part part = call->kernels->softmax_sum(logits, count);
    call->nanoseconds += clock_nanoseconds() - began;
    memcpy(call->out.floats, &part, sizeof part);
}

static void call_widen(struct call *call)
{
    static const enum quant_type types[] = {QUANT_F32, QUANT_F16, QUANT_BF16};
    uint8_t bytes[COLUMNS_MAX * sizeof(float) + 1];
    enum quant_type type = types[call->round % COUNT_OF(types)];
    noise_weights(&call->noise, quant_format_of(type), bytes + 1, COLUMNS_MAX);
    TIMED(call, widen, type, bytes + 1, COLUMNS_MAX, call->out.floats);
}

static void call_narrow(struct call *call)
{
    const float edges[] = {INFINITY,   -INFINITY,  NAN,         65504,      65519.9F,
                           65520,      0x1p-24F,   0x1p-25F,    0x1.8p-24F, -0.0F,
                           0x1.002p0F, 0x1.006p0F, 0x1.ffcp-15F};
    float x[COLUMNS_MAX];
    size_t count = make_row(call, x, SUM_LANES);
    memcpy(x, edges, sizeof edges);
    TIMED(call, narrow, x, count, call->out.halves);
}

static void run_call(struct call *call, void (*make)(struct call *), size_t round)
{
    call->round = round;
    call->noise.state = round;
    memset(&call->out, 0x55, sizeof call->out);
    make(call);
}

static void compare(const char *name, void (*make)(struct call *), size_t rounds,
                    const struct quant_format *format)
{
    static struct call expected;
    static struct call actual;
    size_t compared = 0;
    for (const struct instruction_set *set = instruction_sets + 1; set->name; set++) {
        if (!set->usable())
            continue;
        expected = (struct call){.kernels = &kernels_portable, .format = format};
        actual = (struct call){.kernels = set->kernels, .format = format};
        for (size_t round = 0; round < rounds; round++, compared++) {
            run_call(&expected, make, round);
            run_call(&actual, make, round);
            if (memcmp(expected.out.halves, actual.out.halves, sizeof actual.out.halves) != 0)
                fail_msg("%s on %s differs from the portable one in case %zu", name, set->name,
                         round);
        }
        if (timing)
            printf("%-12s %-9s %9.1f us, portable %9.1f us\n", name, set->name,
                   (double)actual.nanoseconds / 1e3, (double)expected.nanoseconds / 1e3);
    }
    if (compared == 0) {
        print_message("this CPU runs only the portable kernels\n");
        skip();
    }
}

UNIT_TEST(products_equal_the_portable_ones)
{
    for (uint32_t type = 0; type < QUANT_TYPE_LIMIT; type++) {
        const struct quant_format *format = quant_format_of(type);
        if (format)
            compare(format->name, call_matmul, 12, format);
        if (format && interleave_is_optional(format))
            compare(format->name, call_stored_matmul, 12, format);
    }
}

UNIT_TEST(attention_equals_the_portable_one)
{
    compare("attend", call_attend, (size_t)10 * QUERIES_MAX, NULL);
    compare("one value", call_attend_one_value, 4096, NULL);
}

UNIT_TEST(row_kernels_equal_the_portable_ones)
{
    const size_t rounds = 30;
    compare("quantize", call_quantize, rounds, NULL);
    compare("rms_norm", call_rms_norm, rounds, NULL);
    compare("swiglu", call_swiglu, rounds, NULL);
    compare("geglu", call_geglu, rounds, NULL);
    compare("gates", call_gates, rounds, NULL);
    compare("convolve", call_convolve, rounds, NULL);
    compare("delta_rule", call_delta_rule, rounds, NULL);
    compare("soft_cap", call_soft_cap, rounds, NULL);
    compare("blend", call_blend, rounds, NULL);
    compare("softmax_sum", call_softmax_sum, rounds, NULL);
    compare("widen", call_widen, rounds, NULL);
    compare("narrow", call_narrow, rounds, NULL);
}

int main(int count, char **arguments)
{
    timing = count > 1 && strcmp(arguments[1], "--time") == 0;
    for (const struct instruction_set *set = instruction_sets + 1; set->name; set++)
        print_message("%s: %s\n", set->name,
                      set->usable() ? "checked"
                                    : "skipped, as this CPU lacks it; see make test-full");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_equal_the_portable_ones),
        cmocka_unit_test(attention_equals_the_portable_one),
        cmocka_unit_test(row_kernels_equal_the_portable_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
