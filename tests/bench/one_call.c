/* Calls one kernel once, on zeros, for arm.py to trace. The usage is one of
 *     one_call ISA matmul FORMAT ROWS COLUMNS TOKENS
 *     one_call ISA stored FORMAT ROWS COLUMNS TOKENS
 *     one_call ISA attend HEAD_SIZE QUERIES */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/kernels.h"

enum { CAPACITY = 1 << 16 }; /* of each array; nothing larger is worth tracing */

static uint16_t weights[CAPACITY];
static struct activation_group groups[CAPACITY];
static float floats[CAPACITY];
static float out[CAPACITY];

/* The trace is cut where this is called. */
static __attribute__((noinline)) void trace_mark(void)
{
    __asm__ volatile("" ::: "memory");
}

static size_t number(const char *text)
{
    return strtoul(text, NULL, 10);
}

static const struct quant_format *quantized_format(const char *name)
{
    for (uint32_t type = 0; type < QUANT_TYPE_LIMIT; type++) {
        const struct quant_format *format = quant_format_of(type);
        if (format && !quant_is_float(format) && strcmp(format->name, name) == 0)
            return format;
    }
    return NULL;
}

static bool call_matmul(const struct kernels *kernels, char **words, bool stored)
{
    const struct matmul_args args = {.format = quantized_format(words[0]),
                                     .weights = (const uint8_t *)weights,
                                     .rows = number(words[1]),
                                     .columns = number(words[2]),
                                     .tokens = number(words[3]),
                                     .groups = groups,
                                     .out = out,
                                     .out_stride = number(words[1]),
                                     .group_stride = number(words[3]),
                                     .stored = stored};
    if (!args.format || args.tokens > TOKEN_BLOCK || args.rows * args.columns > CAPACITY ||
        args.rows * args.tokens > CAPACITY)
        return false;
    trace_mark();
    kernels->matmul(&args);
    trace_mark();
    return true;
}

static bool call_attend(const struct kernels *kernels, size_t head_size, size_t count)
{
    uint16_t visible[TOKEN_BLOCK];
    struct softmax_part parts[TOKEN_BLOCK];
    if (count > TOKEN_BLOCK || head_size * ATTENTION_CHUNK > CAPACITY)
        return false;
    for (size_t i = 0; i < count; i++)
        visible[i] = ATTENTION_CHUNK;
    const struct cached_chunk cached = {.elements = weights};
    const struct attention_chunk chunk = {.keys = cached,
                                          .values = cached,
                                          .head_size = head_size,
                                          .count = count,
                                          .queries = floats,
                                          .visible = visible,
                                          .out = out,
                                          .parts = parts};
    trace_mark();
    kernels->attend(&chunk);
    trace_mark();
    return true;
}

static bool call(const struct kernels *kernels, const char *kind, char **words, int count)
{
    if (strcmp(kind, "attend") == 0)
        return count == 2 && call_attend(kernels, number(words[0]), number(words[1]));
    return count == 4 && call_matmul(kernels, words, strcmp(kind, "stored") == 0);
}

int main(int count, char **arguments)
{
    const struct instruction_set *set = count > 3 ? instruction_set_find(arguments[1]) : NULL;
    if (set && call(set->kernels, arguments[2], arguments + 3, count - 3))
        return 0;
    fputs("one_call: an unknown instruction set or format, or too large a shape\n", stderr);
    return 2;
}
