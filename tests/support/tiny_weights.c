/* A model that says a text is a chain. Its layers add nothing to the residual stream, so the last
 * token's embedding reaches the output matrix as it is. That embedding is a code for a place in the
 * text, and the row of the token that belongs there holds the same code. */
#include "tests/support/tiny_weights.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "engine/tokenizer/byte_alphabet.h"

static const struct layer_tensor {
    const char *gguf_name, *checkpoint_name;
    size_t rows, columns;
    bool is_rotated, adds_to_residual;
} layer_tensors[] = {
    {"attn_norm", "input_layernorm", 1, TINY_WIDTH, false, false},
    {"attn_q", "self_attn.q_proj", TINY_WIDTH, TINY_WIDTH, true, false},
    {"attn_k", "self_attn.k_proj", TINY_KV_WIDTH, TINY_WIDTH, true, false},
    {"attn_v", "self_attn.v_proj", TINY_KV_WIDTH, TINY_WIDTH, false, false},
    {"attn_output", "self_attn.o_proj", TINY_WIDTH, TINY_WIDTH, false, true},
    {"ffn_norm", "post_attention_layernorm", 1, TINY_WIDTH, false, false},
    {"ffn_gate", "mlp.gate_proj", TINY_FFN_WIDTH, TINY_WIDTH, false, false},
    {"ffn_up", "mlp.up_proj", TINY_FFN_WIDTH, TINY_WIDTH, false, false},
    {"ffn_down", "mlp.down_proj", TINY_WIDTH, TINY_FFN_WIDTH, false, true},
};

/* The tensors outside the layers come first, in this order; the output matrix is last of all. */
enum { EMBEDDING, FINAL_NORM };

static void add_token(struct tiny_weights *weights, struct span bytes)
{
    byte_alphabet_spell(&weights->spellings[weights->token_count++], bytes);
}

static bool last_token_is_new(const struct tiny_weights *weights)
{
    const struct buffer *last = &weights->spellings[weights->token_count - 1];
    for (const struct buffer *other = weights->spellings; other < last; other++)
        if (span_equals(buffer_span(other), buffer_text(last)))
            return false;
    return true;
}

/* A chain cannot pass through a token twice, so each piece is the shortest that is not yet a token.
 * A last piece that falls short of that joins the one before. */
static bool add_pieces(struct tiny_weights *weights, struct span text, struct error *error)
{
    for (size_t i = 0; i < text.size; i++) {
        struct span byte = {text.data + i, 1};
        if (i > 0 && !last_token_is_new(weights))
            byte_alphabet_spell(&weights->spellings[weights->token_count - 1], byte);
        else if (weights->token_count < COUNT_OF(weights->spellings))
            add_token(weights, byte);
        else
            return FAIL(error, "the text takes more than %d tokens", TINY_PIECES_MAX);
    }
    while (!last_token_is_new(weights)) {
        struct buffer *last = &weights->spellings[--weights->token_count];
        if (weights->token_count > TINY_BASE_TOKENS)
            buffer_append_text(last - 1, buffer_text(last));
        buffer_free(last);
    }
    return true;
}

static bool add_said_tokens(struct tiny_weights *weights, const struct tiny_model_options *options,
                            struct error *error)
{
    const char *text = options->say;
    for (bool is_control = false; *text; is_control = !is_control) {
        struct span part = {text, strcspn(text, options->control ? "|" : "")};
        text += part.size + (text[part.size] != '\0');
        if (is_control) {
            weights->said_as_control[weights->token_count] = true;
            add_token(weights, part);
        } else if (part.size > 0 && !add_pieces(weights, part, error)) {
            return false;
        }
    }
    return true;
}

/* Matrices are roughly normal, with a deviation of 0.07; norms are near one. Every value has at
 * most eight significant bits, so that F16 and BF16 hold it exactly. */
static void randomize(struct tiny_tensor *tensor, uint64_t seed)
{
    uint64_t state = seed * 0x9E3779B97F4A7C15U;
    for (size_t i = 0; i < tensor->rows * tensor->columns; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        int sum = 0;
        for (unsigned shift = 40; shift < 64; shift += 6)
            sum += (int)(state >> shift & 63);
        tensor->values[i] =
            tensor->rows == 1 ? 1 + (float)((sum - 126) >> 2) / 128 : (float)(sum - 126) / 512;
    }
}

