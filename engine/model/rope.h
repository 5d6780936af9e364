/* Rotary position embedding: pairs of elements rotate by angles that grow with position. */
#pragma once

#include "engine/model/model.h"

struct rope_rotation {
    float cosine, sine;
};

/* Each pair's angle per position, for a context of this size. */
void rope_frequencies(const struct model *model, enum rope_kind kind, size_t context,
                      double *frequencies);

void rope_rotations(const struct rope_settings *rope, const double *frequencies, size_t position,
                    struct rope_rotation *rotations);

/* Rotates `count` elements of a head, from element `first` on. They must be whole pairs, which for
 * a model that pairs halves means the whole head. */
void rope_apply(const struct model *model, enum rope_kind kind,
                const struct rope_rotation *rotations, size_t first, float *elements, size_t count);
