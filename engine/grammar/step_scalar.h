/* Steps the branches that are inside a word, a number or a string. */
#pragma once

#include "engine/grammar/branch.h"

/* Begins a scalar with the stepper's byte. The branch has its rule, what it resumes, and the values
 * that it must not repeat. */
void scalar_begin(struct stepper *stepper, struct branch branch);

/* Adds a branch in a regular expression's text, and what follows if the text may end there. */
void scalar_add_text(struct stepper *stepper, const struct branch *branch);

void scalar_step(struct stepper *stepper, const struct branch *branch);
