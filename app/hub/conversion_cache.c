/* A kept file is LABEL-PLACE-TYPE-vVERSION-STATE.gguf. PLACE is a hash of the folder's path, and
 * STATE one of its files' names, sizes and times. */
#include "app/hub/conversion_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/hub/repository.h"
#include "engine/base/buffer.h"
#include "engine/import/convert.h"
#include "engine/import/model_open.h"

#define CONVERSIONS_FOLDER "vitro/models"

struct conversion_name {
    struct path folder;
    struct path stem; /* up to TYPE */
};

static int is_model_part(const struct dirent *entry)
{
    return path_ends_with(entry->d_name, ".safetensors") ||
           path_ends_with(entry->d_name, ".json") || path_ends_with(entry->d_name, ".jinja");
}

static void describe_file(const char *folder, const char *name, struct buffer *state)
{
    struct path path;
    struct error ignored;
    struct stat status;
    if (path_format(&path, &ignored, "%s/%s", folder, name) && stat(path.text, &status) == 0)
        buffer_printf(state, "%s %lld %lld.%ld\n", name, (long long)status.st_size,
                      (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

static bool digest_state(const char *folder, struct digest *digest, struct error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_model_part, versionsort);
    if (count < 0)
        return FAIL(error, "%s: %s", folder, strerror(errno));
    struct buffer state = {0};
    for (int i = 0; i < count; i++) {
        describe_file(folder, entries[i]->d_name, &state);
        free(entries[i]);
    }
    free(entries);
    bool ok =
        state.failed ? FAIL_MEMORY(error) : digest_of_text(buffer_span(&state), digest, error);
    buffer_free(&state);
    return ok;
}

static void remove_stale(const struct conversion_name *name, const char *current)
{
    DIR *folder = opendir(name->folder.text);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (text_after(entry->d_name, name->stem.text) && path_ends_with(entry->d_name, ".gguf") &&
            !path_ends_with(current, entry->d_name))
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    closedir(folder);
}

/* A file that was damaged after it was made is made again. */
static bool is_usable(const char *path)
{
    struct error ignored;
    struct model_file *file = model_file_open(path, &ignored);
    bool opened = file != NULL;
    model_file_close(file);
    return opened;
}

static bool convert(const char *folder, const char *label, const struct recipe *recipe,
                    const char *kept, struct error *error)
{
    struct model_file *source = model_file_open(folder, error);
    struct pool *pool = source ? pool_create(0, error) : NULL;
    struct console_bar bar;
    char job[sizeof bar.label];
    snprintf(job, sizeof job, "converting %s to %s, once", label, recipe->name);
    console_bar_begin(&bar, job);
    bool converted = pool && convert_model(source, recipe, kept, pool, &bar.progress, error);
    console_bar_end(&bar);
    pool_destroy(pool);
    model_file_close(source);
    return converted;
}

bool conversion_cache_get(const char *folder, const char *label, const struct recipe *recipe,
                          struct path *kept, struct error *error)
{
    struct conversion_name name;
    struct path real, lock_path;
    struct digest place, state;
    if (!realpath(folder, real.text))
        return FAIL(error, "%s: %s", folder, strerror(errno));
    if (!label)
        label = strrchr(real.text, '/') + 1;
    if (!digest_of_text(span_of(real.text), &place, error) ||
        !digest_state(folder, &state, error) ||
        !path_in_user_cache(&name.folder, CONVERSIONS_FOLDER, error) ||
        !path_format(&name.stem, error, "%.128s-%.8s-%s-", label, place.text, recipe->name) ||
        !path_format(kept, error, "%s/%sv%d-%.8s.gguf", name.folder.text, name.stem.text,
                     CONVERT_VERSION, state.text) ||
        !path_format(&lock_path, error, "%s/.lock", name.folder.text))
        return false;
    if (is_usable(kept->text))
        return true;
    int lock = path_lock(lock_path.text, "converting a model", error);
    if (lock < 0)
        return path_advise(error, "set XDG_CACHE_HOME to a folder that can keep the converted "
                                  "model, or give --quant none");
    bool ready = is_usable(kept->text) || convert(folder, label, recipe, kept->text, error);
    if (ready)
        remove_stale(&name, kept->text);
    close(lock);
    return ready;
}

static bool add_conversion(struct catalog *catalog, const char *folder, const struct hub_file *file,
                           struct error *error)
{
    if (fnmatch("*-*-*-v[0-9]*-*.gguf", file->path, FNM_PATHNAME) != 0)
        return true;
    const char *state = strrchr(file->path, '-');
    const char *version = memrchr(file->path, '-', (size_t)(state - file->path));
    struct path name, path;
    return path_format(&name, error, "%.*s", (int)(version - file->path), file->path) &&
           path_format(&path, error, "%s/%s", folder, file->path) &&
           catalog_add(catalog, STORE_CONVERTED, name.text, path.text, file->size, error);
}

bool conversion_cache_list(struct catalog *catalog, struct error *error)
{
    struct path folder;
    struct error no_home;
    if (!path_in_user_cache(&folder, CONVERSIONS_FOLDER, &no_home))
        return true;
    struct hub_listing listing = {0};
    bool ok = listing_add_folder(&listing, folder.text, error);
    for (size_t i = 0; ok && i < listing.count; i++)
        ok = add_conversion(catalog, folder.text, &listing.files[i], error);
    listing_free(&listing);
    return ok;
}

bool conversion_cache_is_from(const char *name, const char *folder)
{
    struct path real, mark;
    struct digest place;
    struct error ignored;
    return realpath(folder, real.text) && digest_of_text(span_of(real.text), &place, &ignored) &&
           path_format(&mark, &ignored, "-%.8s-", place.text) && strstr(name, mark.text);
}
