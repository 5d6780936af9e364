#include "engine/local/pairing.h"

#include "engine/local/draft_candidates.h"
#include "engine/local/draft_window.h"
#include "engine/local/memory_plan.h"

/* Without this share of the model's size to spare, no drafter would fit. */
static const uint64_t LEAST_SPARE_DIVISOR = 16;

/* The model's own load is complete, but the user may still stop this one. */
static bool report_complete(void *context, uint64_t done UNUSED, uint64_t total UNUSED)
{
    const struct progress *const *whole = context;
    return progress_report(*whole, 1, 1);
}

/* What a head's cache adds to each of its target's sequences. */
static uint64_t head_cache_bytes(const struct runner *draft)
{
    const struct runner *host = draft->host;
    uint64_t size = sequence_size(host->model, host->sequence->config);
    return size - size_min(host->sequence->arena.size, size);
}

static bool fits(const struct runner *draft, const struct engine_config *config, uint64_t spare)
{
    uint64_t head_cache = head_cache_bytes(draft);
    if (head_cache > spare / config->sequences)
        return false;
    const struct headroom headroom = {spare - head_cache * config->sequences,
                                      quota_headroom().reservable};
    return memory_plan_make(draft, NULL, config, 1, headroom).fits;
}

/* Replaces the host's sequences, all or none, by ones that have room for a head's cache. */
static bool widen_sequences(struct runner *host, size_t count)
{
    struct sequence *wider[ENGINE_MAX_SEQUENCES];
    size_t made = 0;
    while (made < count &&
           (wider[made] = sequence_create(host->model, host->sequence->config, IGNORED_ERROR)))
        made++;
    for (size_t i = 0; i < made; i++) {
        sequence_destroy(made == count ? host->sequences[i] : wider[i]);
        if (made == count)
            host->sequences[i] = wider[i];
    }
    host->sequence = host->sequences[0];
    return made == count;
}

static bool allocate(struct runner *draft, const struct engine_config *main, uint64_t spare)
{
    const struct model *model = draft->model;
    const struct progress *whole = main->progress;
    struct engine_config config = *main;
    config.progress = &(struct progress){report_complete, &whole};
    config.sequences = size_max(main->sequences, 1);
    config.key_type = config.value_type = CACHE_F16;
    config.context = draft->host->sequence->config.capacity;
    if (!model->target)
        config.context =
            size_min(config.context, size_min(model->shape.trained_context, DRAFT_WINDOW_CONTEXT));
    bool caches_in_host = model->target && model->stateful_layers > 0;
    return fits(draft, &config, spare) && runner_allocate(draft, NULL, &config, 1, IGNORED_ERROR) &&
           (!caches_in_host || widen_sequences(draft->host, config.sequences));
}

struct pairing pairing_find(const struct engine_config *config, struct runner *host)
{
    uint64_t spare = host->spare_bytes / size_max(config->processes, 1);
    if (!config->list_draft_files || spare < host->model->token_bytes / LEAST_SPARE_DIVISOR)
        return (struct pairing){0};
    SCOPED(draft_candidates_free) struct draft_candidates candidates = {0};
    draft_candidates_find(&candidates, config, host->model);
    bool any_loads = false;
    for (size_t i = 0; i < candidates.count; i++) {
        const struct engine_config source = {candidates.items[i].path, .isa = config->isa};
        struct runner *draft = runner_load(&source, host, IGNORED_ERROR);
        if (draft && allocate(draft, config, spare))
            return (struct pairing){.draft = draft};
        any_loads |= draft != NULL;
        host->model->head = NULL;
        runner_close(draft);
    }
    return (struct pairing){.none_on_disk = !any_loads};
}
