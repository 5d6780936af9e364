#include "engine/backend/setup.h"

#include <stdio.h>

#include "engine/backend/known_drafters.h"
#include "engine/base/system_file.h"
#include "engine/base/text.h"
#include "engine/import/model_open.h"
#include "engine/threads/topology.h"

#ifndef BUILD_FLAGS /* the Makefile's */
#define BUILD_FLAGS ""
#endif

#ifdef __clang__
#define COMPILER "clang " __clang_version__
#else
#define COMPILER "gcc " __VERSION__
#endif

#define SET_TEXT(member, text) snprintf((member), sizeof(member), "%s", (text) ? (text) : "")

static void describe_build(struct profile_setup *setup)
{
    snprintf(setup->compiler, sizeof setup->compiler, "%.63s", COMPILER);
    snprintf(setup->flags, sizeof setup->flags, "%.255s", BUILD_FLAGS);
    setup->sanitized = strstr(BUILD_FLAGS, "-fsanitize=") != NULL;
#ifndef __OPTIMIZE__
    setup->unoptimized = 1;
#endif
}

void setup_describe_machine(struct profile_setup *setup, const struct topology *topology)
{
    describe_build(setup);
    setup->usable_cores = topology_usable_cores(topology);
    struct topology_sizes sizes = topology_sizes(topology);
    setup->l1_bytes = sizes.cache_bytes[0];
    setup->l2_bytes = sizes.cache_bytes[1];
    setup->l3_bytes = sizes.cache_bytes[2];
    setup->numa_nodes = sizes.memory_nodes;
    SET_TEXT(setup->cpu, topology_cpu_name(topology));
    SET_TEXT(setup->best_isa, instruction_set_find(NULL)->name);
    system_file_text("/sys/devices/system/cpu/cpu0/cpufreq", "scaling_governor", "",
                     setup->governor, sizeof setup->governor);
    system_file_numbers("/sys/devices/system/cpu/smt", "active", "", &setup->smt, 1);
}

static void count_weights(struct profile_setup *setup, const struct model *model)
{
    for (const struct matrix *matrix = model->matrices; matrix; matrix = matrix->next) {
        setup->parameters += matrix->rows * matrix->columns;
        setup->weight_bytes += matrix->rows * matrix->tiling.row_size;
    }
}

static void describe_model(struct profile_setup *setup, struct model *model,
                           const struct engine_config *config)
{
    static const char *const cache_formats[] = {[CACHE_F16] = "F16", [CACHE_Q8_0] = "Q8_0"};
    bool alike = config->key_type == config->value_type;
    snprintf(setup->cache_format, sizeof setup->cache_format, "%s%s%s",
             cache_formats[config->key_type], alike ? "" : "+",
             alike ? "" : cache_formats[config->value_type]);
    setup->vector_bits = model->kernels->tile_rows * 32; /* a row to each lane of floats */
    count_weights(setup, model);
    if (model->head)
        count_weights(setup, model->head);
}

static void name_drafter(struct profile_setup *setup, const struct model *draft)
{
    const struct model_file *file = draft->file;
    if (draft->target && file == draft->target->file) {
        snprintf(setup->drafter, sizeof setup->drafter, "its own MTP head");
        return;
    }
    /* A head's file has the name of its model in it. */
    struct span name = span_of(basename(file->path));
    if (!draft->target)
        metadata_get_text(file->metadata, "general.name", &name, IGNORED_ERROR);
    name.size = size_min(name.size, sizeof setup->drafter - sizeof setup->format - 1);
    name.size = text_valid_length(name);
    snprintf(setup->drafter, sizeof setup->drafter, "%.*s%s%s", (int)name.size, name.data,
             draft->target ? "" : " ", draft->target ? "" : model_file_format_name(file));
}

void setup_publish(struct profile *profile, const struct run_parts *parts)
{
    const struct engine_info *info = parts->info;
    struct profile_setup setup = {
        .context = info->context,
        .batch = info->batch,
        .exact = info->exact,
        .lacks_drafter = parts->lacks_drafter,
        .scratch_bytes = parts->scratch_bytes,
        .cache_bytes = parts->cache_bytes,
    };
    memcpy(setup.model, info->name, sizeof setup.model);
    memcpy(setup.server, info->host, sizeof setup.server);
    SET_TEXT(setup.format, info->format);
    SET_TEXT(setup.isa, info->isa);
    if (parts->model) {
        setup_describe_machine(&setup, pool_topology(parts->pool));
        setup.pinned = topology_pins(pool_topology(parts->pool), pool_threads(parts->pool));
        describe_model(&setup, parts->model, parts->config);
        const char *known = parts->lacks_drafter ? known_drafter_for(parts->model) : NULL;
        SET_TEXT(setup.known_drafter, known);
    }
    if (parts->draft)
        name_drafter(&setup, parts->draft);
    profile_publish(profile, &setup);
}
