#include "engine/grammar/normalize.h"

#include "engine/grammar/assertions.h"
#include "engine/grammar/assertions_containers.h"
#include "engine/grammar/rule_algebra.h"

/* Keywords are applied in three passes. `type` comes first, so that keywords for other types can be
 * skipped. Alternatives come last, when the rules are narrowest, so that fewer of them survive. */
enum keyword_pass { PASS_TYPE, PASS_MAIN, PASS_ALTERNATIVES, PASS_COUNT };

struct open_schema {
    const struct schema *schema;
    const struct open_schema *outer;
};

/* One keyword or conjunct, about to narrow the rules so far. */
struct narrowing {
    struct normalizer *normalizer;
    struct keyword_use use;
    struct conjunct conjunct;
    struct rules rules;
    struct rules (*apply)(const struct narrowing *narrowing);
};

static struct rules rules_of(const struct narrowing *narrowing, const json_t *json)
{
    struct rule_builder *builder = narrowing->use.builder;
    return builder->normalize(builder, schema_of_json(builder, json));
}

static struct rules intersect_with(const struct narrowing *narrowing, struct rules rules,
                                   const json_t *json)
{
    return rules_intersect(narrowing->use.builder, rules, rules_of(narrowing, json));
}

static struct rules subtract_schema(const struct narrowing *narrowing, struct rules rules,
                                    const json_t *json)
{
    struct rule_builder *builder = narrowing->use.builder;
    return rules_subtract(builder, rules,
                          schema_exact_rules(builder, schema_of_json(builder, json)));
}

static struct rules apply_assertion(const struct narrowing *narrowing)
{
    struct rules allowed;
    if (!assertion_rules(&narrowing->use, narrowing->rules, &allowed))
        return narrowing->rules;
    return rules_intersect(narrowing->use.builder, narrowing->rules, allowed);
}

static struct rules apply_reference(const struct narrowing *narrowing)
{
    const struct schema_document *document = &narrowing->normalizer->document;
    return intersect_with(narrowing, narrowing->rules,
                          schema_document_resolve(document, narrowing->use.schema));
}

static struct rules apply_all_of(const struct narrowing *narrowing)
{
    struct rules rules = narrowing->rules;
    size_t index;
    json_t *part;
    json_array_foreach(narrowing->use.value, index, part)
        rules = intersect_with(narrowing, rules, part);
    return rules;
}

static struct rules apply_any_of(const struct narrowing *narrowing)
{
    struct rules rules = {0};
    size_t index;
    json_t *part;
    json_array_foreach(narrowing->use.value, index, part)
        rules_add_all(narrowing->use.builder, &rules,
                      intersect_with(narrowing, narrowing->rules, part));
    return rules;
}

static struct rules apply_one_of(const struct narrowing *narrowing)
{
    struct rules rules = {0};
    size_t index, other_index;
    json_t *part, *other;
    json_array_foreach(narrowing->use.value, index, part) {
        struct rules only = intersect_with(narrowing, narrowing->rules, part);
        json_array_foreach(narrowing->use.value, other_index, other)
            if (other_index != index)
                only = subtract_schema(narrowing, only, other);
        rules_add_all(narrowing->use.builder, &rules, only);
    }
    return rules;
}

static struct rules apply_not(const struct narrowing *narrowing)
{
    return subtract_schema(narrowing, narrowing->rules, narrowing->use.value);
}

static struct rules apply_if(const struct narrowing *narrowing)
{
    const struct keyword_use *use = &narrowing->use;
    const json_t *then = json_object_get(use->schema, "then");
    const json_t *otherwise = json_object_get(use->schema, "else");
    if (!then && !otherwise)
        return narrowing->rules;
    struct rules failed = subtract_schema(narrowing, narrowing->rules, use->value), rules = {0};
    struct rules met = intersect_with(narrowing, narrowing->rules, use->value);
    rules_add_all(use->builder, &rules, then ? intersect_with(narrowing, met, then) : met);
    rules_add_all(use->builder, &rules,
                  otherwise ? intersect_with(narrowing, failed, otherwise) : failed);
    return rules;
}

static struct rules with_object(struct rule_builder *builder, struct rules rules,
                                struct rule *object)
{
    struct rules objects = {0};
    rules_add(builder, &objects, object);
    return rules_intersect(builder, rules, objects);
}

