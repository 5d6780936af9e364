#include "app/profile/ceilings_cache.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "app/base/paths.h"
#include "app/profile/fields.h"
#include "engine/base/json_file.h"
#include "engine/base/staged_file.h"
#include "engine/bench/ceilings.h"

enum {
    CACHE_VERSION = 1, /* changes with the probes */
    FRESH_SECONDS = 7 * 24 * 60 * 60,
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

enum cached_ceilings ceilings_load(const struct profile_setup *setup,
                                   struct profile_ceilings *ceilings)
{
    struct error ignored;
    struct path path;
    struct stat status;
    struct json_file file = {0};
    struct profile_ceilings read = {0};
    bool whole = cache_path(setup, &path, &ignored) && stat(path.text, &status) == 0 &&
                 json_file_open_path(&file, path.text, &ignored) &&
                 fields_read(file.root, ceilings_fields, &read, &ignored) && read.memory_bytes &&
                 read.cache_bytes && read.integer_operations && read.float_operations;
    json_file_close(&file);
    *ceilings = whole ? read : (struct profile_ceilings){0};
    if (!whole)
        return CACHED_NONE;
    return difftime(time(NULL), status.st_mtime) < FRESH_SECONDS ? CACHED_FRESH : CACHED_OLD;
}

void ceilings_forget(const struct profile_setup *setup)
{
    struct error ignored;
    struct path path;
    if (cache_path(setup, &path, &ignored))
        unlink(path.text);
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
