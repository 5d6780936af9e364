/* Recursive descent from lexemes to the syntax tree, with Jinja's grammar. */
#pragma once

#include "engine/template/syntax.h"

/* The statements of a whole template. They live in the sandbox. */
struct statement *parse_template(struct sandbox *sandbox, struct span source);
