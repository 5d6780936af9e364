/* The operators that take two values. */
#pragma once

#include "engine/template/value.h"

/* From the loosest to the tightest. */
enum precedence {
    PRECEDENCE_COMPARISON,
    PRECEDENCE_SUM,
    PRECEDENCE_CONCATENATION,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_POWER,
    PRECEDENCE_OPERAND,
};

struct operation {
    const char *symbol;
    enum precedence precedence;
    struct value (*apply)(struct sandbox *sandbox, struct value left, struct value right);
};

/* Null if there is no such operator. */
const struct operation *operation_find(struct span symbol);
