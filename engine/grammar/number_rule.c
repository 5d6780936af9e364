#include "engine/grammar/number_rule.h"

#include <stdlib.h>

/* How many numbers in a row may fail as doubles before a range is taken to be empty. */
enum { CANDIDATES_MAX = 64 };

/* The step between the numbers that are tried when the rule has no multipleOf. */
#define SEARCH_GRID (FIXED_ONE / 1000000)

/* The least value that the bound allows, read either way. */
static fixed_point round_up(struct number_bound bound)
{
    if (fabsl(bound.value) >= 1e20L)
        return bound.value < 0 ? -FIXED_MAX : FIXED_MAX + 1;
    bool is_64_bits = bound.value >= -0x1p63L && bound.value < 0x1p63L;
    if (is_64_bits && !bound.is_exclusive && bound.value == truncl(bound.value))
        return (int64_t)bound.value * FIXED_ONE;

    /* A longer integer was rounded when it was parsed, perhaps outward. */
    double least = (double)bound.value;
    if (bound.is_exclusive || !is_64_bits)
        least = nextafter(least, INFINITY);
    fixed_point value;
    bool is_exact = decimal_to_fixed(decimal_of_double(least), &value);
    return value + (!is_exact && least > 0);
}

static bool passes_as_double(const struct number_rule *rule, fixed_point value)
{
    if (!rule->has_fraction)
        return true;
    double real = fixed_to_double(value);
    return real != trunc(real);
}

/* Counts the valid numbers of one sign, with magnitudes from `first` to `last`, up to `enough`.
 * Whatever it finds, it also finds in any narrower range around it, as digits are added. */
static size_t count_between(const struct number_rule *rule, bool is_negative, fixed_point first,
                            fixed_point last, size_t enough)
{
    fixed_point least = is_negative ? -rule->max : rule->min;
    fixed_point most = is_negative ? -rule->min : rule->max;
    first = first > least ? first : least;
    first += is_negative && first == 0;
    last = last < most ? last : most;
    if (first > last)
        return 0;
    size_t found = rule->multiple == 0 && passes_as_double(rule, first);
    fixed_point step = rule->multiple != 0 ? rule->multiple : SEARCH_GRID;
    fixed_point gap = step - first % step;
    if (gap == step && !found)
        gap = 0;
    for (size_t misses = 0; found < enough && misses < CANDIDATES_MAX && gap <= last - first;) {
        first += gap;
        gap = step;
        bool passes = passes_as_double(rule, first);
        found += passes;
        misses = passes ? 0 : misses + 1;
    }
    return found;
}

uint32_t number_rule_count(const struct number_rule *rule, uint32_t enough)
{
    size_t count = count_between(rule, false, 0, FIXED_MAX, enough);
    if (count < enough)
        count += count_between(rule, true, 0, FIXED_MAX, enough - count);
    return (uint32_t)size_min(count, enough);
}

const struct number_rule *number_rule_create(struct compilation *compilation,
                                             struct number_rule rule)
{
    compilation_spend(compilation,
                      rule.has_fraction ? NUMBER_STEPS * CANDIDATES_MAX : 2 * NUMBER_STEPS);
    rule.min = round_up(rule.low);
    rule.max = -round_up((struct number_bound){-rule.high.value, rule.high.is_exclusive});
    if (number_rule_count(&rule, 1) == 0)
        return NULL;
    return memcpy(compilation_allocate(compilation, 1, sizeof rule), &rule, sizeof rule);
}

static struct number_bound tighter(struct number_bound a, struct number_bound b, bool is_low)
{
    if (a.value == b.value)
        return a.is_exclusive ? a : b;
    return (a.value > b.value) == is_low ? a : b;
}

