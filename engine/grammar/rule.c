#include "engine/grammar/rule.h"

static struct schema *schema_of_conjuncts(struct rule_builder *builder,
                                          const struct conjunct *conjuncts, size_t count)
{
    struct compilation *compilation = builder->compilation;
    struct span key = {(const char *)conjuncts, count * sizeof *conjuncts};
    struct schema *schema = compilation_memo(compilation, MEMO_SCHEMA, key, sizeof *schema);
    if (!schema->conjuncts) {
        schema->conjuncts =
            memcpy(compilation_allocate(compilation, count, sizeof *conjuncts), key.data, key.size);
        schema->conjunct_count = count;
        schema->origin = compilation->scope.place;
    }
    return schema;
}

struct schema *schema_of_conjunct(struct rule_builder *builder, struct conjunct conjunct)
{
    return schema_of_conjuncts(builder, &conjunct, 1);
}

struct schema *schema_of_json(struct rule_builder *builder, const json_t *json)
{
    if (!json_is_object(json) && !json_is_boolean(json)) {
        if (!json_is_null(json)) /* every null is the same JSON, and so has no path */
            builder->compilation->scope.place = (struct schema_place){.schema = json};
        compilation_refuse(builder->compilation, "a schema should be an object or a boolean");
    }
    if (json_is_false(json))
        return builder->never;
    if (json_object_size(json) == 0)
        return builder->any;
    return schema_of_conjunct(builder, (struct conjunct){.json = json});
}

bool schema_has_conjunct(const struct schema *schema, struct conjunct conjunct)
{
    for (size_t i = 0; i < schema->conjunct_count; i++)
        if (schema->conjuncts[i].json == conjunct.json &&
            schema->conjuncts[i].traits == conjunct.traits)
            return true;
    return false;
}

static struct schema *schema_intersect(struct rule_builder *builder, struct schema *a,
                                       struct schema *b)
{
    if (a == b || a == builder->never || b == builder->any)
        return a;
    if (b == builder->never || a == builder->any)
        return b;
    size_t count = a->conjunct_count;
    compilation_spend(builder->compilation, count * b->conjunct_count);
    struct conjunct *both =
        compilation_allocate(builder->compilation, count + b->conjunct_count, sizeof *both);
    memcpy(both, a->conjuncts, count * sizeof *both);
    for (size_t i = 0; i < b->conjunct_count; i++) {
        struct conjunct added = b->conjuncts[i];
        if (schema_has_conjunct(a, (struct conjunct){added.json, added.traits ^ CONJUNCT_NEGATED}))
            return builder->never;
        if (!schema_has_conjunct(a, added))
            both[count++] = added;
    }
    return schema_of_conjuncts(builder, both, count);
}

static struct rule *keep(struct rule_builder *builder, struct rule rule)
{
    if (rule.size.min > rule.size.max)
        return NULL;
    return memcpy(compilation_allocate(builder->compilation, 1, sizeof rule), &rule, sizeof rule);
}

static struct rule *keep_number(struct rule_builder *builder, const struct number_rule *number)
{
    return number ? keep(builder, (struct rule){RULE_NUMBER, ANY_SIZE, .number = number}) : NULL;
}

struct rule *rule_of_number(struct rule_builder *builder, struct number_rule number)
{
    /* A program that asks for an integer may not take 1.0. */
    if (builder->generates && number.multiple != 0 && number.multiple % FIXED_ONE == 0)
        number.is_digits_only = true;
    return keep_number(builder, number_rule_create(builder->compilation, number));
}

struct rule *rule_of_string(struct rule_builder *builder, const struct automaton *automaton,
                            struct size_range length)
{
    const struct string_rule *string = string_rule_create(builder->compilation, automaton, length);
    return string ? keep(builder, (struct rule){RULE_STRING, length, .string = string}) : NULL;
}

struct rule *rule_of_texts(struct rule_builder *builder, struct span *texts, size_t count)
{
    return rule_of_string(builder, automaton_of_texts(builder->compilation, texts, count),
                          ANY_SIZE);
}

