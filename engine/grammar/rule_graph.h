/* Prepares the rules that a root schema can reach, so that a matcher never begins a value that it
 * cannot complete. */
#pragma once

#include "engine/grammar/rule.h"

struct grammar {
    const struct schema *root; /* of a JSON value; null for a regular expression */
    const struct rule *text;   /* of a regular expression */
    bool generates;
    struct memory_block *blocks;
    size_t steps; /* that compiling it took */
};

/* Normalizes every schema, gives each member its key, and works out the heights. Refuses a root
 * that nothing satisfies. */
void rule_graph_finish(struct rule_builder *builder, struct schema *root);
