#include "engine/model/rope.h"

#include <math.h>

#include "kernels/elementary.h"

/* Files mark an unrotated pair with a divisor of 1e30, whose sines would produce subnormals. */
static const double UNROTATED_DIVISOR = 1e20;

/* The fractional index of the pair that makes this many turns in the original context. */
static double yarn_correction_dim(const struct shape *shape, const struct rope_settings *rope,
                                  double turns)
{
    double positions_per_radian = (double)shape->original_context / (2 * M_PI * turns);
    return (double)rope->size / 2 * elementary_log(positions_per_radian) /
           elementary_log(rope->base);
}

static double pair_stretch(const struct shape *shape, const struct rope_settings *rope, size_t pair)
{
    if (rope->beta_fast == 0)
        return rope->stretch;
    double fast = yarn_correction_dim(shape, rope, rope->beta_fast);
    double slow = yarn_correction_dim(shape, rope, rope->beta_slow);
    double low = fmax(rope->truncates_ramp ? floor(fast) : fast, 0);
    double high = fmin(rope->truncates_ramp ? ceil(slow) : slow, (double)rope->size - 1);
    double stretched = fmin(fmax(((double)pair - low) / fmax(high - low, 1e-3), 0), 1);
    return 1 / (1 - stretched + stretched / rope->stretch);
}

void rope_frequencies(const struct model *model, enum rope_kind kind, size_t context,
                      double *frequencies)
{
    const struct shape *shape = &model->shape;
    const struct rope_settings *rope = &shape->ropes[kind];
    const float *divisors =
        shape_uses_long_rope(shape, context) ? model->long_rope_divisors : model->rope_divisors;
    for (size_t i = 0; i < rope->size / 2; i++) {
        double frequency =
            elementary_exp(-2.0 * (double)i / (double)rope->size * elementary_log(rope->base));
        double divisor = divisors && kind == ROPE_GLOBAL ? divisors[i] : 1;
        frequencies[i] =
            divisor >= UNROTATED_DIVISOR ? 0 : frequency / divisor / pair_stretch(shape, rope, i);
    }
}

void rope_rotations(const struct rope_settings *rope, const double *frequencies, size_t position,
                    struct rope_rotation *rotations)
{
    double magnitude = rope->magnitude;
    for (size_t i = 0; i < rope->size / 2; i++) {
        double sine = 0;
        double cosine = 0;
        elementary_sincos((double)position * frequencies[i], &sine, &cosine);
        rotations[i] =
            (struct rope_rotation){(float)(cosine * magnitude), (float)(sine * magnitude)};
    }
}

static void rotate_pair(struct rope_rotation by, float *a, float *b)
{
    float x = *a;
    float y = *b;
    *a = x * by.cosine - y * by.sine;
    *b = x * by.sine + y * by.cosine;
}

void rope_apply(const struct model *model, enum rope_kind kind,
                const struct rope_rotation *rotations, size_t first, float *elements, size_t count)
{
    size_t size = model->shape.ropes[kind].size;
    if (model->rope_neox) {
        for (size_t i = 0; i < size / 2; i++)
            rotate_pair(rotations[i], &elements[i], &elements[i + size / 2]);
        return;
    }
    for (size_t i = first; i < size_min(first + count, size); i += 2)
        rotate_pair(rotations[i / 2], &elements[i - first], &elements[i - first + 1]);
}