struct rule *rule_of_size(struct rule_builder *builder, enum rule_kind kind, struct size_range size)
{
    if (kind == RULE_STRING)
        return rule_of_string(builder, &automaton_any, size);
    if (kind == RULE_ARRAY)
        return rule_of_array(builder, (struct array_rule){.rest = builder->any}, size);
    const struct object_rule any = builder->any_rules.items[RULE_OBJECT]->object;
    return keep(builder, (struct rule){RULE_OBJECT, size, .object = any});
}

struct rule *rule_of_array(struct rule_builder *builder, struct array_rule array,
                           struct size_range size)
{
    for (uint32_t i = 0; i <= array.prefix_count && i < size.max; i++)
        if (array_rule_item(&array, i) == builder->never)
            size.max = i;
    return keep(builder, (struct rule){RULE_ARRAY, size, .array = array});
}

void object_rule_add(struct rule_builder *builder, struct object_rule *object, struct member member)
{
    COMPILATION_APPEND(builder->compilation, object->members, object->count, member);
    object->named_count += !member.key;
    if (object->count - object->named_count > GRAMMAR_KEY_CLASSES_MAX)
        compilation_refuse(builder->compilation, "the patterns make more than %d classes of names",
                           GRAMMAR_KEY_CLASSES_MAX);
}

struct rule *rule_of_object(struct rule_builder *builder, struct object_rule object)
{
    if (object.count == object.named_count)
        object_rule_add(
            builder, &object,
            (struct member){builder->any_rules.items[RULE_STRING], .value = builder->any});
    return keep(builder, (struct rule){RULE_OBJECT, ANY_SIZE, .object = object});
}

struct rule *rule_of_property(struct rule_builder *builder, struct member property)
{
    struct object_rule object = {0};
    object_rule_add(builder, &object, property);
    return rule_of_object(builder, object);
}

void rule_builder_start(struct rule_builder *builder)
{
    const struct conjunct nothing = {.json = json_false()};
    builder->any = schema_of_conjuncts(builder, &nothing, 0);
    builder->never = schema_of_conjunct(builder, nothing);
    struct rules *any = &builder->any_rules;
    for (enum rule_kind kind = RULE_NULL; kind <= RULE_FALSE; kind++)
        rules_add(builder, any, keep(builder, (struct rule){kind, .size = ANY_SIZE}));
    rules_add(builder, any, rule_of_number(builder, ANY_NUMBER));
    rules_add(builder, any, rule_of_size(builder, RULE_STRING, ANY_SIZE));
    rules_add(builder, any, rule_of_size(builder, RULE_ARRAY, ANY_SIZE));
    rules_add(builder, any, rule_of_object(builder, (struct object_rule){0}));
}

const struct member *object_rule_named(struct rule_builder *builder,
                                       const struct object_rule *object, struct span name)
{
    compilation_spend(builder->compilation, 1 + object->named_count / 2);
    for (size_t i = 0; i < object->named_count; i++) {
        struct span held = object->members[i].name;
        if (held.size == name.size && memcmp(held.data, name.data, name.size) == 0)
            return &object->members[i];
    }
    return NULL;
}

struct member object_rule_find(struct rule_builder *builder, const struct object_rule *object,
                               struct span name)
{
    const struct member *named = object_rule_named(builder, object, name);
    if (named)
        return *named;
    const struct member *others = &object->members[object->named_count];
    while (others + 1 < object->members + object->count &&
           !string_rule_accepts(builder->compilation, others->key->string, name))
        others++;
    return (struct member){.name = name, .value = others->value};
}

/* Adds those of `from`'s named members that are ordered, or those that are not, unless they are
 * there already. False if one is both required and impossible. */
static bool merge_named(struct rule_builder *builder, struct object_rule *merged,
                        const struct object_rule *from, const struct object_rule *other,
                        bool ordered)
{
    const struct object_rule earlier = *merged;
    for (size_t i = 0; i < from->named_count; i++) {
        struct member member = from->members[i];
        if (member.is_ordered != ordered || object_rule_named(builder, &earlier, member.name))
            continue;
        struct member twin = object_rule_find(builder, other, member.name);
        member.value = schema_intersect(builder, member.value, twin.value);
        member.is_required |= twin.is_required;
        if (member.is_required && member.value == builder->never)
            return false;
        object_rule_add(builder, merged, member);
    }
    return true;
}

