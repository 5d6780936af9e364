/* JSON Schema's assertions: the keywords that restrict a value directly. Each becomes rules without
 * normalizing another schema first. */
#pragma once

#include "engine/grammar/keyword.h"

/* Sets `allowed` to the values that the keyword allows. False if it is not an assertion, or if it
 * applies to a kind of value that none of the `current` rules allows. */
bool assertion_rules(const struct keyword_use *use, struct rules current, struct rules *allowed);

/* The rule for just this value. */
struct rule *rule_of_constant(struct rule_builder *builder, const json_t *value);
