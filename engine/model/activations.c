#include "engine/model/activations.h"

struct activations activations_take(struct arena *arena, size_t rows, size_t columns)
{
    struct activations taken;
    taken.floats = arena_take(arena, rows * columns, sizeof *taken.floats);
    taken.groups = arena_take(arena, rows * columns / QUANT_GROUP, sizeof *taken.groups);
    return taken;
}

void activations_copy_groups(struct group_place from, struct group_place to, size_t columns)
{
    for (size_t group = 0; group < columns / QUANT_GROUP; group++)
        to.first[group * to.stride] = from.first[group * from.stride];
}
