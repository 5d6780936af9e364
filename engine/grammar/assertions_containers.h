/* The keywords about an array's items and an object's properties. */
#pragma once

#include "engine/grammar/keyword.h"

extern const struct assertion container_assertions[];

/* The rule for any object that has every name in the list. */
struct rule *rule_of_required(struct rule_builder *builder, const json_t *names);
