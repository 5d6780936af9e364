/* The keywords that say something of a value directly. Each becomes rules by itself, with no need
 * to normalize another schema first. */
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

/* Refuses a value of any other type. */
void keyword_check(const struct keyword_use *use, unsigned takes);

/* Gives the values that the keyword allows. False if it is no assertion, or has no bearing on any
 * of the `current` rules. */
bool assertion_rules(const struct keyword_use *use, struct rules current, struct rules *allowed);

/* The rule for just this value. */
struct rule *rule_of_constant(struct rule_builder *builder, const json_t *value);

/* Any object that has all of a list of names. */
struct rule *rule_of_required(struct rule_builder *builder, const json_t *names);
