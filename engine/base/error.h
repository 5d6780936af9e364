/* The message that a failed call leaves for the user: one line that says what was wrong, in which
 * file, and what to do about it. The place of failure writes it; callers may add context. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

struct error {
    char message[1024];
    bool wrong_usage; /* the command line is at fault; error_set clears it */
};

PRINTF_LIKE(2) void error_set(struct error *error, const char *format, ...);

/* Puts "CONTEXT: " before the message. */
PRINTF_LIKE(2) void error_prefix(struct error *error, const char *format, ...);

static inline bool error_failed(void)
{
    return false;
}

/* FAIL sets the message and evaluates to false: `return FAIL(error, "...")`. FAIL_IN adds context
 * to an existing message instead, and FAIL_NULL evaluates to null. */
#define FAIL(error, ...) (error_set((error), __VA_ARGS__), error_failed())
#define FAIL_IN(error, ...) (error_prefix((error), __VA_ARGS__), error_failed())
#define FAIL_MEMORY(error) FAIL((error), "out of memory")
#define FAIL_NULL(error, ...) (error_set((error), __VA_ARGS__), NULL)
#define FAIL_NULL_MEMORY(error) FAIL_NULL((error), "out of memory")

/* For a call whose message nobody reads. */
#define IGNORED_ERROR (&(struct error){0})
