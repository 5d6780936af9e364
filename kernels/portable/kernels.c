/* The portable kernels, which define every result. */
#include "kernels/arithmetic.h"

static void quantize_group(const float *x, struct activation_group *group)
{
    uint32_t largest = 0; /* as bits, which order as magnitudes do and put NaN last */
    for (size_t i = 0; i < QUANT_GROUP; i++) {
        uint32_t magnitude = float_to_bits(x[i]) & MAGNITUDE_BITS;
        largest = magnitude > largest ? magnitude : largest;
    }
    float factor = activation_set_scale(group, float_from_bits(largest));
    int32_t sums[2] = {0};
    for (size_t i = 0; i < QUANT_GROUP; i++) {
        group->values[i] = (int8_t)(uint8_t)float_to_bits(fmaf(x[i], factor, ROUNDER));
        sums[i / 16] += group->values[i];
    }
    activation_set_sums(group, sums[0], sums[1]);
}

static void quantize(const float *x, size_t count, struct activation_group *groups, size_t stride)
{
    for (size_t g = 0; g < count / QUANT_GROUP; g++)
        quantize_group(x + g * QUANT_GROUP, &groups[g * stride]);
}

static int32_t dot_16(const int8_t *a, const int8_t *b)
{
    int32_t sum = 0;
    for (size_t i = 0; i < 16; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Adds the span of weights that begins at `first` to one output's running sum. */
static float add_span(float sum, const struct quant_format *format, const struct quant_block *block,
                      size_t first, const struct activation_group *group)
{
    size_t span = first / format->scale_span;
    size_t within = first % QUANT_GROUP;
    bool whole = format->scale_span == QUANT_GROUP;
    int32_t dot = dot_16(block->values + first, group->values + within);
    if (whole)
        dot += dot_16(block->values + first + 16, group->values + 16);
    sum = fmaf((float)dot * (block->d * (float)block->scales[span]), group->scale, sum);
    if (!format->has_offsets)
        return sum;
    float total = whole ? group->total : activation_half_total(group, within / 16);
    return fmaf(block->m * (float)block->offsets[span], total, sum);
}

static void matmul_quantized_row(const struct matmul_args *args, const uint8_t *row, float *out)
{
    const struct quant_format *format = args->format;
    float sums[TOKEN_BLOCK];
    memset(sums, 0, args->tokens * sizeof *sums);
    for (size_t column = 0; column < args->columns; column += format->block_length) {
        struct quant_block block;
        format->unpack(row, &block);
        row += format->block_size;
        for (size_t first = 0; first < format->block_length; first += format->scale_span) {
            const struct activation_group *groups =
                args->groups + (column + first) / QUANT_GROUP * args->group_stride;
            for (size_t token = 0; token < args->tokens; token++)
                sums[token] = add_span(sums[token], format, &block, first, &groups[token]);
        }
    }
    for (size_t token = 0; token < args->tokens; token++)
        out[token * args->out_stride] = sums[token];
}

static void widen(enum quant_type type, const uint8_t *bytes, size_t count, float *out)
{
    quant_dequantize(quant_format_of(type), bytes, out, count);
}

static void matmul_float_row(const struct matmul_args *args, const uint8_t *row, float *out)
{
    for (size_t token = 0; token < args->tokens; token++) {
        const float *x = args->floats + token * args->columns;
        float lanes[SUM_LANES] = {0};
        for (size_t column = 0; column < args->columns; column += SUM_LANES) {
            float weights[SUM_LANES];
            quant_dequantize(args->format, row + column * args->format->block_size, weights,
                             SUM_LANES);
            for (size_t i = 0; i < SUM_LANES; i++)
                lanes[i] = fmaf(weights[i], x[column + i], lanes[i]);
        }
        out[token * args->out_stride] = sum_of_lanes(lanes);
    }
}

static void matmul(const struct matmul_args *args)
{
    size_t row_size = quant_size(args->format, args->columns);
    for (size_t row = 0; row < args->rows; row++) {
        if (quant_is_float(args->format))
            matmul_float_row(args, args->weights + row * row_size, args->out + row);
        else
            matmul_quantized_row(args, args->weights + row * row_size, args->out + row);
    }
}

static uint16_t finite_half(float x)
{
    uint32_t magnitude = float_to_bits(x) & MAGNITUDE_BITS;
    uint32_t sign = float_to_bits(x) ^ magnitude;
    return half_from_float(
        float_from_bits(sign | (magnitude < HALF_MAX_BITS ? magnitude : HALF_MAX_BITS)));
}

static float cached_element(const struct cached_chunk *cached, size_t index, size_t scale)
{
    if (!cached->scales)
        return half_to_float(((const uint16_t *)cached->elements)[index]);
    float byte = ((const int8_t *)cached->elements)[index];
    return half_to_float(finite_half(byte * half_to_float(cached->scales[scale])));
}

static float score(const struct attention_chunk *chunk, const float *query, size_t position)
{
    size_t lane = position % KEY_BLOCK, block = (position - lane) * chunk->head_size;
    float sum = 0;
    for (size_t i = 0; i < chunk->head_size; i++) {
        size_t scale = block / QUANT_GROUP + i / QUANT_GROUP * KEY_BLOCK + lane;
        sum =
            fmaf(query[i], cached_element(&chunk->keys, block + i * KEY_BLOCK + lane, scale), sum);
    }
    return sum;
}

static struct softmax_part attend_one(const struct attention_chunk *chunk, const float *query,
                                      size_t expired, size_t visible, float *out)
{
    float scores[ATTENTION_CHUNK];
    float largest = -INFINITY;
    for (size_t position = expired; position < visible; position++) {
        scores[position] = score(chunk, query, position);
        largest = scores[position] > largest ? scores[position] : largest;
    }

    float lanes[SUM_LANES] = {0};
    memset(out, 0, chunk->head_size * sizeof *out);
    for (size_t position = expired; position < visible; position++) {
        float weight = exp2_negative(scores[position] - largest);
        lanes[position % SUM_LANES] += weight;
        for (size_t i = 0, at = position * chunk->head_size; i < chunk->head_size; i++, at++)
            out[i] = fmaf(weight, cached_element(&chunk->values, at, at / QUANT_GROUP), out[i]);
    }
    return (struct softmax_part){largest, sum_of_lanes(lanes)};
}

static void attend(const struct attention_chunk *chunk)
{
    for (size_t q = 0; q < chunk->count; q++) {
        size_t at = q * chunk->head_size;
        chunk->parts[q] = attend_one(chunk, chunk->queries + at, attention_expired(chunk, q),
                                     chunk->visible[q], chunk->out + at);
    }
}

static void delta_update(const struct delta_strip *strip, const struct delta_token *token)
{
    for (size_t i = 0; i < strip->size * SUM_LANES; i++)
        strip->to[i] = fmaf(token->key[i / SUM_LANES], token->delta[strip->column + i % SUM_LANES],
                            strip->from[i] * token->decay);
}

static void delta_read(const struct delta_strip *strip, const struct delta_token *token)
{
    for (size_t lane = 0, column = strip->column; lane < SUM_LANES; lane++, column++) {
        float keys[2] = {0}, queries[2] = {0}; /* the sums of even rows and of odd ones */
        for (size_t i = 0; i < strip->size; i++) {
            float element = strip->from[i * SUM_LANES + lane];
            keys[i % 2] = fmaf(element, token->key[i], keys[i % 2]);
            queries[i % 2] = fmaf(element, token->query[i], queries[i % 2]);
        }
        float by_key = keys[0] + keys[1], by_query = queries[0] + queries[1];
        float delta = fmaf(by_key, -token->decay, token->value[column]) * token->beta;
        token->delta[column] = delta;
        token->out[column] = fmaf(delta, token->key_dot_query, by_query * token->decay);
    }
}

static void delta_rule(const struct delta_strip *strip, const struct delta_token *tokens,
                       size_t count)
{
    struct delta_strip current = *strip;
    delta_read(&current, &tokens[0]);
    for (size_t i = 1; i < count; i++) {
        delta_update(&current, &tokens[i - 1]);
        current.from = current.to;
        delta_read(&current, &tokens[i]);
    }
}

static void convolve(const float *const *inputs, const float *weights, size_t stride, size_t taps,
                     size_t count, float *out)
{
    for (size_t i = 0; i < count; i++) {
        float sum = 0;
        for (size_t tap = 0; tap < taps; tap++)
            sum = fmaf(inputs[tap][i], weights[tap * stride + i], sum);
        out[i] = sum;
    }
}

static float dot_floats(const float *x, const float *y, size_t count)
{
    float lanes[SUM_LANES] = {0};
    for (size_t i = 0; i < count; i++)
        lanes[i % SUM_LANES] = fmaf(x[i], y[i], lanes[i % SUM_LANES]);
    return sum_of_lanes(lanes);
}

static void rms_norm(const float *x, const float *weights, size_t count, float epsilon, float *out)
{
    float factor = rms_factor(dot_floats(x, x, count), count, epsilon);
    for (size_t i = 0; i < count; i++)
        out[i] = x[i] * factor * weights[i];
}

static void swiglu(float *gate, const float *up, size_t count)
{
    for (size_t i = 0; i < count; i++)
        gate[i] = gate[i] * sigmoid(gate[i]) * up[i];
}

static void geglu(float *gate, const float *up, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float x = gate[i];
        gate[i] = x * sigmoid(x * fmaf(x * x, GELU_CUBIC, GELU_LINEAR)) * up[i];
    }
}

static void clamped_swiglu(float *gate, const float *up, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float x = gate[i] > SWIGLU_LIMIT ? SWIGLU_LIMIT : gate[i];
        float y = up[i] > SWIGLU_LIMIT ? SWIGLU_LIMIT : up[i];
        y = y < -SWIGLU_LIMIT ? -SWIGLU_LIMIT : y;
        gate[i] = x * sigmoid(x * SWIGLU_SLOPE) * (y + 1.0F);
    }
}

