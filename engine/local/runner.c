#include "engine/local/runner.h"

#include <assert.h>
#include <stdlib.h>

#include "engine/base/buffer.h"
#include "engine/import/model_open.h"
#include "engine/local/memory_plan.h"
#include "engine/model/model_load.h"
#include "engine/model/placement.h"
#include "kernels/blas.h"

const struct instruction_set *runner_find_isa(const char *name, struct error *error)
{
    const struct instruction_set *found = instruction_set_find(name);
    if (found)
        return found;
    SCOPED_BUFFER usable = {0};
    for (const struct instruction_set *set = instruction_sets; set->name; set++) {
        if (set->usable())
            buffer_printf(&usable, "%s%s", usable.size ? ", " : "", set->name);
    }
    return FAIL_NULL(error, "this CPU cannot run --isa %s; it has %s", name, buffer_text(&usable));
}

static bool load_model(struct runner *runner, const char *path, struct error *error)
{
    struct runner *host = runner->host;
    assert(path || host);
    runner->file = path ? model_file_open(path, error) : host->file;
    if (!runner->file)
        return false;
    if (host && (!path || model_file_is_head(runner->file))) {
        runner->model = model_load_head(runner->file, host->model, error);
        return runner->model ||
               (path ? FAIL_IN(error, "%s cannot draft for %s", path, host->file->path)
                     : FAIL_IN(error, "%s: its drafting head, which --draft off leaves unused",
                               host->file->path));
    }
    runner->model = model_load(runner->file, runner->isa->kernels, error);
    return runner->model || FAIL_IN(error, "%s", runner->file->path);
}

static bool load(struct runner *runner, const struct engine_config *config, struct runner *host,
                 struct error *error)
{
    runner->host = host;
    runner->isa = runner_find_isa(config->isa, error);
    if (!runner->isa || !load_model(runner, config->model_path, error))
        return false;
    runner->pool =
        host ? host->pool
             : pool_create_within(config->threads, config->core_limit, config->pinning, error);
    return runner->pool != NULL;
}

struct runner *runner_load(const struct engine_config *config, struct runner *host,
                           struct error *error)
{
    struct runner *runner = calloc(1, sizeof *runner);
    if (runner ? load(runner, config, host, error) : FAIL_MEMORY(error))
        return runner;
    runner_close(runner);
    return NULL;
}

static size_t most_experts(const struct shape *shape)
{
    size_t experts = 0;
    for (size_t layer = 0; layer < shape->layers; layer++)
        experts = size_max(experts, shape->layer[layer].experts);
    return experts;
}

/* Creates all that depends on the runner's pool. */
static bool attach_pool(struct runner *runner, struct forward_limits limits, struct error *error)
{
    const struct shape *shape = &runner->model->shape;
    runner->profile = runner->host
                          ? profile_create_drafting(runner->host->profile)
                          : profile_create_with_experts(pool_threads(runner->pool), shape->layers,
                                                        most_experts(shape));
    runner->sampler = sampler_create(runner->isa->kernels, runner->pool, shape->vocabulary);
    if (!runner->profile || !runner->sampler)
        return FAIL_MEMORY(error);
    runner->forward = forward_create(runner->model, runner->pool, runner->profile, limits, error);
    return runner->forward != NULL;
}

static void release_pool(struct runner *runner)
{
    sampler_destroy(runner->sampler);
    forward_destroy(runner->forward);
    if (!runner->host)
        pool_destroy(runner->pool);
    profile_destroy(runner->profile);
}

static bool reserve(struct runner *runner, const struct engine_config *config, size_t context,
                    size_t logit_rows, struct error *error)
{
    runner->batch = runner_sequence_config(config, context).batch;
    for (size_t i = 0; !runner->model->target && i < size_max(config->sequences, 1); i++) {
        runner->sequences[i] =
            sequence_create(runner->model, runner_sequence_config(config, context), error);
        if (!runner->sequences[i])
            return false;
    }
    runner->sequence = runner->sequences[0];
    runner->rows = calloc(runner->batch, sizeof *runner->rows);
    if (!runner->rows)
        return FAIL_MEMORY(error);
    return attach_pool(runner, (struct forward_limits){runner->batch, logit_rows, context}, error);
}

/* Turns one model's progress into that of both. */
struct load_progress {
    const struct progress *whole;
    uint64_t before, size, total;
};

static bool report_load(void *context, uint64_t done, uint64_t total)
{
    const struct load_progress *at = context;
    uint64_t share = (uint64_t)((double)done / (double)total * (double)at->size);
    return progress_report(at->whole, at->before + share, at->total);
}

/* A quick start returns before the weights are loaded, unless they must come from the disk. */
static bool read_weights(const struct runner *runner, const struct engine_config *config,
                         enum weight_loading loading, struct load_progress *at, struct error *error)
{
    at->before += at->size;
    at->size = runner->model->weight_bytes;
    if (!repack_begin(runner->model, loading, error))
        return false;
    placement_bind_copies(runner->model, runner->pool);
    return (config->quick_start && !config->lock_weights && repack_is_cached(runner->model)) ||
           repack_finish(runner->model, runner->pool, &(struct progress){report_load, at}, error);
}

static void choose_blas(const struct runner *runner, const struct runner *draft)
{
    if (!runner->model->quantized || (draft && !draft->model->quantized))
        blas_set_enabled(blas_address_space(pool_threads(runner->pool)) <=
                         quota_headroom().reservable);
}