static struct rule *intersect_objects(struct rule_builder *builder, const struct object_rule *a,
                                      const struct object_rule *b, struct size_range size)
{
    struct object_rule both = {0};
    if (!merge_named(builder, &both, a, b, true) || !merge_named(builder, &both, b, a, true) ||
        !merge_named(builder, &both, a, b, false) || !merge_named(builder, &both, b, a, false))
        return NULL;
    for (size_t i = a->named_count; i < a->count; i++) {
        for (size_t k = b->named_count; k < b->count; k++) {
            struct member others = {
                .key = rule_intersect(builder, a->members[i].key, b->members[k].key)};
            if (!others.key)
                continue;
            others.value = schema_intersect(builder, a->members[i].value, b->members[k].value);
            object_rule_add(builder, &both, others);
        }
    }
    return keep(builder, (struct rule){RULE_OBJECT, size, .object = both});
}

static struct rule *intersect_arrays(struct rule_builder *builder, const struct array_rule *a,
                                     const struct array_rule *b, struct size_range size)
{
    struct array_rule both = {
        .rest = schema_intersect(builder, a->rest, b->rest),
        .unique = a->unique.schema ? a->unique : b->unique,
    };
    for (size_t i = 0; i < size_max(a->prefix_count, b->prefix_count); i++) {
        struct schema *item =
            schema_intersect(builder, array_rule_item(a, i), array_rule_item(b, i));
        COMPILATION_APPEND(builder->compilation, both.prefix, both.prefix_count, item);
    }
    return rule_of_array(builder, both, size);
}

struct rule *rule_intersect(struct rule_builder *builder, struct rule *a, struct rule *b)
{
    compilation_spend(builder->compilation, 1);
    if (!a || !b || a->kind != b->kind)
        return NULL;
    if (a == b || b == builder->any_rules.items[a->kind])
        return a;
    if (a == builder->any_rules.items[a->kind])
        return b;
    struct size_range size = {(uint32_t)size_max(a->size.min, b->size.min),
                              (uint32_t)size_min(a->size.max, b->size.max)};
    switch (a->kind) {
    case RULE_NUMBER:
        return keep_number(builder,
                           number_rule_intersect(builder->compilation, a->number, b->number));
    case RULE_STRING:
        return rule_of_string(
            builder,
            automaton_intersect(builder->compilation, a->string->automaton, b->string->automaton),
            size);
    case RULE_ARRAY:
        return intersect_arrays(builder, &a->array, &b->array, size);
    case RULE_OBJECT:
        return intersect_objects(builder, &a->object, &b->object, size);
    default:
        return a;
    }
}

void rules_add(struct rule_builder *builder, struct rules *rules, struct rule *rule)
{
    compilation_spend(builder->compilation, 1 + rules->count / 4);
    for (size_t i = 0; rule && i < rules->count; i++)
        if (rules->items[i] == rule)
            return;
    if (rule)
        COMPILATION_APPEND(builder->compilation, rules->items, rules->count, rule);
    if (rules->count > GRAMMAR_ALTERNATIVES_MAX)
        compilation_refuse(builder->compilation, "it makes more than %d alternatives",
                           GRAMMAR_ALTERNATIVES_MAX);
}

void rules_add_all(struct rule_builder *builder, struct rules *rules, struct rules more)
{
    for (size_t i = 0; i < more.count; i++)
        rules_add(builder, rules, more.items[i]);
}

struct rules rules_restricting(struct rule_builder *builder, enum rule_kind kind, struct rule *rule)
{
    struct rules rules = {0};
    for (enum rule_kind each = 0; each < RULE_KINDS; each++)
        rules_add(builder, &rules, each == kind ? rule : builder->any_rules.items[each]);
    return rules;
}

size_t rules_count_kind(struct rules rules, enum rule_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < rules.count; i++)
        count += rules.items[i]->kind == kind;
    return count;
}
