#include "engine/grammar/assertions.h"

#include "engine/base/json_file.h"
#include "engine/base/text.h"
#include "engine/grammar/formats.h"
#include "engine/grammar/regex.h"

/* These apply other schemas to the same value, and so may evaluate its items and properties. */
#define IN_PLACE_KEYWORDS "$ref allOf anyOf oneOf if dependentSchemas dependencies"

#define REFUSE(use, ...) compilation_refuse((use)->builder->compilation, __VA_ARGS__)

static const json_t *sibling(const struct keyword_use *use, const char *name)
{
    return json_object_get(use->schema, name);
}

static struct rule *unrestricted(const struct keyword_use *use, enum rule_kind kind)
{
    return use->builder->any_rules.items[kind];
}

static long double number_of(const json_t *json)
{
    return json_is_integer(json) ? (long double)json_integer_value(json) : json_real_value(json);
}

static struct rule *spellable(struct rule_builder *builder, struct number_rule number)
{
    struct rule *rule = rule_of_number(builder, number);
    if (!rule)
        compilation_refuse(builder->compilation,
                           "the number is too large, or has too many decimals");
    return rule;
}

static struct schema *schema_of_constant(struct rule_builder *builder, const json_t *value)
{
    return schema_of_conjunct(builder, (struct conjunct){value, CONJUNCT_CONSTANT});
}

static struct rule *rule_of_constant_array(struct rule_builder *builder, const json_t *value)
{
    struct array_rule array = {.rest = builder->never};
    size_t index;
    json_t *item;
    json_array_foreach(value, index, item)
        COMPILATION_APPEND(builder->compilation, array.prefix, array.prefix_count,
                           schema_of_constant(builder, item));
    uint32_t size = (uint32_t)array.prefix_count;
    return rule_of_array(builder, array, (struct size_range){size, size});
}

static struct rule *rule_of_constant_object(struct rule_builder *builder, const json_t *value)
{
    struct object_rule object = {0};
    const char *name;
    json_t *item;
    json_object_foreach((json_t *)value, name, item)
        object_rule_add(builder, &object,
                        (struct member){.name = span_of(name),
                                        .value = schema_of_constant(builder, item),
                                        .is_required = true,
                                        .is_ordered = builder->orders});
    object_rule_add(
        builder, &object,
        (struct member){builder->any_rules.items[RULE_STRING], .value = builder->never});
    return rule_of_object(builder, object);
}

struct rule *rule_of_constant(struct rule_builder *builder, const json_t *value)
{
    if (json_is_object(value))
        return rule_of_constant_object(builder, value);
    if (json_is_array(value))
        return rule_of_constant_array(builder, value);
    if (json_is_string(value))
        return rule_of_texts(builder, (struct span[]){json_span(value)}, 1);
    if (json_is_number(value)) {
        struct number_bound bound = {.value = number_of(value)};
        fixed_point multiple = bound.value == truncl(bound.value) ? FIXED_ONE : 0;
        return spellable(builder, (struct number_rule){bound, bound, .multiple = multiple});
    }
    enum rule_kind truth = json_is_true(value) ? RULE_TRUE : RULE_FALSE;
    return builder->any_rules.items[json_is_null(value) ? RULE_NULL : truth];
}

static struct rules enum_rules(const struct keyword_use *use)
{
    struct rules rules = {0};
    struct span *texts = NULL;
    size_t index, count = 0;
    json_t *value;
    keyword_check(use, TAKES_ARRAY);
    json_array_foreach(use->value, index, value) {
        if (json_is_string(value))
            COMPILATION_APPEND(use->builder->compilation, texts, count, json_span(value));
        else
            rules_add(use->builder, &rules, rule_of_constant(use->builder, value));
    }
    rules_add(use->builder, &rules, rule_of_texts(use->builder, texts, count));
    return rules;
}

static void add_type(const struct keyword_use *use, struct rules *rules, const json_t *type)
{
    static const char *const names[RULE_KINDS] = {"null",   "boolean", "boolean", "number",
                                                  "string", "array",   "object"};
    if (!json_is_string(type))
        REFUSE(use, "should list only the names of types");
    struct span name = json_span(type);
    bool is_known = span_equals(name, "integer");
    if (is_known) {
        struct number_rule integer = ANY_NUMBER;
        integer.multiple = FIXED_ONE;
        integer.is_digits_only = use->draft == DRAFT_4;
        rules_add(use->builder, rules, rule_of_number(use->builder, integer));
    }
    for (enum rule_kind kind = 0; kind < RULE_KINDS; kind++) {
        if (span_equals(name, names[kind])) {
            rules_add(use->builder, rules, unrestricted(use, kind));
            is_known = true;
        }
    }
    if (!is_known)
        REFUSE(use, "\"%.*s\" is not a type of JSON Schema", SPAN_ARGUMENTS(name));
}