/* A dependency is a list of names, or a schema. */
static struct rules apply_dependencies(const struct narrowing *narrowing)
{
    struct rule_builder *builder = narrowing->use.builder;
    struct rules rules = narrowing->rules;
    const char *name;
    json_t *dependency;
    json_object_foreach((json_t *)narrowing->use.value, name, dependency) {
        struct member present = {.name = span_of(name), .value = builder->any, .is_required = true};
        struct member absent = {.name = span_of(name), .value = builder->never};
        struct rules with = with_object(builder, rules, rule_of_property(builder, present));
        with = json_is_array(dependency)
                   ? with_object(builder, with, rule_of_required(builder, dependency))
                   : intersect_with(narrowing, with, dependency);
        struct rules without = rules_intersect(
            builder, rules,
            rules_restricting(builder, RULE_OBJECT, rule_of_property(builder, absent)));
        rules = (struct rules){0};
        rules_add_all(builder, &rules, with);
        rules_add_all(builder, &rules, without);
    }
    return rules;
}

static struct rules apply_property_names(const struct narrowing *narrowing)
{
    struct rule_builder *builder = narrowing->use.builder;
    const struct rules strings = {&builder->any_rules.items[RULE_STRING], 1};
    struct rules allowed = intersect_with(narrowing, strings, narrowing->use.value);
    struct rules others = rules_subtract(builder, strings, allowed);
    struct object_rule object = {0};
    for (size_t i = 0; i < allowed.count; i++)
        object_rule_add(builder, &object, (struct member){allowed.items[i], .value = builder->any});
    for (size_t i = 0; i < others.count; i++)
        object_rule_add(builder, &object,
                        (struct member){others.items[i], .value = builder->never});
    return rules_intersect(
        builder, narrowing->rules,
        rules_restricting(builder, RULE_OBJECT, rule_of_object(builder, object)));
}

static struct rules refuse_keyword(const struct narrowing *narrowing)
{
    compilation_refuse(narrowing->use.builder->compilation, "%s cannot be enforced",
                       narrowing->use.name);
}

/* The keywords that combine schemas. Any other is an assertion, or is ignored. */
static const struct applicator {
    const char *name;
    enum keyword_pass pass;
    unsigned takes;
    struct rules (*apply)(const struct narrowing *narrowing);
    struct rules (*apply_loosely)(const struct narrowing *narrowing); /* may be null */
} applicators[] = {
    {"type", PASS_TYPE, TAKES_ANYTHING, .apply = apply_assertion},
    {"$ref", PASS_MAIN, TAKES_STRING, .apply = apply_reference},
    {"allOf", PASS_MAIN, TAKES_ARRAY, .apply = apply_all_of},
    {"propertyNames", PASS_MAIN, TAKES_SCHEMA, .apply = apply_property_names},
    {"anyOf", PASS_ALTERNATIVES, TAKES_ARRAY, .apply = apply_any_of},
    {"oneOf", PASS_ALTERNATIVES, TAKES_ARRAY, apply_one_of, apply_any_of},
    {"not", PASS_ALTERNATIVES, TAKES_SCHEMA, .apply = apply_not},
    {"if", PASS_ALTERNATIVES, TAKES_SCHEMA, .apply = apply_if},
    {"dependentRequired", PASS_ALTERNATIVES, TAKES_OBJECT, .apply = apply_dependencies},
    {"dependentSchemas", PASS_ALTERNATIVES, TAKES_OBJECT, .apply = apply_dependencies},
    {"dependencies", PASS_ALTERNATIVES, TAKES_OBJECT, .apply = apply_dependencies},
    {"$dynamicRef", PASS_MAIN, TAKES_ANYTHING, .apply = refuse_keyword},
    {"$recursiveRef", PASS_MAIN, TAKES_ANYTHING, .apply = refuse_keyword},
    {"extends", PASS_MAIN, TAKES_ANYTHING, .apply = refuse_keyword},
    {"disallow", PASS_MAIN, TAKES_ANYTHING, .apply = refuse_keyword},
};

static const struct applicator *find_applicator(const char *name)
{
    static const struct applicator other = {"", PASS_MAIN, TAKES_ANYTHING,
                                            .apply = apply_assertion};
    for (size_t i = 0; i < COUNT_OF(applicators); i++)
        if (strcmp(name, applicators[i].name) == 0)
            return &applicators[i];
    return &other;
}

static void run_narrowing(void *context)
{
    struct narrowing *narrowing = context;
    if (narrowing->use.name)
        keyword_check(&narrowing->use, find_applicator(narrowing->use.name)->takes);
    narrowing->rules = narrowing->apply(narrowing);
}

/* False if the keyword was refused and left out, which happens only in GRAMMAR_LOOSE. */
static bool narrow(struct narrowing *narrowing)
{
    struct compilation *compilation = narrowing->use.builder->compilation;
    if (!compilation->scope.loosens) {
        run_narrowing(narrowing);
        return true;
    }
    bool is_applied = compilation_attempt(compilation, run_narrowing, narrowing);
    narrowing->normalizer->loosenings += !is_applied;
    return is_applied;
}

