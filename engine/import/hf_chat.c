/* tokenizer_config.json, generation_config.json and chat_template.jinja: the chat template, the BOS
 * and EOS tokens, the sampling defaults and the suppressed tokens. */
#include <math.h>
#include <stdlib.h>

#include "engine/base/file.h"
#include "engine/import/hf_model.h"
#include "engine/tokenizer/vocabulary.h"

#define BOS_KEY "tokenizer.ggml.bos_token_id"
#define TEMPLATE_KEY "tokenizer.chat_template"

/* GGUF's three keys for tokens that end a reply. If there are more, EOS_IDS_KEY lists all. */
static const char *const eos_keys[] = {
    "tokenizer.ggml.eos_token_id",
    "tokenizer.ggml.eot_token_id",
    "tokenizer.ggml.eom_token_id",
};

struct special_ids {
    struct metadata *metadata;
    struct span *spellings;
    size_t token_count;
    struct buffer eos; /* of int32_t ids */
};

/* A token is given by its id, its spelling, or an object whose content is its spelling. Settings
 * often name tokens that the model lacks, such as -1; those count as not given. */
static bool find_token(const struct special_ids *ids, const json_t *token, uint32_t *id)
{
    uint64_t number = 0;
    if (json_is_number(token)) {
        bool known = json_whole(token, ids->token_count - 1, &number);
        *id = (uint32_t)number;
        return known;
    }
    const char *spelling =
        json_string_value(json_is_object(token) ? json_field(token, "content") : token);
    for (*id = 0; spelling && *id < ids->token_count; ++*id)
        if (span_equals(ids->spellings[*id], spelling))
            return true;
    return false;
}

static void set_bos_if_absent(const struct special_ids *ids, const json_t *token)
{
    uint32_t id;
    if (!metadata_has(ids->metadata, BOS_KEY) && find_token(ids, token, &id))
        metadata_set_u32(ids->metadata, BOS_KEY, id);
}

/* One token or an array of them. */
static void add_eos_tokens(struct special_ids *ids, const json_t *tokens)
{
    for (size_t i = 0; i < json_array_size(tokens); i++)
        add_eos_tokens(ids, json_array_get(tokens, i));
    uint32_t id;
    if (!find_token(ids, tokens, &id))
        return;
    size_t count = ids->eos.size / sizeof id;
    for (size_t i = 0; i < count; i++)
        if (memcmp(ids->eos.data + i * sizeof id, &id, sizeof id) == 0)
            return;
    buffer_append(&ids->eos, &id, sizeof id);
    if (ids->eos.failed)
        ids->metadata->failed = true;
    else if (count < COUNT_OF(eos_keys))
        metadata_set_u32(ids->metadata, eos_keys[count], id);
    else
        metadata_set_stored(ids->metadata, EOS_IDS_KEY, VALUE_I32, true, count + 1,
                            buffer_span(&ids->eos));
}

static bool holds_only_numbers(const json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!json_is_number(json_array_get(value, i)))
            return false;
    return !value || json_is_number(value) || json_is_array(value);
}

static bool check_ids(const struct json_file *file, struct error *error)
{
    static const char *const fields[] = {"bos_token_id", "eos_token_id"};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!holds_only_numbers(json_field(file->root, fields[i])))
            return FAIL(error, "%s: %s should be a number or a list of numbers", file->path.data,
                        fields[i]);
    return true;
}

static bool read_special_ids(const json_t *settings, const json_t *generation, const json_t *config,
                             struct metadata *metadata, struct error *error)
{
    struct special_ids ids = {.metadata = metadata};
    if (!metadata_get_texts(metadata, "tokenizer.ggml.tokens", &ids.spellings, &ids.token_count,
                            error))
        return false;
    set_bos_if_absent(&ids, json_field(settings, "bos_token"));
    set_bos_if_absent(&ids, json_field(config, "bos_token_id"));
    add_eos_tokens(&ids, json_field(settings, "eos_token"));
    add_eos_tokens(&ids, json_field(generation, "eos_token_id"));
    add_eos_tokens(&ids, json_field(config, "eos_token_id"));
    add_eos_tokens(&ids, json_field(json_field(config, "text_config"), "eos_token_id"));
    free(ids.spellings);
    buffer_free(&ids.eos);
    return true;
}