static fixed_point least_common_multiple(struct compilation *compilation, fixed_point a,
                                         fixed_point b)
{
    if (a == 0 || b == 0)
        return a + b;
    fixed_point divisor = a;
    for (fixed_point rest = b; rest != 0;) {
        fixed_point next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    if (a / divisor > FIXED_MAX / b)
        compilation_refuse(compilation, "the common multiple of two multipleOf is too large");
    return a / divisor * b;
}

const struct number_rule *number_rule_intersect(struct compilation *compilation,
                                                const struct number_rule *a,
                                                const struct number_rule *b)
{
    compilation_spend(compilation, 1);
    if (a->min > b->max || b->min > a->max)
        return NULL;
    struct number_rule both = {
        .low = tighter(a->low, b->low, true),
        .high = tighter(a->high, b->high, false),
        .multiple = least_common_multiple(compilation, a->multiple, b->multiple),
        .has_fraction = a->has_fraction || b->has_fraction,
        .is_digits_only = a->is_digits_only || b->is_digits_only,
    };
    return number_rule_create(compilation, both);
}

bool number_rule_is_lexical(const struct number_rule *rule)
{
    return isinf(rule->low.value) && isinf(rule->high.value) && !rule->has_fraction &&
           rule->multiple == (rule->is_digits_only ? FIXED_ONE : 0);
}

static bool is_inside(double value, struct number_bound low, struct number_bound high)
{
    return value > (double)low.value && value < (double)high.value;
}

static bool accepts(const struct number_rule *rule, struct decimal number)
{
    fixed_point value;
    if (decimal_to_fixed(number, &value))
        return value >= rule->min && value <= rule->max &&
               (rule->multiple == 0 || value % rule->multiple == 0) &&
               passes_as_double(rule, value);

    /* Too large or too fine for fixed point. Rounding keeps order, so if its double is strictly
     * inside the bounds, so is it. */
    double real = decimal_to_double(number);
    bool is_whole = number.exponent >= 0 && !number.is_truncated;
    return is_inside(real, rule->low, rule->high) &&
           (rule->multiple == 0 || (is_whole && FIXED_ONE % rule->multiple == 0)) &&
           !(rule->has_fraction && real == trunc(real));
}

bool number_rule_accepts(const struct number_rule *rule, struct span text)
{
    return accepts(rule, decimal_parse(text));
}

/* `marker` is the offset of the exponent's letter. */
static bool exponent_is_live(const struct number_rule *rule, struct span text, size_t marker)
{
    _Static_assert(GRAMMAR_EXPONENT_DIGITS_MAX == 2, "one digit more is tried");
    struct decimal mantissa = decimal_parse((struct span){text.data, marker});
    size_t start = marker + 1;
    int sign = start < text.size && text.data[start] == '-' ? -1 : 1;
    start += start < text.size && (text.data[start] == '-' || text.data[start] == '+');
    if (number_rule_accepts(rule, text))
        return true;
    for (int digit = 0; text.size == start + 1 && digit < 10; digit++) {
        struct decimal longer = mantissa;
        longer.exponent += sign * (10 * (text.data[start] - '0') + digit);
        if (accepts(rule, longer))
            return true;
    }
    return false;
}

bool number_rule_is_live(const struct number_rule *rule, struct span text)
{
    bool is_negative = text.data[0] == '-', has_point = false;
    fixed_point first = 0, width = FIXED_ONE; /* of the magnitudes that begin with these digits */
    for (size_t at = is_negative; at < text.size; at++) {
        char byte = text.data[at];
        if (byte == 'e' || byte == 'E')
            return exponent_is_live(rule, text, at);
        if (byte == '.') {
            has_point = true;
            continue;
        }
        width = has_point ? (int64_t)width / 10 : width;
        first = (has_point ? first : 10 * first) + (byte - '0') * width;
    }
    if (is_negative && text.size == 1)
        return count_between(rule, true, 0, FIXED_MAX, 1) > 0;
    for (;; first *= 10, width *= 10) {
        if (count_between(rule, is_negative, first, first + width - 1, 1) > 0)
            return true;
        if (has_point || first == 0 || first > FIXED_MAX / 10)
            return false;
    }
}
