#include "engine/grammar/rule_algebra.h"

/* How many levels of properties and items are compared to prove two rules disjoint. */
enum { COMPARISON_DEPTH = 3 };

struct rules schema_exact_rules(struct rule_builder *builder, struct schema *schema)
{
    struct compilation_scope *scope = &builder->compilation->scope;
    bool loosens = scope->loosens;
    scope->loosens = false;
    struct rules rules = builder->normalize(builder, schema);
    scope->loosens = loosens;
    return rules;
}

static bool rules_are_disjoint(struct rule_builder *builder, struct rule *a, struct rule *b,
                               int depth);

struct schema_comparison {
    struct rule_builder *builder;
    struct schema *a, *b;
    int depth;
    bool are_disjoint;
};

static void compare_schemas(void *context)
{
    struct schema_comparison *comparison = context;
    struct rule_builder *builder = comparison->builder;
    struct rules a = schema_exact_rules(builder, comparison->a);
    struct rules b = schema_exact_rules(builder, comparison->b);
    for (size_t i = 0; i < a.count; i++)
        for (size_t k = 0; k < b.count; k++)
            if (!rules_are_disjoint(builder, a.items[i], b.items[k], comparison->depth))
                return;
    comparison->are_disjoint = true;
}

/* True only if no value meets both. A schema that is still being normalized proves nothing. */
static bool schemas_are_disjoint(struct rule_builder *builder, struct schema *a, struct schema *b,
                                 int depth)
{
    if (a == builder->never || b == builder->never)
        return true;
    struct schema_comparison comparison = {builder, a, b, .depth = depth - 1};
    return depth > 0 && compilation_attempt(builder->compilation, compare_schemas, &comparison) &&
           comparison.are_disjoint;
}

static bool required_member_is_disjoint(struct rule_builder *builder,
                                        const struct object_rule *object,
                                        const struct object_rule *other, int depth)
{
    for (size_t i = 0; i < object->named_count; i++) {
        const struct member *member = &object->members[i];
        if (member->is_required &&
            schemas_are_disjoint(builder, member->value,
                                 object_rule_find(builder, other, member->name).value, depth))
            return true;
    }
    return false;
}

/* True only if no value meets both. */
static bool rules_are_disjoint(struct rule_builder *builder, struct rule *a, struct rule *b,
                               int depth)
{
    compilation_spend(builder->compilation, 1);
    if (a->kind != b->kind || a->size.min > b->size.max || b->size.min > a->size.max)
        return true;
    if (a->kind == RULE_OBJECT)
        return required_member_is_disjoint(builder, &a->object, &b->object, depth) ||
               required_member_is_disjoint(builder, &b->object, &a->object, depth);
    if (a->kind != RULE_ARRAY)
        return !rule_intersect(builder, a, b);
    size_t distinct = size_max(a->array.prefix_count, b->array.prefix_count) + 1;
    for (size_t i = 0; i < size_min(size_max(a->size.min, b->size.min), distinct); i++)
        if (schemas_are_disjoint(builder, array_rule_item(&a->array, i),
                                 array_rule_item(&b->array, i), depth))
            return true;
    return false;
}

static bool holds(struct rules rules, const struct rule *rule)
{
    for (size_t i = 0; i < rules.count; i++)
        if (rules.items[i] == rule)
            return true;
    return false;
}

struct rules rules_intersect(struct rule_builder *builder, struct rules a, struct rules b)
{
    if (a.items == builder->any_rules.items)
        return b;
    /* With several alternatives, most pairs of objects are disjoint only by their members' values,
     * which rule_intersect does not compare. */
    bool prunes = rules_count_kind(a, RULE_OBJECT) > 1 || rules_count_kind(b, RULE_OBJECT) > 1;
    struct rules both = {0};
    for (size_t i = 0; i < a.count; i++) {
        struct rule *rule = a.items[i];
        compilation_spend(builder->compilation, b.count);
        if (holds(b, rule)) {
            rules_add(builder, &both, rule);
            continue;
        }
        for (size_t k = 0; k < b.count; k++)
            if (!prunes || rule->kind != RULE_OBJECT ||
                !rules_are_disjoint(builder, rule, b.items[k], COMPARISON_DEPTH))
                rules_add(builder, &both, rule_intersect(builder, rule, b.items[k]));
    }
    return both;
}

/* What is left of one rule: a part for each way in which its values can fail another. */
struct remainder {
    struct rule_builder *builder;
    struct rule *whole;
    struct rules *parts;
};

static void add_part(const struct remainder *left, struct rule *failure)
{
    if (failure && !rules_are_disjoint(left->builder, left->whole, failure, COMPARISON_DEPTH))
        rules_add(left->builder, left->parts, rule_intersect(left->builder, left->whole, failure));
}

static void add_sizes(const struct remainder *left, uint32_t min, uint32_t max)
{
    add_part(left, rule_of_size(left->builder, left->whole->kind, (struct size_range){min, max}));
}

static _Noreturn void refuse_negating(const struct remainder *left, const char *keyword)
{
    compilation_refuse(left->builder->compilation,
                       "cannot be enforced: it would take the opposite of %s", keyword);
}

/* The next schema, from the conjunct at `*index` on, that a value of `held` may meet by failing
 * `taken`. Null when there are no more. */
static struct schema *next_failure(struct rule_builder *builder, const struct schema *held,
                                   const struct schema *taken, size_t *index)
{
    while (held != builder->never && *index < taken->conjunct_count) {
        struct conjunct conjunct = taken->conjuncts[(*index)++];
        if (schema_has_conjunct(held, conjunct))
            continue;
        conjunct.traits ^= CONJUNCT_NEGATED;
        return taken == builder->never ? builder->any : schema_of_conjunct(builder, conjunct);
    }
    return NULL;
}

