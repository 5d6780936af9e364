/* Limits on grammars and on the replies that they allow. Time is counted in steps of work, so that
 * a schema is accepted or refused alike on every machine. */
#pragma once

enum {
    /* A schema or a regular expression past one of these is refused. */
    GRAMMAR_SOURCE_BYTES_MAX = 1000 * 1000,
    GRAMMAR_SOURCE_DEPTH_MAX = 256,       /* of its JSON, of groups, and of chains of references */
    GRAMMAR_ALTERNATIVES_MAX = 4096,      /* for one value; an enum's strings count as one */
    GRAMMAR_KEY_CLASSES_MAX = 256,        /* that patternProperties divide an object's names into */
    GRAMMAR_LEAST_SIZE_MAX = 1000 * 1000, /* minLength, minItems and minProperties */
    GRAMMAR_STATES_MAX = 250 * 1000,      /* of one pattern, or one enum's characters */
    GRAMMAR_EDGES_MAX = 1000 * 1000,
    GRAMMAR_STEPS_MAX = 50 * 1000 * 1000,
    GRAMMAR_MEMORY_MAX = 128 * 1000 * 1000,

    /* A matcher fails if a text can be read in more ways than this at once. */
    GRAMMAR_BRANCHES_MAX = 64 * 1024,

    /* A matcher takes no byte that would lead past one of these. */
    GRAMMAR_NESTING_MAX = 100, /* jq reads 128 levels of objects */
    GRAMMAR_INTEGER_DIGITS_MAX = 20,
    GRAMMAR_FRACTION_DIGITS_MAX = 18,
    GRAMMAR_EXPONENT_DIGITS_MAX = 2,
    GRAMMAR_VALIDATED_DIGITS_MAX = 400, /* in place of those three, when validating */
    GRAMMAR_NEWLINES_MAX = 2,           /* a gap is one space, or newlines and an indent */
    GRAMMAR_INDENT_MAX = 32,
};
