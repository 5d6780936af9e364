/* What nearly every file needs: a few macros, size arithmetic, and spans of bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define UNUSED __attribute__((unused))

/* Before a local variable: calls `release` with its address at the end of its block. */
#define SCOPED(release) __attribute__((cleanup(release)))

/* Data written by different threads is aligned to this, to avoid false sharing. Apple's cores have
 * 128-byte lines. */
#ifdef __aarch64__
enum { CACHE_LINE = 128 };
#else
enum { CACHE_LINE = 64 };
#endif

static inline size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t size_divide_up(size_t value, size_t step)
{
    return (value + step - 1) / step;
}

static inline size_t size_round_up(size_t value, size_t step)
{
    return size_divide_up(value, step) * step;
}

/* A view of bytes that it does not own, with no terminating NUL. To quote one in a message, use
 * "%.*s" and SPAN_ARGUMENTS, which prints at most 200 bytes. */
struct span {
    const char *data;
    size_t size;
};

#define SPAN_ARGUMENTS(span) (int)size_min((span).size, 200), (span).data

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline bool span_equals(struct span span, const char *text)
{
    return span.size == strlen(text) && (span.size == 0 || memcmp(span.data, text, span.size) == 0);
}

/* By bytes, which for UTF-8 is also by characters. */
static inline int span_compare(struct span a, struct span b)
{
    int order = memcmp(a.data, b.data, size_min(a.size, b.size));
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool byte_is_space(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\r';
}

static inline bool span_starts_with(struct span text, struct span start)
{
    return text.size >= start.size && memcmp(text.data, start.data, start.size) == 0;
}

static inline bool span_ends_with(struct span text, const char *end)
{
    size_t size = strlen(end);
    return text.size >= size && memcmp(text.data + text.size - size, end, size) == 0;
}

static inline struct span span_trim(struct span text)
{
    while (text.size > 0 && byte_is_space(text.data[text.size - 1]))
        text.size--;
    while (text.size > 0 && byte_is_space(*text.data))
        text = (struct span){text.data + 1, text.size - 1};
    return text;
}
