#include "app/hub/locate.h"

#include <errno.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/base/file_kind.h"
#include "app/hub/cache.h"
#include "app/hub/compatibility.h"
#include "app/hub/conversion_cache.h"
#include "app/hub/hub.h"
#include "app/hub/ollama.h"

struct model_source {
    struct path path;
    struct hub_name hub; /* zeroed for a model that was named by its path */
    bool is_folder;
};

/* "models/llama.gguf" has the form of a name on the Hub, but is a file that is missing. */
static bool means_hub(const char *name, struct hub_name *hub)
{
    return !is_model_path(name) && hub_name_parse(name, hub);
}

bool locate_defaults(const char *name, json_t **defaults, struct error *error)
{
    struct path manifest;
    *defaults = NULL;
    if (access(name, F_OK) == 0 || !ollama_find(name, &manifest) ||
        ollama_read_defaults(&manifest, defaults, error))
        return true;
    error_prefix(error, "%s", name);
    return false;
}

static bool find_conversion(const char *name, struct path *path)
{
    struct catalog kept = {0};
    struct error ignored;
    bool listed = conversion_cache_list(&kept, &ignored), found = false;
    for (size_t i = 0; listed && !found && i < kept.count; i++)
        found = strcmp(kept.entries[i].name, name) == 0 &&
                path_format(path, &ignored, "%s", kept.entries[i].path);
    catalog_free(&kept);
    return found;
}

static bool find_source(const char *name, enum hub_purpose purpose, struct model_source *source,
                        struct error *error)
{
    struct stat status;
    *source = (struct model_source){0};
    if (stat(name, &status) == 0) {
        source->is_folder = S_ISDIR(status.st_mode);
        return path_format(&source->path, error, "%s", name);
    }
    int cause = errno;
    struct path manifest;
    if (ollama_find(name, &manifest))
        return ollama_weights(&manifest, &source->path, error);
    if (!means_hub(name, &source->hub))
        return find_conversion(name, &source->path) ||
               FAIL(error,
                    "%s: %s; a model is a GGUF file, a checkpoint folder or owner/repo, or a name "
                    "from vitro models",
                    name, strerror(cause));
    if (!hub_find(&source->hub, purpose, &source->path, error))
        return false;
    source->is_folder = !path_ends_with(source->path.text, ".gguf");
    return true;
}

static char *copy_of(const struct path *path, struct error *error)
{
    char *copy = strdup(path->text);
    if (!copy)
        error_set(error, "out of memory");
    return copy;
}

static char *find_published(const char *name, enum hub_purpose purpose, struct error *error)
{
    struct model_source source;
    return find_source(name, purpose, &source, error) ? copy_of(&source.path, error) : NULL;
}

char *locate_source(const char *name, struct error *error)
{
    return find_published(name, HUB_TO_READ, error);
}

static char *find_runnable(const char *name, const char *quant, struct error *error)
{
    if (quant && strcasecmp(quant, "none") == 0)
        return find_published(name, HUB_TO_RUN, error);
    const struct recipe *recipe = recipe_find(quant ? quant : "Q8_0", error);
    if (!recipe) {
        error_prefix(error, "--quant");
        error->wrong_usage = true;
        return NULL;
    }
    struct model_source source;
    if (!find_source(name, HUB_TO_RUN, &source, error))
        return NULL;
    if (source.is_folder) {
        struct path kept;
        const char *label = *source.hub.repo ? source.hub.repo : NULL;
        return conversion_cache_get(source.path.text, label, recipe, &kept, error)
                   ? copy_of(&kept, error)
                   : NULL;
    }
    if (!quant)
        return copy_of(&source.path, error);
    error_set(error,
              "%s: --quant is for checkpoints, and a GGUF file is used as it is; vitro quantize "
              "makes another",
              name);
    error->wrong_usage = true;
    return NULL;
}

char *locate_runnable(const char *name, const char *quant, struct error *error)
{
    char *path = find_runnable(name, quant, error);
    if (path)
        compatibility_warn_of_size(name, path);
    return path;
}

/* The snapshot of a Hub name that is cached; otherwise the name itself. Nothing is downloaded. */
static const char *find_folder(const char *name, struct path *snapshot)
{
    struct hub_name hub;
    struct hub_cache cache;
    struct error ignored;
    bool is_cached = access(name, F_OK) != 0 && means_hub(name, &hub) &&
                     hub_cache_locate(&cache, &hub, &ignored) && hub_cache_find(&cache, snapshot);
    return is_cached ? snapshot->text : name;
}

bool locate_conversions(const char *name, struct catalog *found, struct error *error)
{
    struct path snapshot;
    const char *folder = find_folder(name, &snapshot);
    struct catalog kept = {0};
    bool ok = conversion_cache_list(&kept, error), any = false;
    for (size_t i = 0; ok && i < kept.count; i++) {
        const struct catalog_entry *entry = &kept.entries[i];
        if (strcmp(entry->name, name) != 0 && strcmp(entry->path, name) != 0 &&
            !conversion_cache_is_from(entry->name, folder))
            continue;
        any = true;
        ok = catalog_add(found, entry->store, entry->name, entry->path, entry->size, error);
    }
    catalog_free(&kept);
    return ok && (any || FAIL(error,
                              "%s: vitro has no conversion of this name, and removes nothing else; "
                              "see vitro models",
                              name));
}