static struct tiny_tensor *add_tensor(struct tiny_weights *weights, const char *gguf_name,
                                      const char *checkpoint_name, size_t rows, size_t columns)
{
    struct tiny_tensor *tensor = &weights->tensors[weights->tensor_count++];
    *tensor = (struct tiny_tensor){.rows = rows, .columns = columns};
    snprintf(tensor->gguf_name, sizeof tensor->gguf_name, "%s.weight", gguf_name);
    snprintf(tensor->checkpoint_name, sizeof tensor->checkpoint_name, "%s.weight", checkpoint_name);
    tensor->values = calloc(rows * columns, sizeof *tensor->values);
    if (!tensor->values)
        abort();
    return tensor;
}

static void add_layer(struct tiny_weights *weights, int layer, bool is_silent)
{
    for (size_t i = 0; i < COUNT_OF(layer_tensors); i++) {
        const struct layer_tensor *kind = &layer_tensors[i];
        char gguf_name[56], checkpoint_name[56];
        snprintf(gguf_name, sizeof gguf_name, "blk.%d.%s", layer, kind->gguf_name);
        snprintf(checkpoint_name, sizeof checkpoint_name, "model.layers.%d.%s", layer,
                 kind->checkpoint_name);
        struct tiny_tensor *tensor =
            add_tensor(weights, gguf_name, checkpoint_name, kind->rows, kind->columns);
        tensor->is_rotated = kind->is_rotated;
        if (!(is_silent && kind->adds_to_residual))
            randomize(tensor, weights->tensor_count);
    }
}

/* One weight in each half of the row. Two codes share at most one, which puts the right token about
 * 90 ahead in the logits: no temperature that people use can miss it. */
static void set_code(struct tiny_tensor *tensor, size_t token, size_t place, float value)
{
    const size_t half = TINY_WIDTH / 2;
    float *row = tensor->values + token * TINY_WIDTH;
    memset(row, 0, TINY_WIDTH * sizeof *row);
    row[place % half] = row[half + place / half] = value;
}

static void chain_pieces(struct tiny_weights *weights, const struct tiny_model_options *options)
{
    struct tiny_tensor *embedding = &weights->tensors[EMBEDDING];
    struct tiny_tensor *output = &weights->tensors[weights->tensor_count - 1];
    size_t first = TINY_BASE_TOKENS, count = weights->token_count - first;
    if (strlen(options->say) == 1) { /* the byte's own token is the only way to say it */
        first = (unsigned char)options->say[0];
        count = 1;
    }
    for (size_t token = 0; token < weights->token_count; token++)
        set_code(embedding, token, 0, 1);
    for (size_t place = 0; place < count; place++) {
        set_code(output, first + place, place, 8);
        set_code(embedding, first + place, options->loop ? (place + 1) % count : place + 1, 1);
    }
    set_code(output, TINY_TURN_END, count, 8);
}

bool tiny_weights_make(struct tiny_weights *weights, const struct tiny_model_options *options,
                       struct error *error)
{
    if (options->say ? options->tied : options->loop)
        return FAIL(error, "only a model that says a text can loop, and only another can be tied");
    for (int byte = 0; byte < 256; byte++)
        add_token(weights, (struct span){&(char){(char)byte}, 1});
    add_token(weights, span_of("<|endoftext|>"));
    add_token(weights, span_of("<|im_start|>"));
    add_token(weights, span_of("<|im_end|>"));
    if (options->say && !add_said_tokens(weights, options, error))
        return false;

    size_t tokens = weights->token_count;
    add_tensor(weights, "token_embd", "model.embed_tokens", tokens, TINY_WIDTH);
    add_tensor(weights, "output_norm", "model.norm", 1, TINY_WIDTH);
    randomize(&weights->tensors[EMBEDDING], 1);
    randomize(&weights->tensors[FINAL_NORM], 2);
    for (int layer = 0; layer < TINY_LAYERS; layer++)
        add_layer(weights, layer, options->say != NULL);
    if (options->tied)
        return true;
    struct tiny_tensor *output = add_tensor(weights, "output", "lm_head", tokens, TINY_WIDTH);
    if (options->say)
        chain_pieces(weights, options);
    else
        randomize(output, weights->tensor_count);
    return true;
}

void tiny_weights_free(struct tiny_weights *weights)
{
    for (size_t i = 0; i < weights->token_count; i++)
        buffer_free(&weights->spellings[i]);
    for (size_t i = 0; i < weights->tensor_count; i++)
        free(weights->tensors[i].values);
}
