/* The tiny model as transformers would save it. */
#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "kernels/quant/half.h"
#include "tests/support/tiny_weights.h"

static bool write_file(const char *folder, const char *name, struct span bytes, struct error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "wb");
    bool written = file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size;
    return (file && fclose(file) == 0 && written) || FAIL(error, "%s: %s", path, strerror(errno));
}

/* Takes the document. */
static bool write_json(const char *folder, const char *name, json_t *document, struct error *error)
{
    char *text = json_dumps(document, JSON_INDENT(2));
    bool ok = text ? write_file(folder, name, span_of(text), error) : FAIL_MEMORY(error);
    free(text);
    json_decref(document);
    return ok;
}

static json_t *config(const struct tiny_weights *weights, const struct tiny_model_options *options)
{
    // clang-format off
    return json_pack("{ss si si si si si si si sf sf sb si si}",
        "model_type", options->architecture,
        "vocab_size", (int)weights->token_count,
        "hidden_size", TINY_WIDTH,
        "intermediate_size", TINY_FFN_WIDTH,
        "num_hidden_layers", TINY_LAYERS,
        "num_attention_heads", TINY_HEADS,
        "num_key_value_heads", TINY_KV_HEADS,
        "max_position_embeddings", (int)options->context,
        "rms_norm_eps", (double)TINY_EPSILON,
        "rope_theta", (double)TINY_ROPE_BASE,
        "tie_word_embeddings", options->tied,
        "bos_token_id", TINY_END_OF_TEXT,
        "eos_token_id", TINY_TURN_END);
    // clang-format on
}

static json_t *tokenizer(const struct tiny_weights *weights)
{
    json_t *vocabulary = json_object(), *added = json_array();
    for (int id = 0; id < (int)weights->token_count; id++) {
        const char *spelling = buffer_text(&weights->spellings[id]);
        json_object_set_new(vocabulary, spelling, json_integer(id));
        if (tiny_is_control((size_t)id))
            json_array_append_new(added,
                                  json_pack("{si ss sb sb sb sb sb}", "id", id, "content", spelling,
                                            "special", true, "normalized", false, "single_word",
                                            false, "lstrip", false, "rstrip", false));
    }
    json_t *byte_level = json_pack("{ss sb sb sb}", "type", "ByteLevel", "add_prefix_space", false,
                                   "trim_offsets", true, "use_regex", true);
    return json_pack("{so sO so s{ss so s[]}}", "added_tokens", added, "pre_tokenizer", byte_level,
                     "decoder", byte_level, "model", "type", "BPE", "vocab", vocabulary, "merges");
}

static json_t *tokenizer_config(const struct tiny_model_options *options)
{
    return json_pack("{ss ss ss*}", "bos_token", "<|endoftext|>", "eos_token", "<|im_end|>",
                     "chat_template", options->no_template ? NULL : TINY_TEMPLATE);
}

static void append_row(struct buffer *data, const struct tiny_tensor *tensor, size_t row)
{
    for (size_t i = 0; i < tensor->columns; i++) {
        uint16_t bfloat = float_to_bits(tensor->values[row * tensor->columns + i]) >> 16;
        buffer_append(data, &bfloat, sizeof bfloat);
    }
}

/* Of a rotated head, transformers keeps the first row of every pair, then the second. */
static void append_tensor(struct buffer *data, const struct tiny_tensor *tensor)
{
    size_t group = tensor->is_rotated ? TINY_HEAD_SIZE : 1;
    for (size_t start = 0; start < tensor->rows; start += group)
        for (size_t member = 0; member < 2; member++)
            for (size_t row = member; row < group; row += 2)
                append_row(data, tensor, start + row);
}

static bool write_safetensors(const char *folder, const struct tiny_weights *weights,
                              struct error *error)
{
    struct buffer data = {0}, file = {0};
    json_t *header = json_pack("{s{ss}}", "__metadata__", "format", "pt");
    for (size_t i = 0; i < weights->tensor_count; i++) {
        const struct tiny_tensor *tensor = &weights->tensors[i];
        int start = (int)data.size, rows = (int)tensor->rows, columns = (int)tensor->columns;
        append_tensor(&data, tensor);
        json_t *shape = rows > 1 ? json_pack("[ii]", rows, columns) : json_pack("[i]", columns);
        json_object_set_new(header, tensor->checkpoint_name,
                            json_pack("{ss so s[ii]}", "dtype", "BF16", "shape", shape,
                                      "data_offsets", start, (int)data.size));
    }
    char *text = json_dumps(header, JSON_COMPACT);
    uint64_t size = text ? strlen(text) : 0;
    buffer_append(&file, &size, sizeof size);
    buffer_append(&file, text, size);
    buffer_append(&file, data.data, data.size);
    bool ok = text && !data.failed && !file.failed
                  ? write_file(folder, "model.safetensors", buffer_span(&file), error)
                  : FAIL_MEMORY(error);
    free(text);
    json_decref(header);
    buffer_free(&data);
    buffer_free(&file);
    return ok;
}

bool tiny_checkpoint_write(const char *folder, const struct tiny_weights *weights,
                           const struct tiny_model_options *options, struct error *error)
{
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return FAIL(error, "%s: %s", folder, strerror(errno));
    return write_json(folder, "config.json", config(weights, options), error) &&
           write_json(folder, "tokenizer.json", tokenizer(weights), error) &&
           write_json(folder, "tokenizer_config.json", tokenizer_config(options), error) &&
           write_safetensors(folder, weights, error);
}
