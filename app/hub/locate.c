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
#include "app/options/config.h"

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
    return access(name, F_OK) == 0 || !ollama_find(name, &manifest) ||
           ollama_read_defaults(&manifest, defaults, error) || FAIL_IN(error, "%s", name);
}

static bool find_conversion(const char *name, struct path *path)
{
    SCOPED(catalog_free) struct catalog matches = {0};
    return catalog_list_conversions(&matches, name, NULL, IGNORED_ERROR) && matches.count > 0 &&
           path_format(path, IGNORED_ERROR, "%s", matches.entries[0].path);
}

static bool search_stores(const char *name, enum hub_purpose purpose, struct model_source *source,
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

/* The user may have typed an alias, and would not recognize the model's own. */
static bool find_source(const char *name, enum hub_purpose purpose, struct model_source *source,
                        struct error *error)
{
    if (search_stores(name, purpose, source, error))
        return true;
    json_auto_t *aliases = config_read_aliases(IGNORED_ERROR);
    for (void *at = json_object_iter(aliases); at; at = json_object_iter_next(aliases, at))
        if (strcmp(json_string_value(json_object_iter_value(at)), name) == 0)
            return FAIL_IN(error, "alias %s in the config file", json_object_iter_key(at));
    return false;
}

static char *copy_of(const struct path *path, struct error *error)
{
    char *copy = strdup(path->text);
    return copy ? copy : FAIL_NULL_MEMORY(error);
}

char *locate_source(const char *name, struct error *error)
{
    struct model_source source;
    return find_source(name, HUB_TO_READ, &source, error) ? copy_of(&source.path, error) : NULL;
}

char *locate_runnable(const char *name, const char *quant, struct error *error)
{
    bool converts = !quant || strcasecmp(quant, "none") != 0;
    const struct recipe *recipe = converts ? recipe_find(quant ? quant : "Q8_0", error) : NULL;
    if (converts && !recipe) {
        error_prefix(error, "--quant");
        error->wrong_usage = true;
        return NULL;
    }
    struct model_source source;
    if (!find_source(name, HUB_TO_RUN, &source, error))
        return NULL;
    if (converts && quant && !source.is_folder) {
        error_set(error,
                  "%s: --quant is for checkpoints, and a GGUF file is used as it is; vitro "
                  "quantize makes another",
                  name);
        error->wrong_usage = true;
        return NULL;
    }
    struct path path = source.path;
    const char *label = *source.hub.repo ? source.hub.repo : NULL;
    if (converts && source.is_folder &&
        !conversion_cache_get(source.path.text, label, recipe, &path, error))
        return NULL;
    compatibility_warn_of_size(name, path.text);
    return copy_of(&path, error);
}

/* The snapshot of a Hub name that is cached; otherwise the name itself. Nothing is downloaded. */
static const char *find_folder(const char *name, struct path *snapshot)
{
    struct hub_name hub;
    struct hub_cache cache;
    bool is_cached = access(name, F_OK) != 0 && means_hub(name, &hub) &&
                     hub_cache_locate(&cache, &hub, IGNORED_ERROR) &&
                     hub_cache_find(&cache, snapshot);
    return is_cached ? snapshot->text : name;
}

bool locate_on_disk(const char *name, struct path *path)
{
    struct path manifest, snapshot;
    const char *found = find_folder(name, &snapshot);
    if (access(name, F_OK) != 0 && ollama_find(name, &manifest))
        return ollama_weights(&manifest, path, IGNORED_ERROR);
    return access(found, F_OK) == 0 ? path_format(path, IGNORED_ERROR, "%s", found)
                                    : find_conversion(name, path);
}

bool locate_conversions(const char *name, struct catalog *found, struct error *error)
{
    struct path snapshot;
    SCOPED(catalog_free) struct catalog matches = {0};
    bool ok = catalog_list_conversions(&matches, name, find_folder(name, &snapshot), error);
    bool any = matches.count > 0;
    for (size_t i = 0; ok && i < matches.count; i++) {
        const struct catalog_entry *entry = &matches.entries[i];
        ok = catalog_add(found, entry->store, entry->name, entry->path, entry->size, error);
    }
    return ok && (any || FAIL(error,
                              "%s: vitro has no conversion of this name, and removes nothing else; "
                              "see vitro models",
                              name));
}
