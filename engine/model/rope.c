#include "engine/model/rope.h"

#include "kernels/elementary.h"

void rope_frequencies(const struct model *model, double *frequencies)
{
    const struct shape *shape = &model->shape;
    double log_base = elementary_log(shape->rope_base);
    for (size_t i = 0; i < shape->rope_size / 2; i++) {
        double frequency = elementary_exp(-2.0 * (double)i / (double)shape->rope_size * log_base);
        double divisor = model->rope_divisors ? model->rope_divisors[i] : 1;
        frequencies[i] = frequency / divisor / shape->rope_stretch;
    }
}

void rope_turns(const double *frequencies, size_t pairs, size_t position, struct rope_turn *turns)
{
    for (size_t i = 0; i < pairs; i++) {
        double sine = 0;
        double cosine = 0;
        elementary_sincos((double)position * frequencies[i], &sine, &cosine);
        turns[i] = (struct rope_turn){(float)cosine, (float)sine};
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
