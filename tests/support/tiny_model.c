#include "tests/support/tiny_model.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "engine/gguf/gguf.h"
#include "engine/tokenizer/vocabulary.h"
#include "tests/support/tiny_weights.h"

static const struct quant_format *writable_format(const char *name)
{
    for (uint32_t type = 0; type < QUANT_TYPE_LIMIT; type++) {
        const struct quant_format *format = quant_format_of(type);
        if (format && format->quantize && strcasecmp(format->name, name) == 0)
            return format;
    }
    return NULL;
}

static void describe_shape(struct metadata *metadata, const struct tiny_model_options *options)
{
    const struct {
        const char *name;
        size_t value;
    } counts[] = {
        {"block_count", TINY_LAYERS},         {"context_length", options->context},
        {"embedding_length", TINY_WIDTH},     {"feed_forward_length", TINY_FFN_WIDTH},
        {"attention.head_count", TINY_HEADS}, {"attention.head_count_kv", TINY_KV_HEADS},
    };
    char key[256];
    metadata_set_text(metadata, "general.architecture", span_of(options->architecture));
    metadata_set_text(metadata, "general.name", span_of("tiny"));
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        snprintf(key, sizeof key, "%s.%s", options->architecture, counts[i].name);
        metadata_set_u32(metadata, key, (uint32_t)counts[i].value);
    }
    snprintf(key, sizeof key, "%s.attention.layer_norm_rms_epsilon", options->architecture);
    metadata_set_float(metadata, key, TINY_EPSILON);
    snprintf(key, sizeof key, "%s.rope.freq_base", options->architecture);
    metadata_set_float(metadata, key, TINY_ROPE_BASE);
    if (options->window > 0) {
        metadata_set_u32(metadata, "llama.attention.sliding_window", (uint32_t)options->window);
        metadata_set_u32(metadata, "llama.attention.sliding_window_pattern", TINY_LAYERS);
    }
}

static void describe_tokenizer(struct metadata *metadata, const struct tiny_weights *weights)
{
    struct span spellings[COUNT_OF(weights->spellings)];
    int32_t kinds[COUNT_OF(weights->spellings)];
    for (size_t i = 0; i < weights->token_count; i++) {
        spellings[i] = buffer_span(&weights->spellings[i]);
        kinds[i] = tiny_is_control(i) || weights->said_as_control[i] ? TOKEN_CONTROL : TOKEN_NORMAL;
    }
    metadata_set_text(metadata, "tokenizer.ggml.model", span_of("gpt2"));
    metadata_set_text(metadata, "tokenizer.ggml.pre", span_of("gpt-2"));
    metadata_set_texts(metadata, "tokenizer.ggml.tokens", spellings, weights->token_count);
    metadata_set_i32s(metadata, "tokenizer.ggml.token_type", kinds, weights->token_count);
    metadata_set_texts(metadata, "tokenizer.ggml.merges", NULL, 0);
    metadata_set_u32(metadata, "tokenizer.ggml.bos_token_id", TINY_END_OF_TEXT);
    metadata_set_u32(metadata, "tokenizer.ggml.eos_token_id", TINY_TURN_END);
    metadata_set_bool(metadata, "tokenizer.ggml.add_bos_token", false);
}

static struct tensor describe_tensor(const struct tiny_tensor *tiny,
                                     const struct quant_format *matrix_format)
{
    const struct quant_format *format = tiny->rows > 1 ? matrix_format : quant_format_of(QUANT_F32);
    return (struct tensor){
        .name = tiny->gguf_name,
        .format = format,
        .rank = tiny->rows > 1 ? 2 : 1,
        .dims = {tiny->columns, tiny->rows, 1, 1},
        .size = quant_size(format, tiny->rows * tiny->columns),
    };
}

static bool put_tensor(const struct gguf_writer *writer, size_t index, const struct tensor *tensor,
                       const float *values, struct error *error)
{
    uint8_t *bytes = malloc(tensor->size);
    if (!bytes)
        return FAIL_MEMORY(error);
    tensor->format->quantize(values, bytes, tensor_weights(tensor));
    bool ok = gguf_writer_put(writer, index, 0, bytes, tensor->size, error);
    free(bytes);
    return ok;
}

static bool write_gguf(const char *path, const struct tiny_weights *weights,
                       const struct tiny_model_options *options, struct error *error)
{
    const struct quant_format *format = writable_format(options->type);
    if (!format)
        return FAIL(error, "cannot write the format %s", options->type);
    struct metadata metadata = {0};
    describe_shape(&metadata, options);
    describe_tokenizer(&metadata, weights);
    if (!options->no_template)
        metadata_set_text(&metadata, "tokenizer.chat_template", span_of(TINY_TEMPLATE));
    struct tensor tensors[TINY_TENSORS_MAX];
    size_t count = weights->tensor_count;
    for (size_t i = 0; i < count; i++)
        tensors[i] = describe_tensor(&weights->tensors[i], format);

    struct gguf_writer *writer = gguf_writer_open(path, &metadata, tensors, count, error);
    bool ok = writer != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = put_tensor(writer, i, &tensors[i], weights->tensors[i].values, error);
    ok = ok && gguf_writer_commit(writer, error);
    gguf_writer_close(writer);
    metadata_free(&metadata);
    return ok;
}

bool tiny_model_write(const char *path, const struct tiny_model_options *options,
                      struct error *error)
{
    struct tiny_model_options full = *options;
    full.type = full.type ? full.type : "Q8_0";
    full.context = full.context ? full.context : TINY_DEFAULT_CONTEXT;
    full.architecture = full.architecture ? full.architecture : "llama";
    struct tiny_weights weights = {0};
    bool ok = tiny_weights_make(&weights, &full, error) &&
              (full.checkpoint ? tiny_checkpoint_write : write_gguf)(path, &weights, &full, error);
    tiny_weights_free(&weights);
    return ok;
}
