/* The tensors that a checkpoint must have, and what each becomes in GGUF. */
#include <stdio.h>

#include "engine/gguf/tensor_data.h"
#include "engine/import/hf_experts.h"
#include "engine/import/hf_names.h"
#include "kernels/elementary.h"

enum weight_kind {
    WEIGHT_MATRIX, /* with its bias, if it has one */
    WEIGHT_NORM,
    WEIGHT_PLAIN, /* its stem is its whole name */
    WEIGHT_RATE,  /* the same; a checkpoint has the logarithm of its negative */
};

struct weight_spec {
    bool is_present;
    enum weight_kind kind;
    const char *stem;
    size_t columns, rows; /* a vector has no rows */
};

static bool undo_logarithm(struct hf_reader *reader, struct tensor *tensor)
{
    float *values = tensor_to_floats(reader->set.file, tensor, reader->error);
    for (size_t i = 0; values && i < tensor_weights(tensor); i++)
        values[i] = (float)-elementary_exp(values[i]);
    return values != NULL;
}

static bool take_weight(struct hf_reader *reader, struct weight_spec spec)
{
    bool has_suffix = spec.kind == WEIGHT_MATRIX || spec.kind == WEIGHT_NORM;
    struct tensor *weight = hf_reader_move(reader, spec.stem, has_suffix ? ".weight" : "",
                                           DIMS(spec.columns, spec.rows));
    if (!weight)
        return false;
    switch (spec.kind) {
    case WEIGHT_MATRIX:
        return !hf_reader_has(reader, spec.stem, ".bias") ||
               hf_reader_move(reader, spec.stem, ".bias", DIMS(spec.rows));
    case WEIGHT_NORM:
        return !reader->checkpoint->architecture->norms_add_one ||
               tensor_add_one(reader->set.file, weight, reader->error);
    case WEIGHT_RATE:
        return undo_logarithm(reader, weight);
    default:
        return true;
    }
}

static bool take_weights(struct hf_reader *reader, const struct weight_spec *specs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (specs[i].is_present && !take_weight(reader, specs[i]))
            return false;
    return true;
}

static void drop(struct hf_reader *reader, const char *stem, const char *suffix)
{
    safetensors_drop(&reader->set, hf_reader_name(reader, stem, suffix).text);
}

static bool take_attention(struct hf_reader *reader, struct hf_layer layer)
{
    const struct hf_model *c = reader->checkpoint;
    const struct architecture *a = c->architecture;
    size_t queries = c->heads * layer.head_size, keys = layer.kv_heads * layer.head_size;
    size_t gates = a->attention_gate == GATE_BY_ELEMENT ? queries : 0;
    bool has_keys = !a->fused && !layer.shares_kv;
    const struct weight_spec specs[] = {
        {a->fused, WEIGHT_MATRIX, "attn_qkv", c->width, queries + 2 * keys},
        {!a->fused, WEIGHT_MATRIX, "attn_q", c->width, queries + gates},
        {has_keys, WEIGHT_MATRIX, "attn_k", c->width, keys},
        {has_keys && !layer.values_from_keys, WEIGHT_MATRIX, "attn_v", c->width, keys},
        {a->head_norms, WEIGHT_NORM, "attn_q_norm", layer.head_size, 0},
        {a->head_norms && has_keys, WEIGHT_NORM, "attn_k_norm", layer.head_size, 0},
        {a->attention_gate == GATE_BY_HEAD, WEIGHT_MATRIX, "attn_gate", c->width, c->heads},
        {a->sinks, WEIGHT_PLAIN, "attn_sinks.weight", c->heads, 0},
        {true, WEIGHT_MATRIX, "attn_output", queries, c->width},
    };
    /* Older checkpoints store this table, which follows from the settings. */
    drop(reader, "self_attn.rotary_emb.inv_freq", "");
    if (layer.shares_kv) {
        drop(reader, "attn_k", ".weight");
        drop(reader, "attn_v", ".weight");
        drop(reader, "attn_k_norm", ".weight");
    }
    return take_weights(reader, specs, COUNT_OF(specs));
}

