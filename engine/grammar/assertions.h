/* The keywords that say something of a value directly. Each becomes rules by itself, with no need
 * to normalize another schema first. */
#pragma once

#include "engine/grammar/keyword.h"

/* Gives the values that the keyword allows. False if it is no assertion, or has no bearing on any
 * of the `current` rules. */
bool assertion_rules(const struct keyword_use *use, struct rules current, struct rules *allowed);

/* The rule for just this value. */
struct rule *rule_of_constant(struct rule_builder *builder, const json_t *value);
