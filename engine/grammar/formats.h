/* The string formats that JSON Schema defines, as patterns. */
#pragma once

#include <stdint.h>

#include "engine/base/common.h"

struct string_format {
    const char *name;
    const char *pattern; /* null if the format cannot be enforced */
    uint32_t max_length; /* zero if there is none */
};

/* Null for a name that the specification does not define. */
const struct string_format *string_format_find(struct span name);