static bool take_delta_net(struct hf_reader *reader, struct hf_layer layer UNUSED)
{
    const struct hf_model *c = reader->checkpoint;
    size_t heads = c->delta.value_heads, size = c->delta.head_size;
    size_t channels = (2 * (size_t)c->delta.key_heads + heads) * size;
    const struct weight_spec specs[] = {
        {true, WEIGHT_MATRIX, "attn_qkv", c->width, channels},
        {true, WEIGHT_MATRIX, "attn_gate", c->width, heads * size},
        {true, WEIGHT_MATRIX, "ssm_alpha", c->width, heads},
        {true, WEIGHT_MATRIX, "ssm_beta", c->width, heads},
        {true, WEIGHT_PLAIN, "ssm_conv1d.weight", c->conv_taps, channels},
        {true, WEIGHT_RATE, "ssm_a", heads, 0},
        {true, WEIGHT_PLAIN, "ssm_dt.bias", heads, 0},
        {true, WEIGHT_PLAIN, "ssm_norm.weight", size, 0},
        {true, WEIGHT_MATRIX, "ssm_out", heads * size, c->width},
    };
    return take_weights(reader, specs, COUNT_OF(specs));
}

static bool take_short_conv(struct hf_reader *reader, struct hf_layer layer UNUSED)
{
    const struct hf_model *c = reader->checkpoint;
    const struct weight_spec specs[] = {
        {true, WEIGHT_MATRIX, "shortconv.in_proj", c->width, 3 * (size_t)c->width},
        {true, WEIGHT_PLAIN, "shortconv.conv.weight", c->conv_taps, c->width},
        {true, WEIGHT_MATRIX, "shortconv.out_proj", c->width, c->width},
    };
    return take_weights(reader, specs, COUNT_OF(specs));
}

struct ffn_stems {
    const char *gate, *up, *down, *gate_up;
};

static bool split_gate_up(struct hf_reader *reader, struct ffn_stems stems, size_t rows)
{
    size_t width = reader->checkpoint->width;
    struct tensor gate = {0};
    if (!hf_reader_take(reader, stems.gate_up, ".weight", DIMS(width, 2 * rows), &gate))
        return false;
    struct tensor up = gate;
    up.data += gate.size / 2;
    return hf_reader_add(reader, stems.gate, ".weight", DIMS(width, rows), gate) &&
           hf_reader_add(reader, stems.up, ".weight", DIMS(width, rows), up);
}

static bool take_ffn(struct hf_reader *reader, struct ffn_stems stems, size_t rows)
{
    const struct hf_model *c = reader->checkpoint;
    bool stays_fused = c->architecture->fused;
    bool is_split = hf_spelling_of(c->type->name, stems.gate_up) != NULL;
    const struct weight_spec specs[] = {
        {!is_split && !stays_fused, WEIGHT_MATRIX, stems.gate, c->width, rows},
        {!is_split, WEIGHT_MATRIX, stems.up, c->width, stays_fused ? 2 * rows : rows},
        {true, WEIGHT_MATRIX, stems.down, rows, c->width},
    };
    return (!is_split || split_gate_up(reader, stems, rows)) &&
           take_weights(reader, specs, COUNT_OF(specs));
}

static bool take_moe(struct hf_reader *reader)
{
    static const char gate_stem[] = "ffn_gate_inp_shexp.weight";
    static const struct ffn_stems shared = {"ffn_gate_shexp", "ffn_up_shexp", "ffn_down_shexp",
                                            "ffn_gate_up_shexp"};
    const struct hf_model *c = reader->checkpoint;
    bool is_beside = c->architecture->experts == EXPERTS_BESIDE;
    const struct weight_spec specs[] = {
        {true, WEIGHT_MATRIX, "ffn_gate_inp", c->width, c->experts},
        {hf_flag(c, "use_expert_bias"), WEIGHT_PLAIN, "exp_probs_b.bias", c->experts, 0},
        {hf_spelling_of(c->type->name, gate_stem) != NULL, WEIGHT_PLAIN, gate_stem, c->width, 0},
        {is_beside, WEIGHT_PLAIN, "ffn_gate_inp.scale", c->width, 0},
        {is_beside, WEIGHT_PLAIN, "ffn_down_exps.scale", c->experts, 0},
        {is_beside, WEIGHT_NORM, "pre_ffw_norm_2", c->width, 0},
        {is_beside, WEIGHT_NORM, "post_ffw_norm_1", c->width, 0},
        {is_beside, WEIGHT_NORM, "post_ffw_norm_2", c->width, 0},
    };
    return take_weights(reader, specs, COUNT_OF(specs)) && hf_take_experts(reader) &&
           (c->shared_expert_width == 0 || take_ffn(reader, shared, c->shared_expert_width));
}

