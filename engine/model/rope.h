/* Rotary position embedding: pairs of a head's elements turn by angles that grow with the position.
 */
#pragma once

#include "engine/model/model.h"

struct rope_turn {
    float cosine, sine;
};

/* Each pair's angle per position, in a cache of this size: shape.rope_size / 2 of them. */
void rope_frequencies(const struct model *model, enum rope_kind kind, size_t context,
                      double *frequencies);

void rope_turns(const struct shape *shape, enum rope_kind kind, const double *frequencies,
                size_t position, struct rope_turn *turns);

/* Turns `count` elements of a head, from element `first` on. They must be whole pairs, which for a
 * model that pairs halves means the whole head. */
void rope_apply(const struct model *model, const struct rope_turn *turns, size_t first,
                float *elements, size_t count);
