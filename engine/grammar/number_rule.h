/* A range of numbers, perhaps only the multiples of a step. Validators read a number as an exact
 * decimal or as the nearest double, so a rule takes only those that are within its bounds both
 * ways. Multiples are exact decimals, as in the specification: some validators divide doubles, and
 * find that 19.99 is no multiple of 0.01, but a model must be able to write that price. */
#pragma once

#include <math.h>

#include "engine/grammar/compilation.h"
#include "engine/grammar/decimal.h"

enum { NUMBER_STEPS = 50 }; /* the compilation steps for checking one number */

struct number_bound {
    long double value; /* holds any double or 64-bit integer */
    bool is_exclusive;
};

struct number_rule {
    struct number_bound low, high;
    fixed_point multiple; /* zero if there is none */
    bool has_fraction;    /* it is no integer */
    bool is_digits_only;  /* it is spelled with no point and no exponent */

    fixed_point min, max; /* the bounds, rounded inward; number_rule_create sets them */
};

#define ANY_NUMBER ((struct number_rule){.low.value = -INFINITY, .high.value = INFINITY})

/* These return null if a reply can spell no such number. */
const struct number_rule *number_rule_create(struct compilation *compilation,
                                             struct number_rule rule);
const struct number_rule *number_rule_intersect(struct compilation *compilation,
                                                const struct number_rule *a,
                                                const struct number_rule *b);

static inline bool number_rule_is_point(const struct number_rule *rule)
{
    return rule->low.value == rule->high.value;
}

/* Whether the rule restricts only the syntax of a number, and not its value. */
bool number_rule_is_lexical(const struct number_rule *rule);

bool number_rule_accepts(const struct number_rule *rule, struct span text);

/* Whether the beginning of a number can be completed. The part before an exponent must be valid by
 * itself, so that a model cannot write digits that only an exponent would make valid. */
bool number_rule_is_live(const struct number_rule *rule, struct span text);

/* At least how many numbers there are, up to `enough`. */
uint32_t number_rule_count(const struct number_rule *rule, uint32_t enough);
