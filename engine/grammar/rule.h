/* The normal form of a schema: a union of rules, each for values of one kind. A rule refers to the
 * schemas of its items and properties, which are normalized only when needed, so a schema may be
 * recursive. */
#pragma once

#include "engine/grammar/number_rule.h"
#include "engine/grammar/string_rule.h"

#define HEIGHT_NEVER UINT32_MAX

enum rule_kind {
    RULE_NULL,
    RULE_TRUE,
    RULE_FALSE,
    RULE_NUMBER,
    RULE_STRING,
    RULE_ARRAY,
    RULE_OBJECT,
    RULE_KINDS,
};

struct rules {
    struct rule **items;
    size_t count;
};

enum conjunct_trait {
    CONJUNCT_NEGATED = 1,
    CONJUNCT_CONSTANT = 2, /* the JSON is the one value allowed, and not a schema */
};

struct conjunct {
    const json_t *json;
    size_t traits;
};

/* The values that meet all its conjuncts. Equal lists of conjuncts give the same schema. */
struct schema {
    const struct conjunct *conjuncts;
    size_t conjunct_count;
    struct schema_place origin;
    bool is_normalized, is_loosened, is_reached;
    struct rules rules;
    uint32_t height; /* the least of its rules' */
};

struct array_rule {
    struct schema **prefix;
    size_t prefix_count;
    struct schema *rest;
    struct schema_place unique; /* of uniqueItems, if it applies */
};

/* A property with a name, or a class of other names. */
struct member {
    struct rule *key;
    struct schema *value;
    struct span name;
    bool is_required;
    bool is_ordered;   /* it comes after the ordered ones before it */
    uint32_t capacity; /* how many names it stands for, as far as minProperties needs to know */
};

/* The ordered members come first, then the other named ones, then the classes. The classes cover
 * every name, and where two overlap they have the same value. A finished grammar's classes leave
 * out the names of the named members. */
struct object_rule {
    struct member *members;
    size_t named_count, count;
};

struct rule {
    enum rule_kind kind;
    struct size_range size;
    uint32_t height; /* the fewest levels of nesting that a value needs, in a finished grammar */
    bool is_reached;
    union {
        const struct number_rule *number;
        const struct string_rule *string;
        struct array_rule array;
        struct object_rule object;
    };
};

/* What one compilation's rules have in common. */
struct rule_builder {
    struct compilation *compilation;
    struct schema *any, *never;
    struct rules any_rules; /* by kind */
    bool generates;         /* a model writes the value, so it need not allow every spelling */
    bool orders;            /* properties come in the schema's order */

    /* Normalizing a schema compares rules, and comparing rules normalizes the schemas in them. */
    struct rules (*normalize)(struct rule_builder *builder, struct schema *schema);
};

/* Fills in a builder that has its compilation and its settings. */
void rule_builder_start(struct rule_builder *builder);

struct schema *schema_of_conjunct(struct rule_builder *builder, struct conjunct conjunct);

/* Refuses JSON that is no schema. */
struct schema *schema_of_json(struct rule_builder *builder, const json_t *json);
bool schema_has_conjunct(const struct schema *schema, struct conjunct conjunct);

/* The functions below return null for a rule that plainly allows nothing, and take null alike. */

struct rule *rule_of_number(struct rule_builder *builder, struct number_rule number);
struct rule *rule_of_string(struct rule_builder *builder, const struct automaton *automaton,
                            struct size_range length);

/* Sorts the texts. */
struct rule *rule_of_texts(struct rule_builder *builder, struct span *texts, size_t count);

/* Any string, array or object of such a size. */
struct rule *rule_of_size(struct rule_builder *builder, enum rule_kind kind,
                          struct size_range size);
struct rule *rule_of_array(struct rule_builder *builder, struct array_rule array,
                           struct size_range size);

/* With no classes, any other name may have any value. */
struct rule *rule_of_object(struct rule_builder *builder, struct object_rule object);

/* Any object in which this property is as given. */
struct rule *rule_of_property(struct rule_builder *builder, struct member property);
struct rule *rule_intersect(struct rule_builder *builder, struct rule *a, struct rule *b);

void rules_add(struct rule_builder *builder, struct rules *rules, struct rule *rule);
void rules_add_all(struct rule_builder *builder, struct rules *rules, struct rules more);
size_t rules_count_kind(struct rules rules, enum rule_kind kind);

/* Every value of another kind, and those of `kind` that the rule allows. */
struct rules rules_restricting(struct rule_builder *builder, enum rule_kind kind,
                               struct rule *rule);

/* A member with a key is a class. The named ones must be added first. */
void object_rule_add(struct rule_builder *builder, struct object_rule *object,
                     struct member member);

/* Null if no member has this name. */
const struct member *object_rule_named(struct rule_builder *builder,
                                       const struct object_rule *object, struct span name);

/* What the rule says of a property of this name, be it named or in a class. */
struct member object_rule_find(struct rule_builder *builder, const struct object_rule *object,
                               struct span name);

static inline struct schema *array_rule_item(const struct array_rule *array, size_t index)
{
    return index < array->prefix_count ? array->prefix[index] : array->rest;
}
