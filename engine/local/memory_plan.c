#include "engine/local/memory_plan.h"

#include <stdio.h>

#include "engine/base/text.h"
#include "engine/local/head_drafter.h"
#include "engine/threads/topology.h"

/* For the engine's thread, prompts and the conversation. */
static const uint64_t HEAP_MARGIN = 32 << 20;

/* Mapped weights can be dropped and read again, so a context up to this size has priority. */
static const size_t USEFUL_CONTEXT = 2048;
static const size_t LEAST_CONTEXT = 256;

struct memory_needs {
    const struct runner *runners[2];
    size_t count;
    const struct engine_config *config;
    size_t logit_rows;
    struct headroom headroom;
    uint64_t weights;
    uint64_t copies, optional_copies;
};

/* A model's sizes are untrusted, so sums saturate. */
static uint64_t add_times(uint64_t sum, uint64_t count, uint64_t size)
{
    const uint64_t most = UINT64_MAX / 8;
    return size > (most - sum) / count ? most : sum + count * size;
}

/* A draft model's caches are in F16. A head's are part of its target's. */
static uint64_t cache_bytes(const struct memory_needs *needs, size_t context)
{
    uint64_t bytes = 0;
    struct sequence_config config = runner_sequence_config(needs->config, context);
    for (size_t i = 0; i < needs->count && !needs->runners[i]->model->target; i++) {
        bytes = add_times(bytes, size_max(needs->config->sequences, 1),
                          sequence_size(needs->runners[i]->model, config));
        config.key_type = config.value_type = CACHE_F16;
    }
    return bytes;
}

/* All that is allocated, except copies of weights. */
static uint64_t working_bytes(const struct memory_needs *needs, size_t context)
{
    uint64_t bytes = add_times(cache_bytes(needs, context), 1, HEAP_MARGIN);
    bytes = add_times(bytes, size_max(needs->config->sequences, 1), 2 * context * sizeof(int32_t));
    for (size_t i = 0; i < needs->count; i++) {
        const struct runner *runner = needs->runners[i];
        const struct forward_limits limits = {runner_sequence_config(needs->config, context).batch,
                                              i == 0 ? needs->logit_rows : 1, context};
        struct forward *forward =
            forward_create(runner->model, runner->pool, NULL, limits, IGNORED_ERROR);
        bytes = add_times(bytes, 1, forward ? forward->arena.size : UINT64_MAX);
        forward_destroy(forward);
        if (runner->model->target)
            bytes = add_times(bytes, 1, head_drafter_size(runner->model, limits.rows));
    }
    return bytes;
}

/* The files are mapped already, so they need memory but no more address space. */
static bool fits(const struct memory_needs *needs, size_t context, uint64_t weights,
                 uint64_t copies)
{
    uint64_t working = working_bytes(needs, context);
    return working + weights <= needs->headroom.resident &&
           working + copies <= needs->headroom.reservable;
}

static enum weight_loading choose_loading(const struct memory_needs *needs, size_t context)
{
    uint64_t working = working_bytes(needs, size_min(context, USEFUL_CONTEXT));
    uint64_t reserved = needs->config->context ? working_bytes(needs, context) : working;
    if (working + needs->weights > needs->headroom.resident)
        return LOAD_ON_DEMAND;
    return reserved + needs->copies <= needs->headroom.reservable ? LOAD_SHARED : LOAD_MAPPED;
}

/* Optional copies are made only if they neither shrink the context nor push the file out of the
 * page cache. */
static bool has_room_for_optional_copies(const struct memory_needs *needs, size_t context)
{
    uint64_t copies = needs->copies + needs->optional_copies;
    return fits(needs, size_min(context, USEFUL_CONTEXT), needs->weights + needs->optional_copies,
                copies) &&
           working_bytes(needs, context) + copies <= needs->headroom.reservable;
}

/* Ranks share the file's pages, unless each can have a copy on a memory node of its own. */
static bool shares_file(const struct runner *runner, const struct engine_config *config)
{
    const struct topology *topology = pool_topology(runner->pool);
    return config->processes >
           (topology_is_within_one_node(topology) ? topology_sizes(topology).machine_nodes : 1);
}

static size_t shrink_context(const struct memory_needs *needs, size_t context, uint64_t copies)
{
    while (context > LEAST_CONTEXT &&
           !fits(needs, context, context > USEFUL_CONTEXT ? needs->weights : 0, copies))
        context = (size_t)1 << (63 - __builtin_clzll(context - 1));
    return context;
}

/* LongRoPE's long factors worsen short texts, and a context past the original one selects them. */
static size_t usual_context(const struct shape *shape)
{
    return shape_uses_long_rope(shape, shape->trained_context) ? shape->original_context
                                                               : shape->trained_context;
}

static void explain_default(const struct memory_needs *needs, struct memory_plan *plan)
{
    const struct shape *shape = &needs->runners[0]->model->shape;
    if (plan->context < usual_context(shape))
        snprintf(plan->note, sizeof plan->note,
                 "the context is %zu tokens, not %zu, to fit the %s of %s; -c sets another",
                 plan->context, usual_context(shape), text_of_size(plan->available).text,
                 plan->available < needs->headroom.resident ? "memory that this process may take"
                                                            : "memory available");
    else if (plan->context < shape->trained_context)
        snprintf(plan->note, sizeof plan->note,
                 "the context is this model's original %zu tokens; -c gives up to %zu, with "
                 "LongRoPE's long factors, which make short chats a little worse",
                 plan->context, shape->trained_context);
}

struct memory_plan memory_plan_make(const struct runner *runner, const struct runner *draft,
                                    const struct engine_config *config, size_t logit_rows,
                                    struct headroom headroom)
{
    struct memory_needs needs = {
        {runner, draft}, draft ? 2 : 1, config, logit_rows, .headroom = headroom};
    for (size_t i = 0; i < needs.count; i++) {
        needs.weights += needs.runners[i]->model->weight_bytes;
        size_t copies = repack_size(needs.runners[i]->model, LOAD_SHARED);
        needs.copies += copies;
        needs.optional_copies += repack_size(needs.runners[i]->model, LOAD_REPACKED) - copies;
    }
    struct memory_plan plan = {
        .context = config->context ? config->context : usual_context(&runner->model->shape),
        .weight_bytes = needs.weights,
        .available = size_min(headroom.resident,
                              size_min(headroom.reservable, headroom.resident) + needs.weights),
    };
    plan.loading = choose_loading(&needs, plan.context);
    uint64_t copies = plan.loading == LOAD_SHARED ? needs.copies : 0;
    if (!config->context) {
        plan.context = shrink_context(&needs, plan.context, copies);
        explain_default(&needs, &plan);
    }
    if (plan.loading == LOAD_SHARED && !shares_file(runner, config) &&
        has_room_for_optional_copies(&needs, plan.context))
        plan.loading = LOAD_REPACKED;
    plan.cache_bytes = cache_bytes(&needs, plan.context);
    plan.fits = fits(&needs, plan.context, needs.weights, copies);
    uint64_t needed = working_bytes(&needs, plan.context) + needs.weights;
    plan.spare = plan.fits ? headroom.resident - needed : 0;
    return plan;
}
