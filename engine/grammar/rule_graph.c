#include "engine/grammar/rule_graph.h"

struct rule_graph {
    struct rule_builder *builder;
    struct schema **schemas;
    size_t schema_count;
    struct rule **containers;
    size_t container_count;
};

static void reach_schema(struct rule_graph *graph, struct schema *schema)
{
    if (schema->is_reached)
        return;
    schema->is_reached = true;
    schema->height = HEIGHT_NEVER;
    COMPILATION_APPEND(graph->builder->compilation, graph->schemas, graph->schema_count, schema);
}

static void reach_rule(struct rule_graph *graph, struct rule *rule)
{
    if (rule->is_reached || rule->kind < RULE_ARRAY)
        return;
    rule->is_reached = true;
    rule->height = HEIGHT_NEVER;
    COMPILATION_APPEND(graph->builder->compilation, graph->containers, graph->container_count,
                       rule);
    for (size_t i = 0; rule->kind == RULE_ARRAY && i <= rule->array.prefix_count; i++)
        reach_schema(graph, array_rule_item(&rule->array, i));
    for (size_t i = 0; rule->kind == RULE_OBJECT && i < rule->object.count; i++)
        reach_schema(graph, rule->object.members[i].value);
}

static struct rule *key_of_name(struct rule_builder *builder, struct span name)
{
    struct rule **key = compilation_memo(builder->compilation, MEMO_NAME, name, sizeof(void *));
    if (!*key)
        *key = rule_of_texts(builder, &name, 1);
    return *key;
}

/* The string rule for every name that is not that of a named member. */
static struct rule *unnamed_keys(struct rule_builder *builder, const struct object_rule *object)
{
    struct compilation *compilation = builder->compilation;
    struct span *names = compilation_allocate(compilation, object->named_count, sizeof *names);
    for (size_t i = 0; i < object->named_count; i++)
        names[i] = object->members[i].name;
    const struct automaton *named = automaton_of_texts(compilation, names, object->named_count);
    return rule_of_string(builder, automaton_complement(compilation, named), ANY_SIZE);
}

/* At least how many values the rule has that none of the `counted` has, up to `enough`. */
static uint32_t count_new_values(struct rule_builder *builder, struct rule *rule,
                                 struct rules *counted, uint32_t enough)
{
    if (enough == 0)
        return 0;
    for (size_t i = 0; i < counted->count; i++)
        if (rule_intersect(builder, rule, counted->items[i]))
            return 0;
    rules_add(builder, counted, rule);
    if (rule->kind == RULE_STRING)
        return string_rule_count(builder->compilation, rule->string, enough);
    if (rule->kind != RULE_NUMBER)
        return 1;
    compilation_spend(builder->compilation, enough * (size_t)NUMBER_STEPS);
    return number_rule_count(rule->number, enough);
}

/* Gives the rule its own copy of its members, with their keys. Optional members that can have no
 * value are dropped. */
static void finish_object(struct rule_builder *builder, struct rule *rule)
{
    const struct object_rule object = rule->object;
    struct object_rule finished = {0};
    struct rule *unnamed = NULL;
    struct rules counted = {0};
    for (size_t i = 0; i < object.count; i++) {
        struct member member = object.members[i];
        if (member.value->rules.count == 0 && !member.is_required)
            continue;
        if (i < object.named_count) {
            member.key = key_of_name(builder, member.name);
            member.capacity = 1;
            finished.named_count++;
        } else {
            unnamed = unnamed ? unnamed : unnamed_keys(builder, &object);
            member.key = rule_intersect(builder, member.key, unnamed);
            if (!member.key)
                continue;
            member.capacity = count_new_values(builder, member.key, &counted, rule->size.min);
        }
        COMPILATION_APPEND(builder->compilation, finished.members, finished.count, member);
    }
    rule->object = finished;
}

/* Whether the container has a value whose parts all have heights already. */
static bool can_be_filled(struct compilation *compilation, const struct rule *rule)
{
    if (rule->kind == RULE_ARRAY) {
        size_t count = size_min(rule->size.min, rule->array.prefix_count + 1);
        compilation_spend(compilation, 1 + count);
        for (size_t i = 0; i < count; i++)
            if (array_rule_item(&rule->array, i)->height == HEIGHT_NEVER)
                return false;
        return true;
    }
    size_t required = 0, available = 0;
    compilation_spend(compilation, 1 + rule->object.count);
    for (size_t i = 0; i < rule->object.count; i++) {
        const struct member *member = &rule->object.members[i];
        required += member->is_required;
        if (member->value->height != HEIGHT_NEVER)
            available += member->capacity;
        else if (member->is_required)
            return false;
    }
    return required <= rule->size.max && available >= rule->size.min;
}