static struct rules type_rules(const struct keyword_use *use)
{
    struct rules rules = {0};
    size_t index;
    json_t *type;
    keyword_check(use, TAKES_STRING | TAKES_ARRAY);
    if (json_is_string(use->value))
        add_type(use, &rules, use->value);
    json_array_foreach(use->value, index, type)
        add_type(use, &rules, type);
    /* OpenAPI's word, which means nothing in a declared draft. */
    if (use->draft == DRAFT_UNDECLARED && json_is_true(sibling(use, "nullable")))
        rules_add(use->builder, &rules, unrestricted(use, RULE_NULL));
    return rules;
}

/* Draft 4's exclusiveMinimum and exclusiveMaximum are flags on their siblings. */
static struct rule *bound_rule(const struct keyword_use *use, enum rule_kind kind)
{
    if (json_is_boolean(use->value))
        return unrestricted(use, kind);
    bool is_low = strstr(use->name, "inimum");
    const char *exclusive = is_low ? "exclusiveMinimum" : "exclusiveMaximum";
    struct number_rule number = ANY_NUMBER;
    *(is_low ? &number.low : &number.high) = (struct number_bound){
        number_of(use->value),
        strcmp(use->name, exclusive) == 0 || json_is_true(sibling(use, exclusive)),
    };
    return spellable(use->builder, number);
}

static struct rule *multiple_rule(const struct keyword_use *use, UNUSED enum rule_kind kind)
{
    struct number_rule number = ANY_NUMBER;
    double divisor = json_number_value(use->value);
    if (divisor <= 0)
        REFUSE(use, "should be greater than 0");
    if (json_is_integer(use->value))
        number.multiple = json_integer_value(use->value) * FIXED_ONE;
    else if (!decimal_to_fixed(decimal_of_double(divisor), &number.multiple))
        REFUSE(use, "the number is too large, or has too many decimals");
    return rule_of_number(use->builder, number);
}

static struct rule *size_rule(const struct keyword_use *use, enum rule_kind kind)
{
    double value = json_number_value(use->value);
    if (value < 0 || value != trunc(value))
        REFUSE(use, "should be a whole number, 0 or more");
    struct size_range size = ANY_SIZE;
    if (text_after(use->name, "max"))
        size.max = (uint32_t)fmin(value, SIZE_UNBOUNDED);
    else if (value <= GRAMMAR_LEAST_SIZE_MAX)
        size.min = (uint32_t)value;
    else
        REFUSE(use, "should be at most %d", GRAMMAR_LEAST_SIZE_MAX);
    return rule_of_size(use->builder, kind, size);
}

static const struct automaton *search(const struct keyword_use *use, struct span pattern)
{
    return regex_compile_search(use->builder->compilation, pattern);
}

static struct rule *pattern_rule(const struct keyword_use *use, UNUSED enum rule_kind kind)
{
    return rule_of_string(use->builder, search(use, json_span(use->value)), ANY_SIZE);
}

/* A format that the specification does not define, such as "password" or "int32", is a remark. */
static struct rule *format_rule(const struct keyword_use *use, enum rule_kind kind)
{
    const struct string_format *format = string_format_find(json_span(use->value));
    if (!format)
        return unrestricted(use, kind);
    if (!format->pattern)
        REFUSE(use, "the format \"%s\" cannot be enforced", format->name);
    struct size_range length = {0, format->max_length > 0 ? format->max_length : SIZE_UNBOUNDED};
    return rule_of_string(use->builder, search(use, span_of(format->pattern)), length);
}

/* Whether unevaluatedItems or unevaluatedProperties stands for `plain`, its simpler sibling. */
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
            REFUSE(use, "%s cannot be enforced beside %s", use->name, name);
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
    const json_t *items = sibling(use, "items");
    bool is_old = json_is_array(items);
    if ((!is_old && strcmp(use->name, "additionalItems") == 0) ||
        !applies_to_rest(use, is_old ? sibling(use, "additionalItems") : items))
        return unrestricted(use, kind);
    struct array_rule array = {.rest = schema_of_json(use->builder, use->value)};
    while (array.prefix_count < json_array_size(is_old ? items : sibling(use, "prefixItems")))
        COMPILATION_APPEND(use->builder->compilation, array.prefix, array.prefix_count,
                           use->builder->any);
    return rule_of_array(use->builder, array, ANY_SIZE);
}

