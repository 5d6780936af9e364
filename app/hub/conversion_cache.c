/* A cached file is named LABEL-PLACE-TYPE-vVERSION-STATE.gguf. PLACE is a hash of the folder's
 * path, and STATE one of its files' names, sizes and times. */
#include "app/hub/conversion_cache.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/hub/digest.h"
#include "engine/base/buffer.h"
#include "engine/base/text.h"
#include "engine/import/convert.h"
#include "engine/import/model_open.h"

static int is_checkpoint_file(const struct dirent *entry)
{
    return path_ends_with(entry->d_name, ".safetensors") ||
           path_ends_with(entry->d_name, ".json") || path_ends_with(entry->d_name, ".jinja");
}

static bool digest_state(const char *folder, struct digest *digest, struct error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_checkpoint_file, versionsort);
    if (count < 0)
        return FAIL(error, "%s: %s", folder, strerror(errno));
    SCOPED_BUFFER state = {0};
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        struct path path;
        struct stat status;
        if (path_format(&path, error, "%s/%s", folder, name) && stat(path.text, &status) == 0)
            buffer_printf(&state, "%s %lld %lld.%ld\n", name, (long long)status.st_size,
                          (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
        free(entries[i]);
    }
    free(entries);
    return state.failed ? FAIL_MEMORY(error) : digest_of_text(buffer_span(&state), digest, error);
}

static void remove_stale(const char *cache, const char *stem, const char *current)
{
    DIR *folder = opendir(cache);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (text_after(entry->d_name, stem) && path_ends_with(entry->d_name, ".gguf") &&
            !path_ends_with(current, entry->d_name))
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    closedir(folder);
}

/* A damaged file is converted again. */
static bool is_usable(const char *path)
{
    struct model_file *file = model_file_open(path, IGNORED_ERROR);
    bool opened = file != NULL;
    model_file_close(file);
    return opened;
}

static bool convert(const char *folder, const char *label, const struct recipe *recipe,
                    const char *cached, struct error *error)
{
    struct model_file *source = model_file_open(folder, error);
    struct pool *pool = source ? pool_create(0, error) : NULL;
    struct console_bar bar;
    char job[sizeof bar.label];
    snprintf(job, sizeof job, "converting %s to %s, once", label, recipe->name);
    console_bar_begin(&bar, job);
    bool converted = pool && convert_model(source, recipe, cached, pool, &bar.progress, error);
    console_bar_end(&bar);
    pool_destroy(pool);
    model_file_close(source);
    return converted;
}

bool conversion_cache_get(const char *folder, const char *label, const struct recipe *recipe,
                          struct path *cached, struct error *error)
{
    struct path real, cache, stem, lock_path;
    struct digest place, state;
    if (!realpath(folder, real.text))
        return FAIL(error, "%s: %s", folder, strerror(errno));
    if (!label)
        label = strrchr(real.text, '/') + 1;
    if (!digest_of_text(span_of(real.text), &place, error) ||
        !digest_state(folder, &state, error) || !conversion_cache_folder(&cache, error) ||
        !path_format(&stem, error, "%.128s-%.8s-%s-", label, place.text, recipe->name) ||
        !path_format(cached, error, "%s/%sv%d-%.8s.gguf", cache.text, stem.text, CONVERT_VERSION,
                     state.text) ||
        !path_format(&lock_path, error, "%s/.lock", cache.text))
        return false;
    if (is_usable(cached->text))
        return true;
    int lock = path_lock(lock_path.text, "converting a model", error);
    if (lock < 0)
        return path_advise(error, "set XDG_CACHE_HOME to a folder that can keep the converted "
                                  "model, or give --quant none");
    bool ready = is_usable(cached->text) || convert(folder, label, recipe, cached->text, error);
    if (ready)
        remove_stale(cache.text, stem.text, cached->text);
    close(lock);
    return ready;
}

bool conversion_cache_folder(struct path *folder, struct error *error)
{
    return path_in_user_cache(folder, "vitro/models", error);
}

bool conversion_cache_name(const char *file, struct path *name)
{
    if (fnmatch("*-*-*-v[0-9]*-*.gguf", file, FNM_PATHNAME) != 0)
        return false;
    const char *version = memrchr(file, '-', (size_t)(strrchr(file, '-') - file));
    snprintf(name->text, sizeof name->text, "%.*s", (int)(version - file), file);
    return true;
}

bool conversion_cache_is_from(const char *name, const char *folder)
{
    struct path real, mark;
    struct digest place;
    return realpath(folder, real.text) &&
           digest_of_text(span_of(real.text), &place, IGNORED_ERROR) &&
           path_format(&mark, IGNORED_ERROR, "-%.8s-", place.text) && strstr(name, mark.text);
}
