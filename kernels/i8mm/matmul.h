/* Matmul for many tokens by smmla. Each format only fills a panel; the loops that multiply it are
 * compiled once for each kind of scaling. */
#pragma once

#include "kernels/i8mm/panel.h"
#include "kernels/vector/matmul.h"

enum { TILE_PAIRS = 4 }; /* pairs of rows in a register tile */

/* A panel's place in its matmul. */
struct panel_job {
    const struct matmul_args *args;
    const struct weight_panel *panel;
    size_t row;
    size_t begin, end; /* of its groups */
};

/* An integer sum starts from ROUNDER_BITS. Copying that from a register would take a vector pipe,
 * and those are the limit, so it is loaded each time. */
INLINE int32x4_t load_rounder(void)
{
    static const volatile int32x4_t rounder = {ROUNDER_BITS, ROUNDER_BITS, ROUNDER_BITS,
                                               ROUNDER_BITS};
    return rounder;
}

/* Adds one group to the 2 x 2 sums of a pair of tokens and a pair of rows. */
INLINE fvec add_group(size_t spans, bool has_offsets, const struct group_pair *tokens,
                      const struct group_pair *rows, fvec sum)
{
    UNROLL
    for (size_t span = 0; span < spans; span++) {
        int32x4_t dot = load_rounder();
        UNROLL
        for (size_t i = span * PAIR_VECTORS / spans; i < (span + 1) * PAIR_VECTORS / spans; i++)
            dot = vmmlaq_s32(dot, tokens->values[i], rows->values[i]);
        sum = fmadd(((fvec)dot - ROUNDER) * rows->spans[span].scale, tokens->spans[0].scale, sum);
        if (has_offsets)
            sum = fmadd(rows->spans[span].offset, tokens->spans[span].offset, sum);
    }
    return sum;
}

/* Runs a register tile along the panel. `out` has the unit's outputs for each token of the strip,
 * which hold the sums of the earlier panels. */
INLINE void multiply_tile(size_t spans, bool has_offsets, const struct panel_job *job,
                          const struct token_strip *strip, size_t pairs, float *const *out,
                          size_t row)
{
    fvec sums[STRIP_PAIRS][TILE_PAIRS] = {0};
    if (job->begin > 0) {
        UNROLL
        for (size_t t = 0; t < pairs; t++) {
            UNROLL
            for (size_t r = 0; r < TILE_PAIRS; r += 2) {
                fvec first = load_floats(out[2 * t] + row + 2 * r);
                fvec second = load_floats(out[2 * t + 1] + row + 2 * r);
                sums[t][r] = low_halves(first, second);
                sums[t][r + 1] = high_halves(first, second);
            }
        }
    }
    for (size_t group = 0; group < job->end - job->begin; group++) {
        const struct group_pair *rows = &job->panel->pairs[group][row / 2];
        UNROLL
        for (size_t r = 0; r < TILE_PAIRS; r++) {
            SCHEDULING_BARRIER(); /* there are registers for only one pair of rows */
            UNROLL
            for (size_t t = 0; t < pairs; t++)
                sums[t][r] =
                    add_group(spans, has_offsets, &strip->pairs[group][t], &rows[r], sums[t][r]);
        }
    }
    UNROLL
    for (size_t t = 0; t < pairs; t++) {
        UNROLL
        for (size_t r = 0; r < TILE_PAIRS; r += 2) {
            store_floats(out[2 * t] + row + 2 * r, low_halves(sums[t][r], sums[t][r + 1]));
            store_floats(out[2 * t + 1] + row + 2 * r, high_halves(sums[t][r], sums[t][r + 1]));
        }
    }
}

/* Multiplies the panel by `pairs` pairs of tokens. An odd last token is paired with itself. */
INLINE void multiply_strip(size_t spans, bool has_offsets, const struct panel_job *job,
                           size_t first, size_t pairs)
{
    const struct matmul_args *args = job->args;
    struct token_strip strip;
    size_t tokens[2 * STRIP_PAIRS];
    float *out[2 * STRIP_PAIRS];
    UNROLL
    for (size_t i = 0; i < 2 * pairs; i++) {
        tokens[i] = min_size(first + i, args->tokens - 1);
        out[i] = args->out + tokens[i] * args->out_stride + job->row;
    }
    for (size_t group = job->begin; group < job->end; group++) {
        const struct activation_group *groups = args->groups + group * args->group_stride;
        UNROLL
        for (size_t t = 0; t < pairs; t++)
            pair_tokens(spans, has_offsets, &groups[tokens[2 * t]], &groups[tokens[2 * t + 1]],
                        &strip.pairs[group - job->begin][t]);
    }
    for (size_t row = 0; row < ROW_UNIT; row += (size_t)2 * TILE_PAIRS)
        multiply_tile(spans, has_offsets, job, &strip, pairs, out, row);
}

INLINE void multiply_strips(size_t spans, bool has_offsets, struct panel_job job)
{
    size_t token = 0;
    for (; token + 2 < job.args->tokens; token += (size_t)2 * STRIP_PAIRS)
        multiply_strip(spans, has_offsets, &job, token, STRIP_PAIRS);
    if (token < job.args->tokens)
        multiply_strip(spans, has_offsets, &job, token, 1);
}

static void multiply_panel(size_t spans, bool has_offsets, struct panel_job job)
{
    if (spans == 1 && !has_offsets)
        multiply_strips(1, false, job);
    else if (spans == 1)
        multiply_strips(1, true, job);
    else if (!has_offsets)
        multiply_strips(2, false, job);
    else
        multiply_strips(2, true, job);
}

/* Columns are the outer loop, so that their activations stay in the L2 cache for every unit. */
INLINE void matmul_by_panels(struct vector_format format, const struct matmul_args *args)
{
    struct weight_panel panel;
    size_t groups = args->columns / QUANT_GROUP;
    for (size_t begin = 0; begin < groups; begin += PANEL_GROUPS) {
        size_t end = min_size(begin + PANEL_GROUPS, groups);
        for (size_t row = 0; row < args->rows; row += ROW_UNIT) {
            pack_panel(format, args, row, begin, end, &panel);
            multiply_panel(format.spans, format.has_offsets,
                           (struct panel_job){args, &panel, row, begin, end});
        }
    }
}

#define DEFINE_PANELS(type, name, ...)                            \
    static void panels_##name(const struct matmul_args *args)     \
    {                                                             \
        matmul_by_panels(VECTOR_FORMAT(name, __VA_ARGS__), args); \
    }
QUANT_FORMATS(DEFINE_PANELS)

/* A few tokens are memory-bound, and NEON's loops stream the weights without a packing step. */
static void matmul_i8mm(const struct matmul_args *args)
{
#define PANELS(type, name, ...) [QUANT_##type] = panels_##name,
    static void (*const matmuls[QUANT_TYPE_LIMIT])(const struct matmul_args *) = {
        QUANT_FORMATS(PANELS)};
    if (quant_is_float(args->format) || args->tokens <= STREAM_TOKENS)
        kernels_neon.matmul(args);
    else if (args->stored)
        matmul_by_panels(stored_q8_0(), args);
    else
        matmuls[args->format->type](args);
}
