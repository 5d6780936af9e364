/* Regular expressions to automata. Lookahead is taken only at the start of an anchored pattern,
 * where it is an intersection. */
#pragma once

#include "engine/grammar/automaton.h"

/* The texts that the pattern matches from end to end. */
const struct automaton *regex_compile_whole(struct compilation *compilation, struct span source);

/* The texts in which it matches anywhere, as JSON Schema's `pattern` asks. */
const struct automaton *regex_compile_search(struct compilation *compilation, struct span source);
