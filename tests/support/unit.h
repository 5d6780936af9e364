/* cmocka, with the headers that it needs first, and assertions on vitro's errors. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "engine/base/error.h"

#define UNIT_TEST(name) static void name(void **state __attribute__((unused)))

/* Fails the test with the error's message unless `result` is true or non-null. cmocka's fail_msg
 * does not return; the abort tells the static analyzer so. */
#define assert_succeeds(result, error)        \
    do {                                      \
        if (!(result)) {                      \
            fail_msg("%s", (error)->message); \
            abort();                          \
        }                                     \
    } while (0)

#define assert_contains(text, part)                                  \
    do {                                                             \
        if (!strstr((text), (part)))                                 \
            fail_msg("\"%s\" does not hold \"%s\"", (text), (part)); \
    } while (0)