static struct rule *unique_rule(const struct keyword_use *use, enum rule_kind kind)
{
    struct array_rule array = {.rest = use->builder->any, .unique = {use->schema, use->name}};
    return json_is_true(use->value) ? rule_of_array(use->builder, array, ANY_SIZE)
                                    : unrestricted(use, kind);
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
    struct rule *rule = unrestricted(use, kind);
    const char *pattern;
    json_t *value;
    json_object_foreach((json_t *)use->value, pattern, value) {
        const struct automaton *names = search(use, span_of(pattern));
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
    if (!applies_to_rest(use, sibling(use, "additionalProperties")))
        return unrestricted(use, kind);
    struct object_rule object = {0};
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)sibling(use, "properties"), key, value)
        object_rule_add(builder, &object,
                        (struct member){.name = span_of(key), .value = builder->any});
    const struct automaton *unmatched = &automaton_any;
    json_object_foreach((json_t *)sibling(use, "patternProperties"), key, value) {
        const struct automaton *names = search(use, span_of(key));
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
    REFUSE(use, "%s cannot be enforced", use->name);
}

/* The keywords that bear on one kind of value. */
static const struct assertion {
    const char *name;
    enum rule_kind kind;
    unsigned takes;
    struct rule *(*rule)(const struct keyword_use *use, enum rule_kind kind);
} assertions[] = {
    {"minimum", RULE_NUMBER, TAKES_NUMBER, bound_rule},
    {"maximum", RULE_NUMBER, TAKES_NUMBER, bound_rule},
    {"exclusiveMinimum", RULE_NUMBER, TAKES_NUMBER | TAKES_BOOLEAN, bound_rule},
    {"exclusiveMaximum", RULE_NUMBER, TAKES_NUMBER | TAKES_BOOLEAN, bound_rule},
    {"multipleOf", RULE_NUMBER, TAKES_NUMBER, multiple_rule},
    {"divisibleBy", RULE_NUMBER, TAKES_NUMBER, multiple_rule},
    {"minLength", RULE_STRING, TAKES_NUMBER, size_rule},
    {"maxLength", RULE_STRING, TAKES_NUMBER, size_rule},
    {"pattern", RULE_STRING, TAKES_STRING, pattern_rule},
    {"format", RULE_STRING, TAKES_STRING, format_rule},
    {"minItems", RULE_ARRAY, TAKES_NUMBER, size_rule},
    {"maxItems", RULE_ARRAY, TAKES_NUMBER, size_rule},
    {"prefixItems", RULE_ARRAY, TAKES_ARRAY, prefix_rule},
    {"items", RULE_ARRAY, TAKES_SCHEMA | TAKES_ARRAY, items_rule},
    {"additionalItems", RULE_ARRAY, TAKES_SCHEMA, items_rule},
    {"unevaluatedItems", RULE_ARRAY, TAKES_SCHEMA, items_rule},
    {"uniqueItems", RULE_ARRAY, TAKES_BOOLEAN, unique_rule},
    {"contains", RULE_ARRAY, TAKES_SCHEMA, unenforceable},
    {"minProperties", RULE_OBJECT, TAKES_NUMBER, size_rule},
    {"maxProperties", RULE_OBJECT, TAKES_NUMBER, size_rule},
    {"properties", RULE_OBJECT, TAKES_OBJECT, properties_rule},
    {"patternProperties", RULE_OBJECT, TAKES_OBJECT, pattern_properties_rule},
    {"additionalProperties", RULE_OBJECT, TAKES_SCHEMA, additional_rule},
    {"unevaluatedProperties", RULE_OBJECT, TAKES_SCHEMA, additional_rule},
    {"required", RULE_OBJECT, TAKES_ARRAY, required_rule},
};

void keyword_check(const struct keyword_use *use, unsigned takes)
{
    if (takes & 1U << json_typeof(use->value))
        return;
    const char *expected = takes & TAKES_NUMBER                     ? "a number"
                           : takes & TAKES_STRING                   ? "a string"
                           : (takes & TAKES_SCHEMA) == TAKES_SCHEMA ? "a schema"
                           : takes & TAKES_OBJECT                   ? "an object"
                           : takes & TAKES_ARRAY                    ? "an array"
                                                                    : "true or false";
    REFUSE(use, "should be %s", expected);
}

bool assertion_rules(const struct keyword_use *use, struct rules current, struct rules *allowed)
{
    *allowed = (struct rules){0};
    if (strcmp(use->name, "type") == 0) {
        *allowed = type_rules(use);
        return true;
    }
    if (strcmp(use->name, "enum") == 0) {
        *allowed = enum_rules(use);
        return true;
    }
    if (strcmp(use->name, "const") == 0) {
        rules_add(use->builder, allowed, rule_of_constant(use->builder, use->value));
        return true;
    }
    for (const struct assertion *row = assertions; row < assertions + COUNT_OF(assertions); row++) {
        if (strcmp(use->name, row->name) != 0)
            continue;
        keyword_check(use, row->takes);
        if (rules_count_kind(current, row->kind) == 0)
            return false;
        *allowed = rules_restricting(use->builder, row->kind, row->rule(use, row->kind));
        return true;
    }
    return false;
}
