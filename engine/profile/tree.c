#include "engine/profile/tree.h"

#include <math.h>
#include <stdio.h>

#include "engine/base/common.h"

struct tree_builder {
    struct profile_node *nodes;
    size_t count;
};

size_t profile_tree_capacity(const struct profile_view *view)
{
    return 1 + size_max((view->setup.layers + 1) * (OP_COUNT + 1), (size_t)2 * OP_COUNT);
}

static struct profile_node *add_node(struct tree_builder *tree, const char *name, size_t depth,
                                     double seconds)
{
    struct profile_node *node = &tree->nodes[tree->count++];
    *node = (struct profile_node){"", depth, seconds, seconds};
    snprintf(node->name, sizeof node->name, "%s", name);
    return node;
}

static void add_group(struct tree_builder *tree, const char *name, const struct layer_row *times)
{
    struct profile_node *group = NULL;
    for (enum profile_op op = 0; op < OP_COUNT; op++) {
        if (times->seconds[op] <= 0)
            continue;
        if (!group)
            group = add_node(tree, name, 1, times->wait_seconds);
        add_node(tree, profile_op_name(op), 2, times->seconds[op]);
        group->inclusive_seconds += times->seconds[op];
    }
    double *rest = &tree->nodes[0].exclusive_seconds;
    if (group)
        *rest = fmax(*rest - group->inclusive_seconds, 0);
}

static void add_blocks(struct tree_builder *tree, const struct phase_summary *summary)
{
    struct layer_row times = {0};
    for (enum profile_op op = 0; op < OP_COUNT; op++) {
        const struct kernel_row *row = profile_find_row(summary, profile_op_name(op));
        if (row) {
            times.seconds[op] = row->seconds;
            times.wait_seconds += row->wait_seconds;
        }
        const char *block = profile_op_block(op);
        if (op + 1 == OP_COUNT || strcmp(block, profile_op_block(op + 1)) != 0) {
            add_group(tree, block, &times);
            times = (struct layer_row){0};
        }
    }
}

static void add_layers(struct tree_builder *tree, const struct layer_row *layers, size_t count)
{
    for (size_t layer = 0; layer < count; layer++) {
        char name[32];
        snprintf(name, sizeof name, "layer %zu", layer);
        add_group(tree, name, &layers[layer + 1]);
    }
    add_group(tree, "outside layers", &layers[0]);
}

size_t profile_tree(const struct profile_view *view, enum profile_phase phase,
                    enum profile_grouping grouping, struct profile_node *nodes)
{
    const struct phase_summary *summary = &view->phases[phase];
    if (summary->row_count == 0)
        return 0;
    struct tree_builder tree = {.nodes = nodes};
    add_node(&tree, profile_phase_name(phase), 0, summary->seconds);
    if (grouping == GROUP_BY_BLOCK)
        add_blocks(&tree, summary);
    else
        add_layers(&tree, view->layers[phase], view->setup.layers);
    return tree.count;
}