/* Qwen has several settings that make a layer dense, so its tensors decide. */
static bool take_ffns(struct hf_reader *reader, struct hf_layer layer, size_t index)
{
    static const struct ffn_stems dense = {"ffn_gate", "ffn_up", "ffn_down", "ffn_gate_up"};
    const struct hf_model *c = reader->checkpoint;
    bool is_beside = c->architecture->experts == EXPERTS_BESIDE;
    bool looks_dense = layer.ffn_width > 0 && hf_reader_has(reader, dense.gate, ".weight");
    bool routes = c->experts > 0 && index >= c->dense_layers && (is_beside || !looks_dense);
    return ((routes && !is_beside) || take_ffn(reader, dense, layer.ffn_width)) &&
           (!routes || take_moe(reader));
}

/* `number` is the layer's within `body`, and `index` its place in the whole model. */
static bool take_layer(struct hf_reader *reader, const char *body, size_t number, size_t index)
{
    static bool (*const take_mixer[])(struct hf_reader *, struct hf_layer) = {
        [MIXER_ATTENTION] = take_attention,
        [MIXER_DELTA_NET] = take_delta_net,
        [MIXER_SHORT_CONV] = take_short_conv,
    };
    const struct hf_model *c = reader->checkpoint;
    const struct architecture *a = c->architecture;
    struct hf_layer layer = hf_layer_of(c, index);
    size_t embedding = c->layer_embedding_width;
    const struct weight_spec first = {true, WEIGHT_NORM, "attn_norm", c->width, 0};
    const struct weight_spec between[] = {
        {a->post_norms, WEIGHT_NORM, "post_attention_norm", c->width, 0},
        {true, WEIGHT_NORM, a->ffn_norm ? a->ffn_norm : "ffn_norm", c->width, 0},
    };
    const struct weight_spec last[] = {
        {a->post_norms, WEIGHT_NORM, "post_ffw_norm", c->width, 0},
        {embedding > 0, WEIGHT_MATRIX, "inp_gate", c->width, embedding},
        {embedding > 0, WEIGHT_MATRIX, "proj", embedding, c->width},
        {embedding > 0, WEIGHT_NORM, "post_norm", c->width, 0},
        {a->scaled_layers, WEIGHT_PLAIN, "layer_output_scale.weight", 1, 0},
    };
    snprintf(reader->prefix, sizeof reader->prefix, "%slayers.%zu.", body, number);
    snprintf(reader->gguf_prefix, sizeof reader->gguf_prefix, "blk.%zu.", index);
    return take_weight(reader, first) && take_mixer[layer.mixer](reader, layer) &&
           take_weights(reader, between, COUNT_OF(between)) && take_ffns(reader, layer, index) &&
           take_weights(reader, last, COUNT_OF(last));
}

static void leave_layers(struct hf_reader *reader, const char *prefix)
{
    snprintf(reader->prefix, sizeof reader->prefix, "%s", prefix);
    reader->gguf_prefix[0] = '\0';
}

static bool take_body(struct hf_reader *reader, const char *body)
{
    const struct hf_model *c = reader->checkpoint;
    const char *norm = c->architecture->output_norm;
    size_t part = c->layer_embedding_width, all = part * c->layers;
    const struct weight_spec embeddings[] = {
        {true, WEIGHT_MATRIX, "token_embd", c->width, c->tokens},
        {part > 0, WEIGHT_MATRIX, "per_layer_token_embd", all, c->tokens},
        {part > 0, WEIGHT_MATRIX, "per_layer_model_proj", c->width, all},
        {part > 0, WEIGHT_NORM, "per_layer_proj_norm", part, 0},
    };
    leave_layers(reader, body);
    if (!take_weights(reader, embeddings, COUNT_OF(embeddings)))
        return false;
    for (size_t layer = 0; layer < c->layers; layer++)
        if (!take_layer(reader, body, layer, layer))
            return false;
    leave_layers(reader, body);
    return take_weight(
        reader, (struct weight_spec){true, WEIGHT_NORM, norm ? norm : "output_norm", c->width, 0});
}