static void sigmoid_gate(float *x, const float *gate, size_t count)
{
    for (size_t i = 0; i < count; i++)
        x[i] *= sigmoid(gate[i]);
}

static void product(const float *x, const float *y, size_t count, float *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = x[i] * y[i];
}

static void soft_cap(float *x, float cap, size_t count)
{
    for (size_t i = 0; i < count; i++)
        x[i] = fmaf(sigmoid(x[i] * (2 / cap)), 2 * cap, -cap);
}

static void blend(const float *x, float a, const float *y, float b, size_t count, float *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = fmaf(x[i], a, y[i] * b);
}

static struct softmax_part softmax_sum(const float *logits, size_t count)
{
    float largest = -INFINITY;
    for (size_t i = 0; i < count; i++)
        largest = logits[i] > largest ? logits[i] : largest;
    float lanes[SUM_LANES] = {0};
    for (size_t i = 0; i < count; i++)
        lanes[i % SUM_LANES] += exp2_negative((logits[i] - largest) * LOG2_E);
    return (struct softmax_part){largest, sum_of_lanes(lanes)};
}

static void narrow(const float *x, size_t count, uint16_t *out)
{
    for (size_t i = 0; i < count; i++)
        out[i] = finite_half(x[i]);
}

const struct kernels kernels_portable = {
    .tile_rows = 1,
    .quantize = quantize,
    .matmul = matmul,
    .attend = attend,
    .delta_rule = delta_rule,
    .delta_update = delta_update,
    .convolve = convolve,
    .rms_norm = rms_norm,
    .swiglu = swiglu,
    .geglu = geglu,
    .clamped_swiglu = clamped_swiglu,
    .sigmoid_gate = sigmoid_gate,
    .product = product,
    .dot = dot_floats,
    .soft_cap = soft_cap,
    .blend = blend,
    .softmax_sum = softmax_sum,
    .widen = widen,
    .narrow = narrow,
};
