#include "engine/local/local.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <xxhash.h>

#include "engine/backend/setup.h"
#include "engine/base/clock.h"
#include "engine/base/text.h"
#include "engine/import/model_open.h"
#include "engine/local/prefill.h"
#include "engine/local/saved_cache.h"
#include "engine/local/weight_lock.h"
#include "engine/model/repack.h"
#include "engine/sample/recommended.h"
#include "engine/threads/topology.h"

static const size_t TENSOR_SAMPLE_SIZE = 1024;

/* The rows of logits for scoring prompts: enough to make the matmuls compute-bound. */
static const size_t SCORING_ROWS = 128;

/* After a quick start, loading gets this share of the time that forward passes take, so that a
 * short answer is hardly delayed by repacking that it will not benefit from. */
static const double LOADING_SHARE = 0.125;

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
    return text_after(key, "general.") || text_after(key, "split.");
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
        XXH3_128bits_update(hash, tensor->data, size_min(tensor->size, TENSOR_SAMPLE_SIZE));
    }
    XXH128_hash_t digest = XXH3_128bits_digest(hash);
    XXH3_freeState(hash);
    snprintf(info->identity, sizeof info->identity, "%016" PRIx64 "%016" PRIx64, digest.high64,
             digest.low64);
    return true;
}

static bool load_text(struct local_model *model, const struct engine_config *config,
                      struct error *error)
{
    model->tokenizer = runner_create_tokenizer(model->runner, error);
    if (!model->tokenizer || !reply_markers_load(&model->markers, model->tokenizer, error))
        return false;
    const struct model_file *file = model->runner->file;
    if (!recommended_suppression(file->metadata, model->runner->model->shape.vocabulary,
                                 &model->suppressed, &model->suppressed_count, error))
        return FAIL_IN(error, "%s", file->path);
    if (config->completion_only)
        return true;
    model->format =
        chat_format_create(file->metadata, model->tokenizer, config->template_path, error);
    return model->format != NULL;
}

static struct runner *draft_runner(const struct local *local)
{
    return local->scheduler.drafter ? local->scheduler.drafter->model : NULL;
}

/* Drafting needs logits that do not depend on the batch, which only a quantized model has. */
static bool allocate(struct local *local, const struct engine_config *config, struct error *error)
{
    struct runner *runner = local->model.runner;
    struct scheduler *scheduler = &local->scheduler;
    if (config->draft_path && !runner->model->quantized)
        return FAIL(error, "%s is not quantized, so -md would change its replies",
                    runner->file->path);
    local->masks.tokenizer = local->model.tokenizer;
    local->model.masks = &local->masks;
    scheduler->model = &local->model;
    size_t logit_rows = scheduler->reply_count = size_max(config->sequences, 1);
    if (config->drafting == DRAFT_AUTO && runner->model->quantized) {
        logit_rows += size_max(logit_rows, DRAFT_ROWS_MAX);
        scheduler->drafter = drafter_open(config, runner, local->model.tokenizer, error);
        if (!scheduler->drafter)
            return false;
    }
    if (config->serving)
        logit_rows = size_max(logit_rows, SCORING_ROWS);
    if (!runner_allocate(runner, draft_runner(local), config, logit_rows, error))
        return false;
    if (scheduler->drafter)
        drafter_pair(scheduler->drafter, config, runner);
    return scheduler_allocate(scheduler, error);
}

static size_t scratch_bytes(const struct local *local)
{
    const struct runner *draft = draft_runner(local);
    return local->model.runner->forward->arena.size + (draft ? draft->forward->arena.size : 0);
}

static void publish(struct local *local, const struct engine_config *config)
{
    const struct runner *runner = local->model.runner;
    struct engine_info *info = &local->backend.info;
    info->format = model_file_format_name(runner->file);
    info->isa = runner->isa->name;
    info->threads = pool_threads(runner->pool);
    info->usable_cores = pool_usable_cores(runner->pool);
    info->context = runner->sequence->config.capacity;
    info->batch = runner->batch;
    info->sequences = local->scheduler.reply_count;
    snprintf(info->note, sizeof info->note, "%s", runner->note);
    info->sampling = recommended_sampling(runner->file->metadata, false);
    info->sampling_without_thinking = recommended_sampling(runner->file->metadata, true);
    info->history = history_policy_of(runner->file->metadata);
    info->calls_tools = local->model.format && chat_format_call_syntax(local->model.format);
    info->exact = runner->model->quantized;
    local->backend.profile = runner->profile;
    const struct drafter *drafter = local->scheduler.drafter;
    const struct model *draft = drafter && drafter->model ? drafter->model->model : NULL;
    setup_publish(runner->profile,
                  &(struct run_parts){info, config, runner->model, runner->pool,
                                      scratch_bytes(local),
                                      info->sequences * runner->sequence->arena.size, draft,
                                      drafter && drafter->pairing.none_on_disk});
}

/* Failing to lock a paired drafter is not reported, since the user did not ask for that model. */
static void lock_weights(struct local *local)
{
    const struct drafter *drafter = local->scheduler.drafter;
    struct error error;
    if (weight_lock(local->model.runner->model, &error) &&
        (!drafter || !drafter->model || weight_lock(drafter->model->model, &error) ||
         drafter->pairing.draft))
        return;
    struct engine_info *info = &local->backend.info;
    size_t used = strlen(info->note);
    snprintf(info->note + used, sizeof info->note - used, "%s--mlock: %.200s", used > 0 ? "; " : "",
             error.message);
}