static bool take_outputs(struct hf_reader *reader, const char *prefix)
{
    const struct hf_model *c = reader->checkpoint;
    size_t target = c->target_width;
    leave_layers(reader, prefix);
    if (c->is_tied)
        drop(reader, "output", ".weight");
    bool has_output = !c->may_be_tied || hf_reader_has(reader, "output", ".weight");
    const struct weight_spec specs[] = {
        {has_output, WEIGHT_MATRIX, "output", c->width, c->tokens},
        {target > 0, WEIGHT_MATRIX, "nextn.pre_projection", 2 * target, c->width},
        {target > 0, WEIGHT_MATRIX, "nextn.post_projection", c->width, target},
    };
    return take_weights(reader, specs, COUNT_OF(specs));
}

/* Only the first MTP layer drafts, so any others are left out. */
static bool take_mtp_head(struct hf_reader *reader)
{
    static const char prefix[] = "mtp.";
    const struct hf_model *c = reader->checkpoint;
    const struct weight_spec specs[] = {
        {true, WEIGHT_MATRIX, "nextn.eh_proj", 2 * (size_t)c->width, c->width},
        {true, WEIGHT_NORM, "nextn.enorm", c->width, 0},
        {true, WEIGHT_NORM, "nextn.hnorm", c->width, 0},
        {true, WEIGHT_NORM, "nextn.shared_head_norm", c->width, 0},
    };
    if (!take_layer(reader, prefix, 0, c->layers))
        return false;
    snprintf(reader->prefix, sizeof reader->prefix, "%s", prefix);
    safetensors_drop_all(&reader->set, "mtp.layers.");
    return take_weights(reader, specs, COUNT_OF(specs));
}

/* The parts for images and sound, and the clusters with which an assistant may skip tokens. */
static void drop_other_parts(struct safetensors *set)
{
    static const char *const parts[] = {
        "vision_tower.", "visual.",      "multi_modal_projector.", "vision_embedder.",
        "embed_vision.", "audio_tower.", "embed_audio.",           "masked_embedding."};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char nested[64];
        snprintf(nested, sizeof nested, "model.%s", parts[i]);
        safetensors_drop_all(set, parts[i]);
        safetensors_drop_all(set, nested);
    }
}

/* The prefixes of the language model's body and of its output matrix. In a multimodal checkpoint
 * they depend on the version of transformers. */
struct name_prefixes {
    const char *body, *head;
};

static struct name_prefixes find_prefixes(struct hf_reader *reader)
{
    static const struct name_prefixes nested[] = {{"language_model.model.", "language_model."},
                                                  {"model.language_model.", ""}};
    for (size_t i = 0; i < COUNT_OF(nested); i++) {
        leave_layers(reader, nested[i].body);
        if (hf_reader_has(reader, "token_embd", ".weight"))
            return nested[i];
    }
    return (struct name_prefixes){"model.", ""};
}

static bool take_all(struct hf_reader *reader, struct hf_model *checkpoint)
{
    struct name_prefixes prefixes = find_prefixes(reader);
    drop_other_parts(&reader->set);
    if (!take_body(reader, prefixes.body) || !take_outputs(reader, prefixes.head))
        return false;
    /* The tensors decide, since config.json may still declare an MTP head that fine-tuning
     * dropped. */
    if (checkpoint->architecture->recurrent_mixer == MIXER_DELTA_NET &&
        safetensors_has(&reader->set, "mtp.fc.weight")) {
        checkpoint->mtp_layers = 1;
        hf_describe_layers(checkpoint);
        if (!take_mtp_head(reader))
            return false;
    }
    const char *leftover = safetensors_leftover(&reader->set);
    return !leftover ||
           FAIL(reader->error, "tensor %s has no place in the model that config.json describes",
                leftover);
}

bool hf_read_weights(struct hf_model *checkpoint, struct model_file *file, struct error *error)
{
    struct hf_reader reader = {checkpoint, .error = error};
    bool ok = safetensors_open(&reader.set, file, error) &&
              (take_all(&reader, checkpoint) || FAIL_IN(error, "%s", file->path));
    safetensors_close(&reader.set);
    return ok;
}
