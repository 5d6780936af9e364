/* The portable kernels, and the functions under them, against double precision. */
#include <float.h>
#include <math.h>

#include "engine/base/common.h"
#include "kernels/arithmetic.h"
#include "kernels/blas.h"
#include "kernels/elementary.h"
#include "kernels/interleave.h"
#include "tests/support/noise.h"
#include "tests/support/unit.h"

enum {
    COLUMNS = 768,
    GROUPS = COLUMNS / QUANT_GROUP,
};

static void assert_near(double actual, double expected, double tolerance)
{
    if (!(fabs(actual - expected) <= tolerance))
        fail_msg("%.17g is not within %g of %.17g", actual, tolerance, expected);
}

UNIT_TEST(quantizing_is_off_by_half_a_step_at_most)
{
    float x[COLUMNS];
    struct activation_group groups[GROUPS];
    noise_floats(&(struct noise){1}, x, COLUMNS, 7);
    kernels_portable.quantize(x, COLUMNS, groups, 1);
    for (size_t i = 0; i < COLUMNS; i++) {
        const struct activation_group *group = &groups[i / QUANT_GROUP];
        assert_true(group->scale <= 7.0F / 127 && group->values[i % QUANT_GROUP] != -128);
        assert_near((double)group->scale * group->values[i % QUANT_GROUP], x[i],
                    group->scale * 0.5001);
    }
}

/* Each step of the chain rounds once or twice, by half an ulp of a partial sum at most, and none of
 * those exceeds the sum of the terms' magnitudes. */
static void check_matmul(const struct quant_format *format, bool blas)
{
    static uint8_t weights[(size_t)ROW_UNIT * COLUMNS * sizeof(float)];
    static float panel[BLAS_PANEL * BLAS_PANEL];
    struct noise noise = {format->type};
    float x[COLUMNS];
    float out[ROW_UNIT];
    struct activation_group groups[GROUPS];
    noise_weights(&noise, format, weights, (size_t)ROW_UNIT * COLUMNS);
    noise_floats(&noise, x, COLUMNS, 2);
    kernels_portable.quantize(x, COLUMNS, groups, 1);
    const struct matmul_args product = {format, weights, ROW_UNIT, COLUMNS, 1,    groups,
                                        x,      out,     ROW_UNIT, 1,       false};
    if (blas)
        blas_matmul(&kernels_portable, &product, panel);
    else
        kernels_portable.matmul(&product);

    for (size_t row = 0; row < ROW_UNIT; row++) {
        float w[COLUMNS];
        quant_dequantize(format, weights + quant_size(format, row * COLUMNS), w, COLUMNS);
        double sum = 0;
        double magnitudes = 0;
        for (size_t i = 0; i < COLUMNS; i++) {
            const struct activation_group *group = &groups[i / QUANT_GROUP];
            double input = quant_is_float(format)
                               ? x[i]
                               : (double)group->scale * group->values[i % QUANT_GROUP];
            sum += w[i] * input;
            magnitudes += fabs(w[i] * input);
        }
        assert_near(out[row], sum, magnitudes * FLT_EPSILON * COLUMNS / 16);
    }
}

UNIT_TEST(products_round_no_more_than_their_chains_must)
{
    for (uint32_t type = 0; type < QUANT_TYPE_LIMIT; type++) {
        const struct quant_format *format = quant_format_of(type);
        if (format)
            check_matmul(format, false);
        if (format && quant_is_float(format))
            check_matmul(format, true);
    }
}

UNIT_TEST(interleaving_loses_nothing)
{
    static uint8_t stored[ROW_UNIT * COLUMNS * 4];
    static uint8_t unit[sizeof stored];
    for (uint32_t type = 0; type < QUANT_TYPE_LIMIT; type++) {
        const struct quant_format *format = quant_format_of(type);
        for (size_t lanes = 1; format && lanes <= 16; lanes *= 2) {
            const struct tiling tiling = {
                format, interleave_tile_rows(&(struct kernels){.tile_rows = lanes}, format),
                quant_size(format, COLUMNS)};
            noise_weights(&(struct noise){lanes}, format, stored, (size_t)ROW_UNIT * COLUMNS);
            interleave_unit(&tiling, stored, ROW_UNIT - 3, unit);
            memset(stored + (ROW_UNIT - 3) * tiling.row_size, 0, 3 * tiling.row_size);
            for (size_t row = 0; row < ROW_UNIT; row++) {
                uint8_t extracted[COLUMNS * 4];
                interleave_extract(&tiling, unit, row, extracted);
                assert_memory_equal(extracted, stored + row * tiling.row_size, tiling.row_size);
            }
        }
    }
}

