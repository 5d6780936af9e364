#include "engine/local/describe.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <xxhash.h>

#include "engine/base/text.h"
#include "engine/import/model_open.h"

enum {
    SAMPLE_SIZE = 1024
};

static bool read_name(const struct model_file *file, struct engine_info *info, struct error *error)
{
    struct span name = span_of(basename(file->path));
    if (!metadata_get_text(file->metadata, "general.name", &name, error))
        return false;
    name.size = size_min(name.size, sizeof info->name - 1);
    memcpy(info->name, name.data, text_valid_length(name));
    return true;
}

static void add_text(XXH3_state_t *hash, const char *text)
{
    XXH3_128bits_update(hash, text, strlen(text) + 1);
}

/* Names, licences and the way that a file is split change no reply. */
static bool is_label(const char *key)
{
    return strstr(key, "general.") == key || strstr(key, "split.") == key;
}

/* Reading every weight would take seconds. Training changes all of a tensor, so a sample of each
 * tells models apart. */
static bool read_identity(const struct model_file *file, struct engine_info *info,
                          struct error *error)
{
    XXH3_state_t *hash = XXH3_createState();
    if (!hash)
        return FAIL_MEMORY(error);
    XXH3_128bits_reset(hash);
    for (size_t i = 0; i < file->metadata->count; i++) {
        const struct metadata_entry *entry = &file->metadata->entries[i];
        if (is_label(entry->key))
            continue;
        add_text(hash, entry->key);
        XXH3_128bits_update(hash, buffer_text(&entry->items), entry->items.size);
    }
    for (size_t i = 0; i < file->tensor_count; i++) {
        const struct tensor *tensor = &file->tensors[i];
        add_text(hash, tensor->name);
        add_text(hash, tensor->format->name);
        XXH3_128bits_update(hash, tensor->data, size_min(tensor->size, SAMPLE_SIZE));
    }
    XXH128_hash_t digest = XXH3_128bits_digest(hash);
    XXH3_freeState(hash);
    snprintf(info->identity, sizeof info->identity, "%016" PRIx64 "%016" PRIx64, digest.high64,
             digest.low64);
    return true;
}

/* A default that the flags would refuse is left out, since the model runs well without it. */
static void read_default(const struct metadata *metadata, const char *key, float least, float most,
                         float *setting)
{
    float value = NAN;
    struct error ignored;
    if (metadata_get_float(metadata, key, &value, &ignored) && value >= least && value <= most)
        *setting = value;
}

static struct sampling read_sampling(const struct metadata *metadata)
{
    struct sampling sampling = SAMPLING_DEFAULTS;
    uint32_t top_k = (uint32_t)sampling.top_k;
    struct error ignored;
    if (metadata_get_u32(metadata, "general.sampling.top_k", &top_k, &ignored))
        sampling.top_k = (int32_t)size_min(top_k, 1 << 30);
    read_default(metadata, "general.sampling.temp", 0, 100, &sampling.temperature);
    read_default(metadata, "general.sampling.top_p", 0, 1, &sampling.top_p);
    read_default(metadata, "general.sampling.min_p", 0, 1, &sampling.min_p);
    read_default(metadata, "general.sampling.penalty_repeat", 0.01F, 100, &sampling.repeat_penalty);
    return sampling;
}

bool describe_model(const struct model_file *file, struct engine_info *info, struct error *error)
{
    info->format = model_file_format_name(file);
    info->sampling = read_sampling(file->metadata);
    return read_name(file, info, error) && read_identity(file, info, error);
}

void describe_runner(const struct runner *runner, struct engine_info *info)
{
    info->isa = runner->isa->name;
    info->threads = pool_threads(runner->pool);
    info->usable_cores = pool_usable_cores(runner->pool);
    info->context = runner->sequence->config.capacity;
    info->batch = runner->batch;
    memcpy(info->note, runner->note, sizeof info->note);
    info->exact = runner->model->quantized;
}
