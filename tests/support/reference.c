#include "tests/support/reference.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct pass {
    const struct model_file *file;
    const struct shape *shape;
    size_t count;
    char prefix[32]; /* of the current layer's tensors */
    const struct layer_shape *layer;
};

static void *zeros(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory)
        abort();
    return memory;
}

/* Null if the model has no such tensor. */
static float *weights(const struct pass *pass, const char *name, const char *suffix)
{
    char full[96];
    snprintf(full, sizeof full, "%s%s.%s", pass->prefix, name, suffix);
    const struct tensor *tensor = model_file_find(pass->file, full);
    if (!tensor)
        return NULL;
    float *values = zeros(tensor_weights(tensor), sizeof *values);
    quant_dequantize(tensor->format, tensor->data, values, tensor_weights(tensor));
    return values;
}

static double *linear(const struct pass *pass, const char *name, const double *x, size_t columns,
                      size_t rows)
{
    float *w = weights(pass, name, "weight");
    float *bias = weights(pass, name, "bias");
    double *y = zeros(pass->count * rows, sizeof *y);
    for (size_t i = 0; w && i < pass->count * rows; i++) {
        y[i] = bias ? bias[i % rows] : 0;
        for (size_t c = 0; c < columns; c++)
            y[i] += w[i % rows * columns + c] * x[i / rows * columns + c];
    }
    free(w);
    free(bias);
    return y;
}

static double *norm(const struct pass *pass, const char *name, const double *x)
{
    size_t width = pass->shape->width;
    float *w = weights(pass, name, "weight");
    double *y = zeros(pass->count * width, sizeof *y);
    for (size_t first = 0; w && first < pass->count * width; first += width) {
        double mean = 0;
        for (size_t i = 0; i < width; i++)
            mean += x[first + i] * x[first + i] / (double)width;
        for (size_t i = 0; i < width; i++)
            y[first + i] = x[first + i] / sqrt(mean + pass->shape->norm_epsilon) * w[i];
    }
    free(w);
    return y;
}

static void rotate(const struct pass *pass, double *x, size_t heads)
{
    const struct shape *s = pass->shape;
    float *divisors = weights(&(struct pass){.file = pass->file}, "rope_freqs", "weight");
    for (size_t head = 0; head < pass->count * heads; head++) {
        size_t position = head / heads;
        for (size_t i = 0; i < s->ropes[ROPE_GLOBAL].size; i += 2) {
            double angle =
                (double)position / s->ropes[ROPE_GLOBAL].stretch /
                (divisors ? divisors[i / 2] : 1) /
                pow(s->ropes[ROPE_GLOBAL].base, (double)i / (double)s->ropes[ROPE_GLOBAL].size);
            double *pair = &x[head * pass->layer->head_size + i];
            double first = pair[0];
            pair[0] = first * cos(angle) - pair[1] * sin(angle);
            pair[1] = first * sin(angle) + pair[1] * cos(angle);
        }
    }
    free(divisors);
}

static double *attend(const struct pass *pass, const double *q, const double *k, const double *v)
{
    const struct layer_shape *s = pass->layer;
    size_t size = s->head_size;
    double *y = zeros(pass->count * s->heads * size, sizeof *y);
    for (size_t head = 0; head < pass->count * s->heads; head++) {
        double total = 0;
        size_t end = head / s->heads + 1;
        for (size_t seen = end > s->window ? end - s->window : 0; seen < end; seen++) {
            size_t kv = (seen * s->kv_heads + head % s->heads / (s->heads / s->kv_heads)) * size;
            double score = 0;
            for (size_t i = 0; i < size; i++)
                score += q[head * size + i] * k[kv + i];
            double weight = exp(score / sqrt((double)size));
            total += weight;
            for (size_t i = 0; i < size; i++)
                y[head * size + i] += weight * v[kv + i];
        }
        for (size_t i = 0; i < size; i++)
            y[head * size + i] /= total;
    }
    return y;
}

static void run_layer(const struct pass *pass, double *x)
{
    const struct layer_shape *s = pass->layer;
    size_t width = pass->shape->width;
    double *normed = norm(pass, "attn_norm", x);
    double *q = linear(pass, "attn_q", normed, width, s->heads * s->head_size);
    double *k = linear(pass, "attn_k", normed, width, s->kv_heads * s->head_size);
    double *v = linear(pass, "attn_v", normed, width, s->kv_heads * s->head_size);
    rotate(pass, q, s->heads);
    rotate(pass, k, s->kv_heads);
    double *attended = attend(pass, q, k, v);
    double *out = linear(pass, "attn_output", attended, s->heads * s->head_size, width);
    for (size_t i = 0; i < pass->count * width; i++)
        x[i] += out[i];

    double *renormed = norm(pass, "ffn_norm", x);
    double *gate = linear(pass, "ffn_gate", renormed, width, s->ffn_width);
    double *up = linear(pass, "ffn_up", renormed, width, s->ffn_width);
    for (size_t i = 0; i < pass->count * s->ffn_width; i++)
        up[i] *= gate[i] / (1 + exp(-gate[i]));
    double *down = linear(pass, "ffn_down", up, s->ffn_width, width);
    for (size_t i = 0; i < pass->count * width; i++)
        x[i] += down[i];

    double *used[] = {normed, q, k, v, attended, out, renormed, gate, up, down};
    for (size_t i = 0; i < COUNT_OF(used); i++)
        free(used[i]);
}

double *reference_logits(const struct model_file *file, const struct shape *shape,
                         const int32_t *tokens, size_t count)
{
    struct pass pass = {file, shape, count, .prefix = ""};
    float *embedding = weights(&pass, "token_embd", "weight");
    double *x = zeros(count * shape->width, sizeof *x);
    for (size_t i = 0; embedding && i < count * shape->width; i++)
        x[i] = embedding[tokens[i / shape->width] * shape->width + i % shape->width];
    for (size_t layer = 0; layer < shape->layers; layer++) {
        snprintf(pass.prefix, sizeof pass.prefix, "blk.%zu.", layer);
        pass.layer = &shape->layer[layer];
        run_layer(&pass, x);
    }
    pass = (struct pass){file, shape, 1, .prefix = ""};
    double *last = norm(&pass, "output_norm", x + (count - 1) * shape->width);
    double *logits = linear(&pass, model_file_find(file, "output.weight") ? "output" : "token_embd",
                            last, shape->width, shape->vocabulary);
    free(embedding);
    free(x);
    free(last);
    return logits;
}