UNIT_TEST(powers_of_two_are_good_to_two_ulps)
{
    for (int step = 0; step <= 90000; step++) {
        float x = (float)step / -1000;
        assert_near(exp2_negative(x), exp2((double)x), exp2((double)x) * 2 * FLT_EPSILON);
    }
    assert_true(exp2_negative(0) == 1 && exp2_negative(-91) == 0 && exp2_negative(-INFINITY) == 0);
}

UNIT_TEST(swiglu_is_silu_times_up)
{
    float x[COLUMNS];
    float gate[COLUMNS];
    float up[COLUMNS];
    noise_floats(&(struct noise){2}, x, COLUMNS, 20);
    noise_floats(&(struct noise){3}, up, COLUMNS, 3);
    memcpy(gate, x, sizeof x);
    kernels_portable.swiglu(gate, up, COLUMNS);
    for (size_t i = 0; i < COLUMNS; i++) {
        double expected = x[i] / (1 + exp(-(double)x[i])) * up[i];
        /* Rounding the exponent moves the result by |x| ulps. */
        assert_near(gate[i], expected, fabs(expected) * (fabsf(x[i]) + 5) * FLT_EPSILON);
    }
}

UNIT_TEST(geglu_and_the_soft_cap_follow_tanh)
{
    float x[COLUMNS];
    float gate[COLUMNS];
    float capped[COLUMNS];
    noise_floats(&(struct noise){4}, x, COLUMNS, 12);
    memcpy(gate, x, sizeof x);
    memcpy(capped, x, sizeof x);
    kernels_portable.geglu(gate, x, COLUMNS);
    kernels_portable.soft_cap(capped, 3, COLUMNS);
    for (size_t i = 0; i < COLUMNS; i++) {
        double square = (double)x[i] * x[i];
        double sigmoid = (1 + tanh(sqrt(2 / M_PI) * x[i] * (1 + 0.044715 * square))) / 2;
        /* A sigmoid is at most 1, and five roundings lead to it. */
        assert_near(gate[i], square * sigmoid, square * 5 * FLT_EPSILON);
        assert_near(capped[i], 3 * tanh(x[i] / 3.0), 3 * 5 * FLT_EPSILON);
    }
}

UNIT_TEST(elementary_functions_agree_with_libm)
{
    for (int step = -4000; step <= 4000; step++) {
        double x = step * 0.17;
        assert_near(elementary_exp(x), exp(x), exp(x) * 8 * DBL_EPSILON);
        assert_near(elementary_log(exp(x)), log(exp(x)), (fabs(x) + 1) * 8 * DBL_EPSILON);
        double sine = 0;
        double cosine = 0;
        elementary_sincos(x * 1500, &sine, &cosine);
        assert_near(sine, sin(x * 1500), 8 * DBL_EPSILON);
        assert_near(cosine, cos(x * 1500), 8 * DBL_EPSILON);
    }
}

UNIT_TEST(an_angle_that_is_no_angle_has_no_sine)
{
    const double angles[] = {1e44, -1e19, INFINITY, NAN};
    for (size_t i = 0; i < COUNT_OF(angles); i++) {
        double sine = 0;
        double cosine = 0;
        elementary_sincos(angles[i], &sine, &cosine);
        assert_true(isnan(sine) && isnan(cosine));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantizing_is_off_by_half_a_step_at_most),
        cmocka_unit_test(products_round_no_more_than_their_chains_must),
        cmocka_unit_test(interleaving_loses_nothing),
        cmocka_unit_test(powers_of_two_are_good_to_two_ulps),
        cmocka_unit_test(swiglu_is_silu_times_up),
        cmocka_unit_test(geglu_and_the_soft_cap_follow_tanh),
        cmocka_unit_test(elementary_functions_agree_with_libm),
        cmocka_unit_test(an_angle_that_is_no_angle_has_no_sine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
