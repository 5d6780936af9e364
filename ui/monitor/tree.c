/* A phase's time by block or by layer, inclusive and exclusive. */
#include "ui/monitor/monitor_table.h"
#include "ui/monitor/views.h"

enum {
    NAME,
    INCLUSIVE,
    EXCLUSIVE,
    SHARE,
    BAR,
};

struct shown_tree {
    const struct profile_node *nodes;
    size_t count;
    size_t deepest; /* that is shown */
    struct time_unit unit;
    double longest;
};

static const struct profile_node *shown_node(const struct shown_tree *tree, size_t index)
{
    const struct profile_node *node = tree->nodes;
    for (size_t passed = 0; passed < index; passed += node->depth <= tree->deepest)
        node++;
    return node;
}

static bool has_later_sibling(const struct shown_tree *tree, const struct profile_node *node,
                              size_t depth)
{
    for (node++; node < tree->nodes + tree->count; node++)
        if (node->depth <= depth)
            return node->depth == depth;
    return false;
}

static struct monitor_figure indented_name(const struct shown_tree *tree,
                                           const struct profile_node *node)
{
    bool unicode = theme_is_unicode();
    bool more = has_later_sibling(tree, node, node->depth);
    const char *twig = more ? (unicode ? "├" : "+") : (unicode ? "└" : "`");
    if (node->depth < 2)
        return figure_of("%s%s%s", node->depth ? twig : "", node->depth ? " " : "", node->name);
    const char *trunk = has_later_sibling(tree, node, 1) ? theme_symbols()->down : " ";
    return figure_of("%s %s %s", trunk, twig, node->name);
}

static void fill_node(const void *data, size_t index, struct monitor_cell *cells)
{
    const struct shown_tree *tree = data;
    const struct profile_node *node = shown_node(tree, index);
    bool group = node->depth < tree->deepest;
    cells[NAME].figure = indented_name(tree, node);
    cells[INCLUSIVE].figure = figure_number(node->inclusive_seconds * tree->unit.scale);
    cells[EXCLUSIVE].figure = figure_number(node->exclusive_seconds * tree->unit.scale);
    cells[SHARE].figure =
        figure_percent(ratio(node->inclusive_seconds, tree->nodes->inclusive_seconds));
    cells[NAME].style = cells[INCLUSIVE].style = cells[SHARE].style =
        group ? STYLE_STRONG : STYLE_TEXT;
    cells[BAR].style = group ? STYLE_LATENCY : STYLE_TERM;
    cells[BAR].fraction = node->depth > 0 ? ratio(node->inclusive_seconds, tree->longest) : 0;
}

void tree_draw(struct page *page, const struct readings *readings)
{
    struct shown_tree tree = {
        .nodes = readings->nodes,
        .count = readings->node_count,
        .deepest = readings->choices.values[CHOICE_TREE] == TREE_LAYERS ? 1 : 2,
        .unit = kernels_time_unit(readings_summary(readings), readings->phase),
    };
    size_t shown = 1;
    for (size_t i = 1; i < tree.count; i++) {
        shown += tree.nodes[i].depth <= tree.deepest;
        tree.longest = fmax(tree.longest, tree.nodes[i].inclusive_seconds);
    }
    const struct monitor_column columns[] = {
        {tree.unit.name, 16, COLUMN_TEXT}, {"incl", 6, COLUMN_NUMBER}, {"excl", 6, COLUMN_NUMBER},
        {"share", 5, COLUMN_NUMBER},       {"", 4, COLUMN_BAR},
    };
    monitor_table_draw(page, &(struct monitor_table){columns, COUNT_OF(columns), shown, fill_node,
                                                     &tree, .one_band = true});
    page_note(page, "A group's exclusive time is its waiting at barriers; the phase's is other.");
}
