/* Steps the branches that are inside a word, a number or a string. */
#pragma once

#include "engine/grammar/branch.h"

/* Begins a scalar with the stepper's byte. The branch has its rule, what it resumes, and the values
 * that it must not repeat. */
void scalar_begin(struct stepper *stepper, struct branch branch);

/* Begins a regular expression's text, before any byte. */
void scalar_begin_text(struct stepper *stepper, const struct rule *rule, uint32_t resume);

void scalar_step(struct stepper *stepper, const struct branch *branch);
