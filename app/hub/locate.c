#include "app/hub/locate.h"

#include <errno.h>
#include <strings.h>
#include <sys/stat.h>

#include "app/hub/hub.h"
#include "app/hub/kept.h"

struct source {
    struct path path;
    struct hub_name hub; /* zeroed for a model that was named by its path */
    bool is_folder;
};

/* "models/llama.gguf" has the form of a name on the Hub, but is a file that is missing. */
static bool means_hub(const char *name, struct hub_name *hub)
{
    return !path_ends_with(name, ".gguf") && !path_ends_with(name, ".safetensors") &&
           hub_name_parse(name, hub);
}

static bool find_source(const char *name, struct source *source, struct error *error)
{
    struct stat status;
    *source = (struct source){0};
    if (stat(name, &status) == 0) {
        source->is_folder = S_ISDIR(status.st_mode);
        return path_format(&source->path, error, "%s", name);
    }
    int cause = errno;
    if (!means_hub(name, &source->hub))
        return FAIL(error, "%s: %s; a model is a GGUF file, a checkpoint folder or owner/repo",
                    name, strerror(cause));
    if (!hub_find(&source->hub, &source->path, error))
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

char *locate_source(const char *name, struct error *error)
{
    struct source source;
    return find_source(name, &source, error) ? copy_of(&source.path, error) : NULL;
}

char *locate_runnable(const char *name, const char *quant, struct error *error)
{
    if (quant && strcasecmp(quant, "none") == 0)
        return locate_source(name, error);
    const struct recipe *recipe = recipe_find(quant ? quant : "Q8_0", error);
    if (!recipe) {
        error_prefix(error, "--quant");
        error->wrong_usage = true;
        return NULL;
    }
    struct source source;
    if (!find_source(name, &source, error))
        return NULL;
    if (source.is_folder) {
        struct path kept;
        const char *label = *source.hub.repo ? source.hub.repo : NULL;
        return kept_conversion(source.path.text, label, recipe, &kept, error)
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