/* Every check that can refuse the model comes before the slow reading of its weights. */
static bool load(struct local *local, const struct engine_config *config, struct error *error)
{
    struct engine_info *info = &local->backend.info;
    const struct runner *runner = local->model.runner = runner_load(config, NULL, error);
    if (!runner || !load_text(&local->model, config, error) ||
        !read_name(runner->file, info, error) || !read_identity(runner->file, info, error))
        return false;
    struct engine_config fitted = *config;
    fitted.sequences = scheduler_fit_sequences(runner, fitted);
    if (!allocate(local, &fitted, error))
        return false;
    publish(local, &fitted);
    if (config->lock_weights)
        lock_weights(local);
    local->model.saved_cache_key = saved_cache_key(runner->model, runner->sequence, info->identity);
    return true;
}

static void enter(struct backend *backend)
{
    pool_bind_caller(((struct local *)backend)->model.runner->pool);
}

static void begin(struct backend *backend, const struct task *task)
{
    struct local *local = (struct local *)backend;
    struct scheduler *scheduler = &local->scheduler;
    if (task->idle.is_on) {
        local->idle = (struct idle_prefill){scheduler->replies, &backend->host,
                                            .drafter = scheduler->drafter};
        idle_prefill_begin(&local->idle, &local->model, task);
    } else {
        scheduler_add(scheduler, task, &backend->host);
    }
}

/* Loads a little more of the weights, after a quick start. False if there is no more. */
static bool load_more(struct backend *backend)
{
    const struct local *local = (struct local *)backend;
    struct runner *runner = draft_runner(local);
    if (!runner || repack_is_done(runner->model))
        runner = local->model.runner;
    return repack_step(runner->model, runner->pool);
}

static void step(struct backend *backend)
{
    struct local *local = (struct local *)backend;
    double began = clock_seconds();
    if (local->idle.reply)
        idle_prefill_step(&local->idle);
    else
        scheduler_step(&local->scheduler);
    double now = clock_seconds();
    local->loading_credit += (now - began) * LOADING_SHARE;
    while (local->loading_credit > 0 && load_more(backend)) {
        began = now;
        now = clock_seconds();
        local->loading_credit -= now - began;
    }
}

/* Sets up the new profile, and forgets the drafter's timings, which were those of the old pool. */
static void restart_measurements(struct local *local, struct profile_setup setup)
{
    const struct runner *runner = local->model.runner;
    setup.scratch_bytes = scratch_bytes(local);
    profile_publish(runner->profile, &setup);
    local->backend.profile = runner->profile;
    scheduler_count_cache(&local->scheduler);
    local->backend.info.threads = pool_threads(runner->pool);
    struct drafter *drafter = local->scheduler.drafter;
    if (drafter) {
        drafter->cost = (struct pass_cost){0};
        drafter->model_seconds = 0;
    }
}

static bool set_threads(struct backend *backend, size_t threads, struct error *error)
{
    struct local *local = (struct local *)backend;
    struct runner *runner = local->model.runner;
    const struct profile_setup setup = *profile_setup(runner->profile);
    topology_unbind_thread(
        pool_topology(runner->pool)); /* a new pool inherits this thread's affinity */
    struct pool *pool = pool_create_within(threads, local->core_limit, local->pinning, error);
    bool changed = pool && runner_change_pool(runner, draft_runner(local), pool, error);
    pool_bind_caller(runner->pool);
    if (changed)
        restart_measurements(local, setup);
    return changed;
}

static bool count_tokens(const struct backend *backend, const char *text, size_t *count)
{
    const struct local *local = (const struct local *)backend;
    SCOPED(tokens_free) struct tokens tokens = {0};
    bool counted = tokenizer_encode_continuation(local->model.tokenizer, span_of(text), &tokens,
                                                 IGNORED_ERROR);
    *count = tokens.count;
    return counted;
}

static bool count_prompt(const struct backend *backend, const struct engine_request *request,
                         size_t *count, struct error *error)
{
    return prefill_count_tokens(&((const struct local *)backend)->model, request, count, error);
}

static void close_local(struct backend *backend)
{
    struct local *local = (struct local *)backend;
    scheduler_free(&local->scheduler);
    drafter_close(local->scheduler.drafter);
    token_masks_free(&local->masks);
    free(local->model.suppressed);
    reply_markers_free(&local->model.markers);
    chat_format_destroy(local->model.format);
    tokenizer_destroy(local->model.tokenizer);
    runner_close(local->model.runner);
    free(local);
}

struct backend *local_open(const struct engine_config *config, struct backend_host host,
                           struct error *error)
{
    static const struct backend_methods methods = {
        .enter = enter,
        .begin = begin,
        .step = step,
        .idle = load_more,
        .count_tokens = count_tokens,
        .count_prompt = count_prompt,
        .close = close_local,
        .set_threads = set_threads,
    };
    struct local *local = calloc(1, sizeof *local);
    if (!local)
        return FAIL_NULL_MEMORY(error);
    local->backend = (struct backend){.methods = &methods, .host = host};
    local->core_limit = config->core_limit;
    local->pinning = config->pinning;
    if (load(local, config, error))
        return &local->backend;
    close_local(&local->backend);
    return NULL;
}
