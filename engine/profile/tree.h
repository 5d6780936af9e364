/* A phase's time as a tree, flattened so that each node is followed by its children. */
#pragma once

#include "engine/profile/view.h"

enum profile_grouping {
    GROUP_BY_BLOCK,
    GROUP_BY_LAYER,
};

/* An op's time is its work. What a group has beyond its ops is their waiting at barriers, and
 * what the phase has beyond its groups is "other". */
struct profile_node {
    char name[24];
    size_t depth; /* 0: the phase; 1: a block or layer; 2: an op */
    double inclusive_seconds, exclusive_seconds;
};

/* The most nodes that any tree of this view can have. */
size_t profile_tree_capacity(const struct profile_view *view);

/* Returns how many nodes it wrote: none, if the phase has no rows. */
size_t profile_tree(const struct profile_view *view, enum profile_phase phase,
                    enum profile_grouping grouping, struct profile_node *nodes);
