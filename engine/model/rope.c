#include "engine/model/rope.h"

#include <math.h>

#include "kernels/elementary.h"

/* The index, not a whole one, of the pair that turns this often in the original context. */
static double pair_that_turns(const struct shape *shape, double base, double turns)
{
    double positions_a_radian = (double)shape->original_context / (2 * M_PI * turns);
    return (double)shape->rope_size / 2 * elementary_log(positions_a_radian) / elementary_log(base);
}

static double pair_stretch(const struct shape *shape, const struct rope_settings *rope, size_t pair)
{
    if (rope->fast_turns == 0)
        return rope->stretch;
    double low = fmax(floor(pair_that_turns(shape, rope->base, rope->fast_turns)), 0);
    double high = fmin(ceil(pair_that_turns(shape, rope->base, rope->slow_turns)),
                       (double)shape->rope_size - 1);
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
    double log_base = elementary_log(rope->base);
    for (size_t i = 0; i < shape->rope_size / 2; i++) {
        double frequency = elementary_exp(-2.0 * (double)i / (double)shape->rope_size * log_base);
        double divisor = divisors && kind == ROPE_GLOBAL ? divisors[i] : 1;
        frequencies[i] = frequency / divisor / pair_stretch(shape, rope, i);
    }
}

void rope_turns(const struct shape *shape, enum rope_kind kind, const double *frequencies,
                size_t position, struct rope_turn *turns)
{
    double magnitude = shape->ropes[kind].magnitude;
    for (size_t i = 0; i < shape->rope_size / 2; i++) {
        double sine = 0;
        double cosine = 0;
        elementary_sincos((double)position * frequencies[i], &sine, &cosine);
        turns[i] = (struct rope_turn){(float)(cosine * magnitude), (float)(sine * magnitude)};
    }
}

static void turn_pair(struct rope_turn turn, float *a, float *b)
{
    float x = *a;
    float y = *b;
    *a = x * turn.cosine - y * turn.sine;
    *b = x * turn.sine + y * turn.cosine;
}

void rope_apply(const struct model *model, const struct rope_turn *turns, size_t first,
                float *elements, size_t count)
{
    size_t size = model->shape.rope_size;
    if (model->rope_halves) {
        for (size_t i = 0; i < size / 2; i++)
            turn_pair(turns[i], &elements[i], &elements[i + size / 2]);
        return;
    }
    for (size_t i = first; i < size_min(first + count, size); i += 2)
        turn_pair(turns[i / 2], &elements[i - first], &elements[i - first + 1]);
}