static bool may_fail(struct rule_builder *builder, const struct schema *held,
                     const struct schema *taken)
{
    return next_failure(builder, held, taken, &(size_t){0});
}

static void subtract_number(const struct remainder *left, const struct number_rule *taken)
{
    const struct number_rule *held = left->whole->number;
    if (number_rule_is_point(held))
        return;
    struct number_rule below = ANY_NUMBER, above = ANY_NUMBER, other = ANY_NUMBER;
    below.high = (struct number_bound){taken->low.value, !taken->low.is_exclusive};
    above.low = (struct number_bound){taken->high.value, !taken->high.is_exclusive};
    add_part(left, rule_of_number(left->builder, below));
    add_part(left, rule_of_number(left->builder, above));
    if (number_rule_is_point(taken))
        return;

    if (taken->multiple != 0 && (held->multiple == 0 || held->multiple % taken->multiple != 0)) {
        if (taken->multiple != FIXED_ONE)
            refuse_negating(left, "multipleOf");
        other.has_fraction = true;
        add_part(left, rule_of_number(left->builder, other));
    } else if (taken->has_fraction && !held->has_fraction) {
        other.multiple = FIXED_ONE;
        add_part(left, rule_of_number(left->builder, other));
    }
}

static void subtract_array(const struct remainder *left, const struct array_rule *taken)
{
    struct rule_builder *builder = left->builder;
    const struct array_rule *held = &left->whole->array;
    uint32_t count = (uint32_t)size_max(held->prefix_count, taken->prefix_count);
    if (taken->unique.schema && !held->unique.schema && left->whole->size.max > 1)
        refuse_negating(left, "uniqueItems");
    for (uint32_t i = 0; i < count; i++) {
        struct schema *item = array_rule_item(held, i), *failure;
        for (size_t k = 0;
             (failure = next_failure(builder, item, array_rule_item(taken, i), &k));) {
            struct array_rule array = {.rest = builder->any};
            while (array.prefix_count <= i) {
                struct schema *next = array.prefix_count < i ? builder->any : failure;
                COMPILATION_APPEND(builder->compilation, array.prefix, array.prefix_count, next);
            }
            add_part(left,
                     rule_of_array(builder, array, (struct size_range){i + 1, SIZE_UNBOUNDED}));
        }
    }
    if (left->whole->size.max <= count || !may_fail(builder, held->rest, taken->rest))
        return;
    if (!schemas_are_disjoint(builder, held->rest, taken->rest, COMPARISON_DEPTH))
        refuse_negating(left, "items");
    add_sizes(left, count + 1, SIZE_UNBOUNDED);
}

static void subtract_property(const struct remainder *left, const struct object_rule *object,
                              struct span name)
{
    struct rule_builder *builder = left->builder;
    struct member held = object_rule_find(builder, &left->whole->object, name);
    struct member taken = object_rule_find(builder, object, name);
    struct member part = {.name = name, .is_required = !taken.is_required};
    bool fails = false;
    for (size_t i = 0; (part.value = next_failure(builder, held.value, taken.value, &i));) {
        add_part(left, rule_of_property(builder, part));
        fails = true;
    }
    /* If the value can fail, the parts above already include the objects that lack the property. */
    if (taken.is_required && !fails) {
        part.value = builder->never;
        add_part(left, rule_of_property(builder, part));
    }
}

static void subtract_object(const struct remainder *left, const struct object_rule *taken)
{
    struct rule_builder *builder = left->builder;
    const struct object_rule *held = &left->whole->object;
    for (size_t i = held->named_count; i < held->count; i++)
        for (size_t k = taken->named_count; k < taken->count; k++)
            if (may_fail(builder, held->members[i].value, taken->members[k].value) &&
                rule_intersect(builder, held->members[i].key, taken->members[k].key))
                refuse_negating(left, "additionalProperties or patternProperties");
    for (size_t i = 0; i < taken->named_count; i++)
        subtract_property(left, taken, taken->members[i].name);
    for (size_t i = 0; i < held->named_count; i++)
        if (!object_rule_named(builder, taken, held->members[i].name))
            subtract_property(left, taken, held->members[i].name);
}

/* The two have values in common. */
static void subtract_rule(const struct remainder *left, const struct rule *taken)
{
    struct rule_builder *builder = left->builder;
    if (taken->size.min > 0)
        add_sizes(left, 0, taken->size.min - 1);
    if (taken->size.max < SIZE_UNBOUNDED)
        add_sizes(left, taken->size.max + 1, SIZE_UNBOUNDED);
    if (taken->kind == RULE_NUMBER)
        subtract_number(left, taken->number);
    else if (taken->kind == RULE_ARRAY)
        subtract_array(left, &taken->array);
    else if (taken->kind == RULE_OBJECT)
        subtract_object(left, &taken->object);
    else if (taken->kind == RULE_STRING)
        add_part(left,
                 rule_of_string(
                     builder, automaton_complement(builder->compilation, taken->string->automaton),
                     ANY_SIZE));
}

struct rules rules_subtract(struct rule_builder *builder, struct rules a, struct rules b)
{
    for (size_t k = 0; k < b.count; k++) {
        struct rules parts = {0};
        for (size_t i = 0; i < a.count; i++) {
            if (a.items[i] == b.items[k])
                continue;
            if (rules_are_disjoint(builder, a.items[i], b.items[k], COMPARISON_DEPTH))
                rules_add(builder, &parts, a.items[i]);
            else
                subtract_rule(&(struct remainder){builder, a.items[i], &parts}, b.items[k]);
        }
        a = parts;
    }
    return a;
}