bool runner_allocate(struct runner *runner, struct runner *draft,
                     const struct engine_config *config, size_t logit_rows, struct error *error)
{
    struct memory_plan plan = memory_plan_make(runner, draft, config, logit_rows, quota_headroom());
    memcpy(runner->note, plan.note, sizeof runner->note);
    runner->spare_bytes = plan.spare;
    const struct engine_config drafting = {.batch = config->batch, .sequences = config->sequences};
    struct load_progress at = {config->progress, .total = plan.weight_bytes};
    if (!reserve(runner, config, plan.context, logit_rows, error) ||
        (draft && !reserve(draft, &drafting, plan.context, 1, error)) ||
        !read_weights(runner, config, plan.loading, &at, error) ||
        (draft && !read_weights(draft, config, plan.loading, &at, error)))
        return false;
    choose_blas(runner, draft);
    return true;
}

/* Makes `next` the same runner on another pool. It is safe to destroy even if this fails. */
static bool move_to_pool(struct runner *next, struct pool *pool, struct error *error)
{
    struct forward_limits limits = next->forward->limits;
    next->pool = pool;
    next->profile = NULL;
    next->sampler = NULL;
    next->forward = NULL;
    return attach_pool(next, limits, error);
}

static void exchange_pools(struct runner *runner, struct runner *other)
{
    const struct runner before = *runner;
    runner->pool = other->pool;
    runner->profile = other->profile;
    runner->sampler = other->sampler;
    runner->forward = other->forward;
    *other = before;
}

bool runner_change_pool(struct runner *runner, struct runner *draft, struct pool *pool,
                        struct error *error)
{
    struct runner spare = *runner, spare_draft = {0};
    bool moved = move_to_pool(&spare, pool, error);
    if (moved && draft) {
        spare_draft = *draft;
        spare_draft.host = &spare;
        moved = move_to_pool(&spare_draft, pool, error);
    }
    if (moved)
        exchange_pools(runner, &spare);
    if (moved && draft)
        exchange_pools(draft, &spare_draft);
    release_pool(&spare_draft);
    release_pool(&spare);
    if (moved)
        choose_blas(runner, draft);
    return moved;
}

struct runner *runner_open(const struct engine_config *config, size_t logit_rows,
                           struct error *error)
{
    struct runner *runner = runner_load(config, NULL, error);
    if (runner && runner_allocate(runner, NULL, config, logit_rows, error))
        return runner;
    runner_close(runner);
    return NULL;
}

void runner_close(struct runner *runner)
{
    if (!runner)
        return;
    free(runner->rows);
    release_pool(runner);
    for (size_t i = 0; i < COUNT_OF(runner->sequences); i++)
        sequence_destroy(runner->sequences[i]);
    model_destroy(runner->model);
    if (!runner->host || runner->file != runner->host->file)
        model_file_close(runner->file);
    free(runner);
}

struct tokenizer *runner_create_tokenizer(const struct runner *runner, struct error *error)
{
    struct tokenizer *tokenizer = tokenizer_create(runner->file->metadata, error);
    size_t rows = runner->model->shape.vocabulary;
    if (tokenizer && tokenizer_size(tokenizer) <= rows)
        return tokenizer;
    if (tokenizer)
        error_set(error, "the vocabulary has %zu tokens, but there are weights for only %zu",
                  tokenizer_size(tokenizer), rows);
    error_prefix(error, "%s", runner->file->path);
    tokenizer_destroy(tokenizer);
    return NULL;
}

bool runner_has_tokens(const struct runner *runner, const int32_t *tokens, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((size_t)tokens[i] >= runner->model->shape.vocabulary)
            return false;
    return true;
}

size_t runner_take_checkpoints(struct sequence *sequence, const size_t *lengths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (lengths[i] > sequence->length)
            return lengths[i] - sequence->length + sequence->layout.undo_limit;
        sequence_checkpoint(sequence, lengths[i], lengths, count);
    }
    return SIZE_MAX;
}

bool runner_run_batch(const struct runner *runner, struct head_drafter *head,
                      const struct forward_batch *batch)
{
    if (head)
        head_drafter_prepare(head, runner->rows, batch->count);
    if (!forward_run(runner->forward, batch))
        return false;
    if (head)
        head_drafter_follow(head, batch);
    return true;
}

bool runner_feed_sequence(struct runner *runner, struct sequence *sequence, const struct feed *feed)
{
    for (size_t done = 0, count = 0;; done += count) {
        size_t limit = runner_take_checkpoints(sequence, feed->checkpoints, feed->checkpoint_count);
        if (done == feed->count)
            return true;
        count = size_min(feed->count - done, size_min(runner->batch, limit));
        for (size_t i = 0; i < count; i++)
            runner->rows[i] = (struct batch_row){
                .sequence = sequence,
                .position = sequence->length + i,
                .token = feed->tokens[done + i],
                .wants_logits = done + i + feed->logit_rows >= feed->count,
            };
        const struct forward_batch batch = {
            runner->rows, count, feed->phase == PHASE_DECODE ? count : 0, feed->cancel, NULL};
        if (!runner_run_batch(runner, feed->head, &batch))
            return false;
        sequence_commit(sequence, feed->tentative ? 0 : count);
        if (feed->head)
            head_drafter_keep(feed->head, &runner->rows[count - 1]);
    }
}
