/* A JSON Schema or a regular expression, compiled for a matcher. A grammar does not change once
 * made and refers to nothing outside itself, so any number of threads may share one.
 *
 * grammar_limits.h bounds what is taken. Nothing is ever fetched. */
#pragma once

#include <jansson.h>

#include "engine/base/common.h"
#include "engine/base/error.h"
#include "engine/grammar/grammar_limits.h"

enum grammar_mode {
    /* For a model's reply. A keyword that cannot be enforced is an error, which gives its path.
     * Listed properties come in the schema's order, and other names only after the required ones.
     * Whatever a matcher has taken can be finished, and is safe to print. */
    GRAMMAR_STRICT,

    /* For a tool's arguments. The same, but properties come in any order, and a keyword that cannot
     * be enforced or is malformed is left out. Of a schema that is past a limit as a whole, or that
     * nothing satisfies, only the root's `type` is kept. */
    GRAMMAR_LOOSE,

    /* For checking a finished text. Keywords are refused as in GRAMMAR_STRICT, but any order,
     * white space and spelling will do. A text that was taken so far may have no valid ending. */
    GRAMMAR_VALIDATING,
};

struct grammar;

struct grammar *grammar_from_schema(const json_t *schema, enum grammar_mode mode,
                                    struct error *error);
struct grammar *grammar_from_schema_text(struct span text, enum grammar_mode mode,
                                         struct error *error);

/* The pattern must match the whole text, and is never loosened. A model may write no control
 * character but newline and tab. */
struct grammar *grammar_from_regex(struct span pattern, enum grammar_mode mode,
                                   struct error *error);

/* The work that compiling it took, in the units of GRAMMAR_STEPS_MAX. */
size_t grammar_steps(const struct grammar *grammar);

void grammar_destroy(struct grammar *grammar);
