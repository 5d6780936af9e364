#include "engine/gguf/tensor_data.h"

enum { NIBBLE_BYTES = QUANT_GROUP / 2 };

/* The number of contiguous weights, in a tensor without strides. */
static size_t slice_weights(const struct tensor *tensor)
{
    return tensor_weights(tensor) / (tensor->slices ? tensor->dims[2] : 1);
}

static const uint8_t *data_at(const struct tensor *tensor, size_t weight)
{
    size_t slice = slice_weights(tensor);
    return (tensor->slices ? tensor->slices[weight / slice] : tensor->data) +
           quant_size(tensor->format, weight % slice);
}

/* A checkpoint pairs neighbouring weights in a byte, and GGUF those half a block apart. */
static void join_mxfp4(uint8_t exponent, const uint8_t *pairs, uint8_t *block)
{
    block[0] = exponent;
    for (size_t i = 0; i < NIBBLE_BYTES / 2; i++) {
        uint8_t early = pairs[i], late = pairs[NIBBLE_BYTES / 2 + i];
        block[1 + 2 * i] = (uint8_t)((early & 15) | late << 4);
        block[2 + 2 * i] = (uint8_t)(early >> 4 | (late & 0xF0));
    }
}

/* Copies blocks of a strided tensor. They must lie within one row. */
static void gather(const struct tensor *tensor, size_t first, size_t count, uint8_t *bytes)
{
    const size_t *steps = tensor->strides->steps;
    const uint8_t *exponents = tensor->strides->exponents;
    size_t size = tensor->format->block_size, length = tensor->format->block_length;
    size_t row = first / tensor->dims[0];
    size_t at = first % tensor->dims[0] / length * steps[0] + row % tensor->dims[1] * steps[1] +
                row / tensor->dims[1] * steps[2];
    for (size_t done = 0; done < count; done += length, at += steps[0], bytes += size) {
        if (exponents)
            join_mxfp4(exponents[at], tensor->data + at * NIBBLE_BYTES, bytes);
        else
            memcpy(bytes, tensor->data + at * size, size);
    }
}

void tensor_read_blocks(const struct tensor *tensor, size_t first, size_t count, uint8_t *bytes)
{
    size_t run = tensor->strides ? tensor->dims[0] : slice_weights(tensor);
    for (size_t end = first + count, length; first < end; first += length) {
        length = size_min(end - first, run - first % run);
        if (tensor->strides)
            gather(tensor, first, length, bytes);
        else
            memcpy(bytes, data_at(tensor, first), quant_size(tensor->format, length));
        bytes += quant_size(tensor->format, length);
    }
}

void tensor_read(const struct tensor *tensor, size_t first, size_t count, float *values)
{
    uint8_t bytes[QUANT_BLOCK_MAX * sizeof(float)];
    for (size_t done = 0; done < count; done += QUANT_BLOCK_MAX) {
        size_t length = size_min(count - done, QUANT_BLOCK_MAX);
        tensor_read_blocks(tensor, first + done, length, bytes);
        quant_dequantize(tensor->format, bytes, values + done, length);
    }
}

/* Each row may touch all of its expert's pages, so only finished experts are released. */
static void release_strided(const struct model_file *file, const struct tensor *tensor,
                            size_t count)
{
    const uint8_t *exponents = tensor->strides->exponents;
    size_t blocks = count / (tensor->dims[0] * tensor->dims[1]) * tensor->strides->steps[2];
    model_file_release(file, tensor->data,
                       blocks * (exponents ? NIBBLE_BYTES : tensor->format->block_size));
    if (exponents)
        model_file_release(file, exponents, blocks);
}

void tensor_release(const struct model_file *file, const struct tensor *tensor, size_t count)
{
    if (tensor->strides) {
        release_strided(file, tensor, count);
        return;
    }
    size_t slice = slice_weights(tensor);
    for (size_t done = 0; done < count; done += slice)
        model_file_release(file, data_at(tensor, done),
                           quant_size(tensor->format, size_min(count - done, slice)));
}

float *tensor_to_floats(struct model_file *file, struct tensor *tensor, struct error *error)
{
    size_t count = tensor_weights(tensor);
    float *values = model_file_allocate(file, count, sizeof *values, error);
    if (!values)
        return NULL;
    tensor_read(tensor, 0, count, values);
    tensor->format = quant_format_of(QUANT_F32);
    tensor->data = (const uint8_t *)values;
    tensor->size = count * sizeof *values;
    tensor->slices = NULL;
    tensor->strides = NULL;
    return values;
}

bool tensor_add_one(struct model_file *file, struct tensor *norm, struct error *error)
{
    float *values = tensor_to_floats(file, norm, error);
    for (size_t i = 0; values && i < tensor_weights(norm); i++)
        values[i] += 1;
    return values != NULL;
}
