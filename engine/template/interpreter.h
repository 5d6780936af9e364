/* Runs a syntax tree. A loop's iteration, a macro's call and a captured block each have a scope of
 * their own; an `if` has none. */
#pragma once

#include <time.h>

#include "engine/template/syntax.h"

struct scope {
    struct sandbox *sandbox;
    time_t date;
    struct dict variables;
    const struct scope *outer; /* or null */
};

/* Runs a block in a new scope inside `outer`, and returns what it prints. */
struct string interpreter_render(const struct scope *outer, const struct statement *block);