static bool read_sampling(const struct json_file *generation, struct metadata *metadata,
                          struct error *error)
{
    static const struct {
        const char *field, *key;
        bool is_whole;
    } settings[] = {
        {"temperature", "general.sampling.temp", false},
        {"top_k", "general.sampling.top_k", true},
        {"top_p", "general.sampling.top_p", false},
        {"min_p", "general.sampling.min_p", false},
        {"repetition_penalty", "general.sampling.penalty_repeat", false},
        {"presence_penalty", "general.sampling.penalty_present", false},
        {"frequency_penalty", "general.sampling.penalty_freq", false},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const json_t *value = json_field(generation->root, settings[i].field);
        if (!value)
            continue;
        double number = json_number_value(value);
        if (!json_is_number(value) || fabs(number) > INT32_MAX)
            return FAIL(error, "%s: %s should be a number", generation->path.data,
                        settings[i].field);
        if (settings[i].is_whole) /* -1 is a common way to turn top_k off */
            metadata_set_u32(metadata, settings[i].key, number > 0 ? (uint32_t)number : 0);
        else
            metadata_set_float(metadata, settings[i].key, (float)number);
    }
    if (json_is_false(json_field(generation->root, "do_sample")))
        metadata_set_float(metadata, "general.sampling.temp", 0);
    return true;
}

static bool read_suppressed(const struct json_file *generation, struct metadata *metadata,
                            struct error *error)
{
    const json_t *list = json_field(generation->root, "suppress_tokens");
    const struct metadata_entry *tokens = metadata_find(metadata, "tokenizer.ggml.tokens");
    size_t count = json_array_size(list), vocabulary = tokens ? tokens->count : 0;
    bool valid = !list || json_is_array(list);
    SCOPED_BUFFER ids = {0};
    for (size_t i = 0; valid && i < count; i++) {
        uint64_t id = 0;
        valid = json_whole(json_array_get(list, i), INT32_MAX, &id) && id < vocabulary;
        buffer_append(&ids, &(int32_t){(int32_t)id}, sizeof(int32_t));
    }
    if (!valid)
        return FAIL(error, "%s: suppress_tokens should be a list of token ids under %zu",
                    generation->path.data, vocabulary);
    if (ids.failed)
        return FAIL_MEMORY(error);
    if (count > 0)
        metadata_set_stored(metadata, SUPPRESSED_TOKENS_KEY, VALUE_I32, true, count,
                            buffer_span(&ids));
    return true;
}

/* The setting is a template, or a list of named ones. */
static void read_template_setting(const json_t *settings, struct metadata *metadata)
{
    const json_t *setting = json_field(settings, "chat_template"), *chosen = setting;
    for (size_t i = 0; i < json_array_size(setting); i++)
        if (strcmp(json_text_field(json_array_get(setting, i), "name"), "default") == 0)
            chosen = json_field(json_array_get(setting, i), "template");
    if (json_is_string(chosen))
        metadata_set_text(metadata, TEMPLATE_KEY, json_span(chosen));
}

static bool read_template(const char *folder, const json_t *settings, struct metadata *metadata,
                          struct error *error)
{
    SCOPED_BUFFER path = {0}, text = {0};
    if (!folder_path(folder, "chat_template.jinja", &path, error))
        return false;
    if (!path_is_present(path.data)) {
        read_template_setting(settings, metadata);
        return true;
    }
    if (!file_read_text(path.data, &text, error))
        return false;
    metadata_set_text(metadata, TEMPLATE_KEY, buffer_span(&text));
    return text.size > 0 || FAIL(error, "%s: the file is empty" DOWNLOAD_AGAIN, path.data);
}

bool hf_read_chat(const char *folder, const struct json_file *config, struct metadata *metadata,
                  struct error *error)
{
    SCOPED(json_file_close) struct json_file settings = {0}, generation = {0};
    return json_file_open(&settings, folder, "tokenizer_config.json", false, error) &&
           json_file_open(&generation, folder, "generation_config.json", false, error) &&
           check_ids(config, error) && check_ids(&generation, error) &&
           read_special_ids(settings.root, generation.root, config->root, metadata, error) &&
           read_sampling(&generation, metadata, error) &&
           read_suppressed(&generation, metadata, error) &&
           read_template(folder, settings.root, metadata, error);
}
