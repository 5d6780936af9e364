#include "engine/grammar/assertions.h"

#include "engine/base/json_file.h"
#include "engine/base/text.h"
#include "engine/grammar/assertions_containers.h"
#include "engine/grammar/formats.h"
#include "engine/grammar/regex.h"

static long double number_of(const json_t *json)
{
    return json_is_integer(json) ? (long double)json_integer_value(json) : json_real_value(json);
}

static struct rule *number_rule_or_refuse(struct rule_builder *builder, struct number_rule number)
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
        return number_rule_or_refuse(builder,
                                     (struct number_rule){bound, bound, .multiple = multiple});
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
        KEYWORD_REFUSE(use, "should list only the names of types");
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
            rules_add(use->builder, rules, keyword_any(use, kind));
            is_known = true;
        }
    }
    if (!is_known)
        KEYWORD_REFUSE(use, "\"%.*s\" is not a type of JSON Schema", SPAN_ARGUMENTS(name));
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
    /* `nullable` is OpenAPI's, and has no meaning in a schema that declares its draft. */
    if (use->draft == DRAFT_UNDECLARED && json_is_true(keyword_sibling(use, "nullable")))
        rules_add(use->builder, &rules, keyword_any(use, RULE_NULL));
    return rules;
}

/* Draft 4's exclusiveMinimum and exclusiveMaximum are flags on their siblings. */
static struct rule *bound_rule(const struct keyword_use *use, enum rule_kind kind)
{
    if (json_is_boolean(use->value))
        return keyword_any(use, kind);
    bool is_low = strstr(use->name, "inimum");
    const char *exclusive = is_low ? "exclusiveMinimum" : "exclusiveMaximum";
    struct number_rule number = ANY_NUMBER;
    *(is_low ? &number.low : &number.high) = (struct number_bound){
        number_of(use->value),
        strcmp(use->name, exclusive) == 0 || json_is_true(keyword_sibling(use, exclusive)),
    };
    return number_rule_or_refuse(use->builder, number);
}

static struct rule *multiple_rule(const struct keyword_use *use, UNUSED enum rule_kind kind)
{
    struct number_rule number = ANY_NUMBER;
    double divisor = json_number_value(use->value);
    if (divisor <= 0)
        KEYWORD_REFUSE(use, "should be greater than 0");
    if (json_is_integer(use->value))
        number.multiple = json_integer_value(use->value) * FIXED_ONE;
    else if (!decimal_to_fixed(decimal_of_double(divisor), &number.multiple))
        KEYWORD_REFUSE(use, "the number is too large, or has too many decimals");
    return rule_of_number(use->builder, number);
}

static struct rule *size_rule(const struct keyword_use *use, enum rule_kind kind)
{
    double value = json_number_value(use->value);
    if (value < 0 || value != trunc(value))
        KEYWORD_REFUSE(use, "should be a whole number, 0 or more");
    struct size_range size = ANY_SIZE;
    if (text_after(use->name, "max"))
        size.max = (uint32_t)fmin(value, SIZE_UNBOUNDED);
    else if (value <= GRAMMAR_LEAST_SIZE_MAX)
        size.min = (uint32_t)value;
    else
        KEYWORD_REFUSE(use, "should be at most %d", GRAMMAR_LEAST_SIZE_MAX);
    return rule_of_size(use->builder, kind, size);
}

static struct rule *pattern_rule(const struct keyword_use *use, UNUSED enum rule_kind kind)
{
    return rule_of_string(use->builder,
                          regex_compile_search(use->builder->compilation, json_span(use->value)),
                          ANY_SIZE);
}

/* A format that the specification does not define, such as "password" or "int32", is only an
 * annotation. */
static struct rule *format_rule(const struct keyword_use *use, enum rule_kind kind)
{
    const struct string_format *format = string_format_find(json_span(use->value));
    if (!format)
        return keyword_any(use, kind);
    if (!format->pattern)
        KEYWORD_REFUSE(use, "the format \"%s\" cannot be enforced", format->name);
    struct size_range length = {0, format->max_length > 0 ? format->max_length : SIZE_UNBOUNDED};
    return rule_of_string(use->builder,
                          regex_compile_search(use->builder->compilation, span_of(format->pattern)),
                          length);
}

static const struct assertion scalar_and_size_assertions[] = {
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
    {"minProperties", RULE_OBJECT, TAKES_NUMBER, size_rule},
    {"maxProperties", RULE_OBJECT, TAKES_NUMBER, size_rule},
    {0},
};

static const struct assertion *find_assertion(const char *name)
{
    static const struct assertion *const tables[] = {scalar_and_size_assertions,
                                                     container_assertions};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct assertion *row = tables[i]; row->name; row++)
            if (strcmp(name, row->name) == 0)
                return row;
    return NULL;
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
    const struct assertion *row = find_assertion(use->name);
    if (!row)
        return false;
    keyword_check(use, row->takes);
    if (rules_count_kind(current, row->kind) == 0)
        return false;
    *allowed = rules_restricting(use->builder, row->kind, row->rule(use, row->kind));
    return true;
}
