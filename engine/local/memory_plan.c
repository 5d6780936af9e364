#include "engine/local/memory_plan.h"

#include <stdio.h>

#include "engine/base/text.h"

/* For the engine's thread, prompts and the conversation. */
static const uint64_t HEAP_MARGIN = 32 << 20;

/* Mapped weights can be dropped and read again, so they yield to a context of this size. */
static const size_t USEFUL_CONTEXT = 2048;
static const size_t LEAST_CONTEXT = 256;

struct run {
    const struct runner *runners[2];
    size_t count;
    const struct engine_config *config;
    size_t logit_rows;
    struct headroom headroom;
    uint64_t weights, copies;
};

/* A model's sizes are untrusted, so sums stop at a size that fits nowhere. */
static uint64_t add_times(uint64_t sum, uint64_t count, uint64_t size)
{
    const uint64_t most = UINT64_MAX / 8;
    return size > (most - sum) / count ? most : sum + count * size;
}

/* A draft model's caches are in F16. */
static uint64_t cache_bytes(const struct run *run, size_t context)
{
    uint64_t bytes = 0;
    struct sequence_config config = runner_sequence_config(run->config, context);
    for (size_t i = 0; i < run->count; i++) {
        bytes = add_times(bytes, size_max(run->config->sequences, 1),
                          sequence_size(run->runners[i]->model, config));
        config.key_type = config.value_type = CACHE_F16;
    }
    return bytes;
}

/* All that is allocated, except copies of weights. */
static uint64_t working_bytes(const struct run *run, size_t context)
{
    uint64_t bytes = add_times(cache_bytes(run, context), 1, HEAP_MARGIN);
    bytes = add_times(bytes, size_max(run->config->sequences, 1), 2 * context * sizeof(int32_t));
    for (size_t i = 0; i < run->count; i++) {
        const struct runner *runner = run->runners[i];
        const struct forward_limits limits = {runner_sequence_config(run->config, context).batch,
                                              i == 0 ? run->logit_rows : 1, context};
        struct error ignored;
        struct forward *trial = forward_create(runner->model, runner->pool, NULL, limits, &ignored);
        bytes = add_times(bytes, 1, trial ? trial->arena.size : UINT64_MAX);
        forward_destroy(trial);
    }
    return bytes;
}

/* The files are mapped already, so they need memory but no more address space. */
static bool fits(const struct run *run, size_t context, uint64_t weights, uint64_t copies)
{
    uint64_t working = working_bytes(run, context);
    return working + weights <= run->headroom.resident &&
           working + copies <= run->headroom.reservable;
}

static enum weight_loading choose_loading(const struct run *run, size_t context)
{
    uint64_t working = working_bytes(run, size_min(context, USEFUL_CONTEXT));
    uint64_t reserved = run->config->context ? working_bytes(run, context) : working;
    if (working + run->weights > run->headroom.resident)
        return LOAD_ON_DEMAND;
    return reserved + run->copies <= run->headroom.reservable ? LOAD_REPACKED : LOAD_MAPPED;
}

static size_t shrink_context(const struct run *run, size_t context, uint64_t copies)
{
    while (context > LEAST_CONTEXT &&
           !fits(run, context, context > USEFUL_CONTEXT ? run->weights : 0, copies))
        context = (size_t)1 << (63 - __builtin_clzll(context - 1));
    return context;
}

/* LongRoPE's long factors worsen short texts, and a context past the original one selects them. */
static size_t usual_context(const struct shape *shape)
{
    return shape_uses_long_rope(shape, shape->trained_context) ? shape->original_context
                                                               : shape->trained_context;
}

static void explain_default(const struct run *run, struct memory_plan *plan)
{
    const struct shape *shape = &run->runners[0]->model->shape;
    if (plan->context < usual_context(shape))
        snprintf(plan->note, sizeof plan->note,
                 "the context is %zu tokens, not %zu, to fit the %s of %s; -c sets another",
                 plan->context, usual_context(shape), text_of_size(plan->available).text,
                 plan->available < run->headroom.resident ? "memory that this process may take"
                                                          : "memory available");
    else if (plan->context < shape->trained_context)
        snprintf(plan->note, sizeof plan->note,
                 "the context is this model's original %zu tokens; -c gives up to %zu, with "
                 "LongRoPE's long factors, which make short chats a little worse",
                 plan->context, shape->trained_context);
}

uint64_t memory_plan_weight_bytes(const struct model_file *file)
{
    uint64_t size = 0;
    for (size_t i = 0; i < file->tensor_count; i++)
        size += file->tensors[i].size;
    return size;
}

struct memory_plan memory_plan_make(const struct runner *runner, const struct runner *draft,
                                    const struct engine_config *config, size_t logit_rows,
                                    struct headroom headroom)
{
    struct run run = {{runner, draft}, draft ? 2 : 1, config, logit_rows, .headroom = headroom};
    for (size_t i = 0; i < run.count; i++) {
        run.weights += memory_plan_weight_bytes(run.runners[i]->file);
        run.copies += repack_size(run.runners[i]->model);
    }
    struct memory_plan plan = {
        .context = config->context ? config->context : usual_context(&runner->model->shape),
        .weight_bytes = run.weights,
        .available = size_min(headroom.resident,
                              size_min(headroom.reservable, headroom.resident) + run.weights),
    };
    plan.loading = choose_loading(&run, plan.context);
    uint64_t copies = plan.loading == LOAD_REPACKED ? run.copies : 0;
    if (!config->context) {
        plan.context = shrink_context(&run, plan.context, copies);
        explain_default(&run, &plan);
    }
    plan.cache_bytes = cache_bytes(&run, plan.context);
    plan.fits = fits(&run, plan.context, run.weights, copies);
    return plan;
}
