#include "app/report/ceilings_cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

#include "app/hub/paths.h"
#include "app/report/fields.h"
#include "engine/format/json_file.h"
#include "engine/format/staged_file.h"
#include "engine/measure/ceilings.h"

enum {
    CACHE_VERSION = 1 /* changes with the probes */
};

/* Machines that share a home, and versions, each have files of their own. */
static bool cache_path(const struct profile_setup *setup, struct path *path, struct error *error)
{
    char machine[256];
    snprintf(machine, sizeof machine, "%s %s %" PRIu64 " %" PRIu64 " %" PRIu64, setup->cpu,
             setup->best_isa, setup->usable_cores, setup->l3_bytes, setup->numa_nodes);
    char name[96];
    snprintf(name, sizeof name, "vitro/ceilings/v%d-%08x-t%" PRIu64 ".json", CACHE_VERSION,
             (unsigned)XXH32(machine, strlen(machine), 0), ceilings_threads(setup));
    return path_in_user_cache(path, name, error);
}

bool ceilings_load(const struct profile_setup *setup, struct profile_ceilings *ceilings)
{
    struct error ignored;
    struct path path;
    struct json_file file = {0};
    *ceilings = (struct profile_ceilings){0};
    bool read = cache_path(setup, &path, &ignored) &&
                json_file_open_path(&file, path.text, &ignored) &&
                fields_read(file.root, ceilings_fields, ceilings, &ignored);
    json_file_close(&file);
    return read && ceilings->memory_bytes && ceilings->cache_bytes &&
           ceilings->integer_operations && ceilings->float_operations;
}

void ceilings_store(const struct profile_setup *setup, const struct profile_ceilings *ceilings)
{
    struct error ignored;
    struct path path;
    json_t *root =
        fields_add(json_pack("{ss si}", "format", "vitro-ceilings", "version", CACHE_VERSION),
                   ceilings_fields, ceilings);
    char *text = json_dumps(root, JSON_INDENT(2));
    if (text && cache_path(setup, &path, &ignored) && path_make_parents(path.text, &ignored))
        staged_file_put(path.text, span_of(text), &ignored);
    free(text);
    json_decref(root);
}
