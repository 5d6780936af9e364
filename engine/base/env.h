/* Settings in the environment. */
#pragma once

#include <stdlib.h>

/* Null if the variable is unset or empty. */
static inline const char *env_get(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}
