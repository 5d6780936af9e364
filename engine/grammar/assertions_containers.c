#include "engine/grammar/assertions_containers.h"

#include "engine/base/json_file.h"
#include "engine/base/text.h"
#include "engine/grammar/regex.h"

/* These apply other schemas to the same value, and so may evaluate its items and properties. */
#define IN_PLACE_KEYWORDS "$ref allOf anyOf oneOf if dependentSchemas dependencies"

/* Whether the keyword restricts the remaining items or properties. unevaluatedItems and
 * unevaluatedProperties do not if `plain`, their `items` or `additionalProperties` sibling, covers
 * those already. */
static bool applies_to_rest(const struct keyword_use *use, const json_t *plain)
{
    if (!text_after(use->name, "unevaluated"))
        return true;
    if (plain || schema_of_json(use->builder, use->value) == use->builder->any)
        return false;
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)use->schema, name, value)
        if (keyword_is_among(name, IN_PLACE_KEYWORDS))
            KEYWORD_REFUSE(use, "%s cannot be enforced beside %s", use->name, name);
    return true;
}

static struct rule *prefix_rule(const struct keyword_use *use, UNUSED enum rule_kind kind)
{
    struct array_rule array = {.rest = use->builder->any};
    size_t index;
    json_t *item;
    json_array_foreach(use->value, index, item)
        COMPILATION_APPEND(use->builder->compilation, array.prefix, array.prefix_count,
                           schema_of_json(use->builder, item));
    return rule_of_array(use->builder, array, ANY_SIZE);
}

/* Older drafts give the prefix as `items`, and the rest as `additionalItems`. */
static struct rule *items_rule(const struct keyword_use *use, enum rule_kind kind)
{
    if (json_is_array(use->value))
        return prefix_rule(use, kind);
    const json_t *items = keyword_sibling(use, "items");
    bool is_old = json_is_array(items);
    if ((!is_old && strcmp(use->name, "additionalItems") == 0) ||
        !applies_to_rest(use, is_old ? keyword_sibling(use, "additionalItems") : items))
        return keyword_any(use, kind);
    struct array_rule array = {.rest = schema_of_json(use->builder, use->value)};
    while (array.prefix_count <
           json_array_size(is_old ? items : keyword_sibling(use, "prefixItems")))
        COMPILATION_APPEND(use->builder->compilation, array.prefix, array.prefix_count,
                           use->builder->any);
    return rule_of_array(use->builder, array, ANY_SIZE);
}

static struct rule *unique_rule(const struct keyword_use *use, enum rule_kind kind)
{
    struct array_rule array = {.rest = use->builder->any, .unique = {use->schema, use->name}};
    return json_is_true(use->value) ? rule_of_array(use->builder, array, ANY_SIZE)
                                    : keyword_any(use, kind);
}

static struct rule *properties_rule(const struct keyword_use *use, UNUSED enum rule_kind kind)
{
    struct object_rule object = {0};
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)use->value, name, value)
        object_rule_add(use->builder, &object,
                        (struct member){.name = span_of(name),
                                        .value = schema_of_json(use->builder, value),
                                        .is_ordered = use->builder->orders});
    return rule_of_object(use->builder, object);
}

static void add_class(struct rule_builder *builder, struct object_rule *object,
                      const struct automaton *names, struct schema *value)
{
    struct member member = {rule_of_string(builder, names, ANY_SIZE), .value = value};
    if (member.key)
        object_rule_add(builder, object, member);
}

static struct rule *pattern_properties_rule(const struct keyword_use *use, enum rule_kind kind)
{
    struct rule_builder *builder = use->builder;
    struct rule *rule = keyword_any(use, kind);
    const char *pattern;
    json_t *value;
    json_object_foreach((json_t *)use->value, pattern, value) {
        const struct automaton *names =
            regex_compile_search(use->builder->compilation, span_of(pattern));
        struct object_rule object = {0};
        add_class(builder, &object, names, schema_of_json(builder, value));
        add_class(builder, &object, automaton_complement(builder->compilation, names),
                  builder->any);
        rule = rule_intersect(builder, rule, rule_of_object(builder, object));
    }
    return rule;
}

static struct rule *additional_rule(const struct keyword_use *use, enum rule_kind kind)
{
    struct rule_builder *builder = use->builder;
    if (!applies_to_rest(use, keyword_sibling(use, "additionalProperties")))
        return keyword_any(use, kind);
    struct object_rule object = {0};
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)keyword_sibling(use, "properties"), key, value)
        object_rule_add(builder, &object,
                        (struct member){.name = span_of(key), .value = builder->any});
    const struct automaton *unmatched = &automaton_any;
    json_object_foreach((json_t *)keyword_sibling(use, "patternProperties"), key, value) {
        const struct automaton *names =
            regex_compile_search(use->builder->compilation, span_of(key));
        add_class(builder, &object, automaton_intersect(builder->compilation, unmatched, names),
                  builder->any);
        unmatched = automaton_intersect(builder->compilation, unmatched,
                                        automaton_complement(builder->compilation, names));
    }
    add_class(builder, &object, unmatched, schema_of_json(builder, use->value));
    return rule_of_object(builder, object);
}

struct rule *rule_of_required(struct rule_builder *builder, const json_t *names)
{
    struct object_rule object = {0};
    size_t index;
    json_t *name;
    json_array_foreach(names, index, name) {
        if (!json_is_string(name))
            compilation_refuse(builder->compilation, "should list only the names of properties");
        if (!object_rule_named(builder, &object, json_span(name)))
            object_rule_add(builder, &object,
                            (struct member){.name = json_span(name),
                                            .value = builder->any,
                                            .is_required = true});
    }
    return rule_of_object(builder, object);
}

static struct rule *required_rule(const struct keyword_use *use, UNUSED enum rule_kind kind)
{
    return rule_of_required(use->builder, use->value);
}

static struct rule *unenforceable(const struct keyword_use *use, UNUSED enum rule_kind kind)
{
    KEYWORD_REFUSE(use, "%s cannot be enforced", use->name);
}

const struct assertion container_assertions[] = {
    {"prefixItems", RULE_ARRAY, TAKES_ARRAY, prefix_rule},
    {"items", RULE_ARRAY, TAKES_SCHEMA | TAKES_ARRAY, items_rule},
    {"additionalItems", RULE_ARRAY, TAKES_SCHEMA, items_rule},
    {"unevaluatedItems", RULE_ARRAY, TAKES_SCHEMA, items_rule},
    {"uniqueItems", RULE_ARRAY, TAKES_BOOLEAN, unique_rule},
    {"contains", RULE_ARRAY, TAKES_SCHEMA, unenforceable},
    {"properties", RULE_OBJECT, TAKES_OBJECT, properties_rule},
    {"patternProperties", RULE_OBJECT, TAKES_OBJECT, pattern_properties_rule},
    {"additionalProperties", RULE_OBJECT, TAKES_SCHEMA, additional_rule},
    {"unevaluatedProperties", RULE_OBJECT, TAKES_SCHEMA, additional_rule},
    {"required", RULE_OBJECT, TAKES_ARRAY, required_rule},
    {0},
};