static struct rules apply_keywords(struct normalizer *normalizer, const json_t *json)
{
    struct rule_builder *builder = &normalizer->builder;
    enum schema_draft draft = normalizer->document.draft;
    struct narrowing narrowing = {
        normalizer, {builder, draft, .schema = json}, .rules = builder->any_rules};
    bool only_refers = draft <= DRAFT_7 && json_object_get(json, "$ref");
    for (enum keyword_pass pass = 0; pass < PASS_COUNT; pass++) {
        const char *name;
        json_t *value;
        json_object_foreach((json_t *)json, name, value) {
            const struct applicator *applicator = find_applicator(name);
            compilation_spend(builder->compilation, COUNT_OF(applicators));
            if (applicator->pass != pass || (only_refers && applicator->apply != apply_reference))
                continue;
            builder->compilation->scope.place = (struct schema_place){json, name};
            narrowing.use.name = name;
            narrowing.use.value = value;
            narrowing.apply = applicator->apply;
            if (!narrow(&narrowing) && (narrowing.apply = applicator->apply_loosely))
                narrow(&narrowing);
        }
    }
    return narrowing.rules;
}

static struct rules apply_conjunct(const struct narrowing *narrowing)
{
    struct rule_builder *builder = narrowing->use.builder;
    struct conjunct conjunct = narrowing->conjunct;
    bool is_negated = conjunct.traits & CONJUNCT_NEGATED;
    conjunct.traits &= ~(size_t)CONJUNCT_NEGATED;
    struct schema *schema = schema_of_conjunct(builder, conjunct);
    if (is_negated)
        return rules_subtract(builder, narrowing->rules, schema_exact_rules(builder, schema));
    return rules_intersect(builder, narrowing->rules, builder->normalize(builder, schema));
}

/* Negated conjuncts are applied last, when the rules are narrowest. */
static struct rules apply_conjuncts(struct normalizer *normalizer, const struct schema *schema)
{
    struct rule_builder *builder = &normalizer->builder;
    struct narrowing narrowing = {
        normalizer, {.builder = builder}, .rules = builder->any_rules, .apply = apply_conjunct};
    for (size_t negated = 0; negated <= CONJUNCT_NEGATED; negated++) {
        for (size_t i = 0; i < schema->conjunct_count; i++) {
            narrowing.conjunct = schema->conjuncts[i];
            if ((narrowing.conjunct.traits & CONJUNCT_NEGATED) == negated)
                narrow(&narrowing);
        }
    }
    return narrowing.rules;
}

static struct rules find_rules(struct normalizer *normalizer, const struct schema *schema)
{
    struct rule_builder *builder = &normalizer->builder;
    struct rules rules = {0};
    if (schema->conjunct_count != 1 || schema->conjuncts->traits & CONJUNCT_NEGATED)
        return apply_conjuncts(normalizer, schema);
    if (schema->conjuncts->traits & CONJUNCT_CONSTANT)
        rules_add(builder, &rules, rule_of_constant(builder, schema->conjuncts->json));
    else if (schema != builder->never)
        rules = apply_keywords(normalizer, schema->conjuncts->json);
    return rules;
}

static struct rules normalize(struct rule_builder *builder, struct schema *schema)
{
    struct normalizer *normalizer = (struct normalizer *)builder; /* its first field */
    struct compilation *compilation = builder->compilation;
    const struct compilation_scope outer = compilation->scope;
    if (!schema->is_normalized) {
        compilation_spend(compilation, outer.depth);
        for (const struct open_schema *open = outer.open; open; open = open->outer)
            if (open->schema == schema)
                compilation_refuse(compilation, "the schema is defined by itself, in a circle");
        compilation_enter(compilation);
        compilation->scope.open = &(struct open_schema){schema, outer.open};
        compilation->scope.place = schema->origin;
        size_t loosenings = normalizer->loosenings;
        schema->rules = find_rules(normalizer, schema);
        schema->is_loosened = normalizer->loosenings > loosenings;
        schema->is_normalized = true;
        compilation->scope = outer;
    }
    if (schema->is_loosened && !outer.loosens)
        compilation_refuse(compilation, "a part of it cannot be enforced");
    normalizer->loosenings += schema->is_loosened;
    return schema->rules;
}

void normalizer_start(struct normalizer *normalizer, const json_t *root)
{
    normalizer->document = schema_document_index(normalizer->builder.compilation, root);
    normalizer->builder.normalize = normalize;
    rule_builder_start(&normalizer->builder);
}
