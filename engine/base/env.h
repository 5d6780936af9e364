/* Settings in the environment. */
#pragma once

#include <stdlib.h>

/* Null if the variable is unset or empty. */
static inline const char *setting(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}