/* Gives this height to each schema that has none yet and has a rule of this height. */
static void settle_schemas(const struct rule_graph *graph, uint32_t height)
{
    for (size_t i = 0; i < graph->schema_count; i++) {
        struct schema *schema = graph->schemas[i];
        for (size_t k = 0; schema->height == HEIGHT_NEVER && k < schema->rules.count; k++) {
            compilation_spend(graph->builder->compilation, 1);
            if (schema->rules.items[k]->height == height)
                schema->height = height;
        }
    }
}

/* False if some rule needs more nesting than a reply may have. */
static bool measure_heights(const struct rule_graph *graph)
{
    for (uint32_t height = 0; height <= GRAMMAR_NESTING_MAX; height++) {
        settle_schemas(graph, height);
        bool has_grown = false;
        for (size_t i = 0; i < graph->container_count; i++) {
            struct rule *rule = graph->containers[i];
            if (rule->height == HEIGHT_NEVER && can_be_filled(graph->builder->compilation, rule)) {
                rule->height = height + 1;
                has_grown = true;
            }
        }
        if (!has_grown)
            return true;
    }
    return false;
}

struct unique_check {
    struct rule_builder *builder;
    const struct rule *array;
};

/* A matcher can enforce uniqueItems only on scalars that all share one schema, and only if there
 * are enough distinct ones for minItems. */
static void check_unique(void *context)
{
    const struct unique_check *check = context;
    struct compilation *compilation = check->builder->compilation;
    const struct array_rule *array = &check->array->array;
    uint32_t needed = check->array->size.min > 1 ? check->array->size.min : 0;
    compilation->scope.place = array->unique;
    if (array->prefix_count > 0)
        compilation_refuse(compilation, "uniqueItems cannot be enforced on a tuple");
    struct rules items = array->rest->rules, counted = {0};
    for (size_t i = 0; i < items.count; i++) {
        if (items.items[i]->kind < RULE_ARRAY)
            needed -= count_new_values(check->builder, items.items[i], &counted, needed);
        else if (items.items[i]->height != HEIGHT_NEVER)
            compilation_refuse(compilation, "uniqueItems cannot be enforced where the items may be "
                                            "arrays or objects");
    }
    if (needed > 0)
        compilation_refuse(compilation, "there may be fewer distinct items than minItems");
}

static void finish_array(struct rule_builder *builder, struct rule *rule)
{
    struct unique_check check = {builder, rule};
    bool is_unique =
        rule->array.unique.schema && rule->size.max > 1 && rule->height != HEIGHT_NEVER;
    if (is_unique && builder->compilation->scope.loosens)
        is_unique = compilation_attempt(builder->compilation, check_unique, &check);
    else if (is_unique)
        check_unique(&check);
    if (!is_unique)
        rule->array.unique = (struct schema_place){0};
}

void rule_graph_finish(struct rule_builder *builder, struct schema *root)
{
    struct rule_graph graph = {.builder = builder};
    reach_schema(&graph, root);
    for (size_t i = 0; i < graph.schema_count; i++) {
        struct rules rules = builder->normalize(builder, graph.schemas[i]);
        for (size_t k = 0; k < rules.count; k++)
            reach_rule(&graph, rules.items[k]);
    }
    for (size_t i = 0; i < graph.container_count; i++)
        if (graph.containers[i]->kind == RULE_OBJECT)
            finish_object(builder, graph.containers[i]);
    bool is_shallow = measure_heights(&graph);
    if (root->height == HEIGHT_NEVER && is_shallow)
        compilation_refuse(builder->compilation, "no value satisfies the schema");
    if (root->height == HEIGHT_NEVER)
        compilation_refuse(builder->compilation, "no value within %d levels satisfies the schema",
                           GRAMMAR_NESTING_MAX);
    for (size_t i = 0; i < graph.container_count; i++)
        if (graph.containers[i]->kind == RULE_ARRAY)
            finish_array(builder, graph.containers[i]);
}
