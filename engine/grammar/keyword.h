/* One keyword of a schema, as the code that compiles it sees it. */
#pragma once

#include "engine/grammar/document.h"
#include "engine/grammar/rule.h"

/* The JSON types that a keyword's value may have. */
enum keyword_value {
    TAKES_OBJECT = 1 << JSON_OBJECT,
    TAKES_ARRAY = 1 << JSON_ARRAY,
    TAKES_STRING = 1 << JSON_STRING,
    TAKES_NUMBER = 1 << JSON_INTEGER | 1 << JSON_REAL,
    TAKES_BOOLEAN = 1 << JSON_TRUE | 1 << JSON_FALSE,
    TAKES_SCHEMA = TAKES_OBJECT | TAKES_BOOLEAN,
    TAKES_ANYTHING = TAKES_SCHEMA | TAKES_ARRAY | TAKES_STRING | TAKES_NUMBER | 1 << JSON_NULL,
};

/* One keyword of one schema. */
struct keyword_use {
    struct rule_builder *builder;
    enum schema_draft draft;
    const json_t *schema, *value;
    const char *name;
};

/* A keyword that restricts one kind of value, and allows all values of other kinds. */
struct assertion {
    const char *name; /* null ends a table */
    enum rule_kind kind;
    unsigned takes;
    struct rule *(*rule)(const struct keyword_use *use, enum rule_kind kind);
};

#define KEYWORD_REFUSE(use, ...) compilation_refuse((use)->builder->compilation, __VA_ARGS__)

/* Refuses the keyword unless its value has one of the types in `takes`. */
static inline void keyword_check(const struct keyword_use *use, unsigned takes)
{
    if (takes & 1U << json_typeof(use->value))
        return;
    const char *expected = takes & TAKES_NUMBER                     ? "a number"
                           : takes & TAKES_STRING                   ? "a string"
                           : (takes & TAKES_SCHEMA) == TAKES_SCHEMA ? "a schema"
                           : takes & TAKES_OBJECT                   ? "an object"
                           : takes & TAKES_ARRAY                    ? "an array"
                                                                    : "true or false";
    KEYWORD_REFUSE(use, "should be %s", expected);
}

/* The value of another keyword in the same schema, or null. */
static inline const json_t *keyword_sibling(const struct keyword_use *use, const char *name)
{
    return json_object_get(use->schema, name);
}

/* The rule that allows every value of this kind. */
static inline struct rule *keyword_any(const struct keyword_use *use, enum rule_kind kind)
{
    return use->builder->any_rules.items[kind];
}
