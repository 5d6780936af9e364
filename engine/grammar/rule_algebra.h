/* Intersections and differences of unions of rules. Both are exact, or else refused. */
#pragma once

#include "engine/grammar/rule.h"

struct rules rules_intersect(struct rule_builder *builder, struct rules a, struct rules b);

/* The values of `a` that are not values of `b`. */
struct rules rules_subtract(struct rule_builder *builder, struct rules a, struct rules b);

/* The schema's rules, with no keyword left out even in a compilation that loosens: to subtract a
 * loosened schema would take away too much. */
struct rules schema_exact_rules(struct rule_builder *builder, struct schema *schema);
