#include "app/hub/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "app/hub/choose.h"
#include "app/hub/environment.h"
#include "app/hub/side_files.h"
#include "engine/base/file.h"

bool hub_cache_locate(struct hub_cache *cache, const struct hub_name *name, struct error *error)
{
    struct path root;
    cache->name = *name;
    return hub_env_cache_root(&root, error) &&
           path_format(&cache->folder, error, "%s/models--%s--%s", root.text, name->owner,
                       name->repo) &&
           path_format(&cache->locks, error, "%s/.locks/models--%s--%s", root.text, name->owner,
                       name->repo);
}

bool hub_cache_path(const struct hub_cache *cache, const char *commit, const char *inside,
                    struct path *path, struct error *error)
{
    return path_format(path, error, "%s/snapshots/%s%s%s", cache->folder.text, commit,
                       *inside ? "/" : "", inside);
}

static bool find_in_snapshot(const struct hub_cache *cache, const char *commit, struct path *model)
{
    SCOPED(listing_free) struct hub_listing listing = {0};
    if (!is_hex_digits(commit, SHA1_DIGITS) ||
        !hub_cache_path(cache, commit, "", model, IGNORED_ERROR))
        return false;
    bool listed = listing_add_folder(&listing, model->text, IGNORED_ERROR);
    side_files_remove(&listing, &cache->name, model->text);
    const char *inside = listed ? choose_model(&listing, cache->name.quant, IGNORED_ERROR) : NULL;
    return inside && hub_cache_path(cache, commit, inside, model, IGNORED_ERROR);
}

/* Empty if there is no refs/main. */
static struct digest newest_commit(const struct hub_cache *cache)
{
    struct path reference;
    SCOPED_BUFFER text = {0};
    struct digest commit = {""};
    if (path_format(&reference, IGNORED_ERROR, "%s/refs/main", cache->folder.text) &&
        file_read_message(reference.text, &text, IGNORED_ERROR))
        snprintf(commit.text, sizeof commit.text, "%s", buffer_text(&text));
    return commit;
}

/* Pulling one file of an updated repository must not hide the files in older snapshots. */
static bool find_in_any(const struct hub_cache *cache, struct path *model)
{
    struct path folder;
    DIR *snapshots =
        hub_cache_path(cache, "", "", &folder, IGNORED_ERROR) ? opendir(folder.text) : NULL;
    if (!snapshots)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(snapshots));)
        found = find_in_snapshot(cache, entry->d_name, model);
    closedir(snapshots);
    return found;
}

bool hub_cache_find(const struct hub_cache *cache, struct path *model)
{
    return find_in_snapshot(cache, newest_commit(cache).text, model) || find_in_any(cache, model);
}

/* A correct link is left in place, since another process may be opening it. */
static bool make_link(const char *target, const char *link, struct error *error)
{
    if (symlink(target, link) == 0)
        return true;
    struct path current = {0};
    if (readlink(link, current.text, sizeof current.text - 1) > 0 &&
        strcmp(current.text, target) == 0)
        return true;
    unlink(link);
    return symlink(target, link) == 0 || errno == EEXIST ||
           FAIL(error, "%s: %s%s", link, strerror(errno),
                errno == EPERM || errno == EOPNOTSUPP
                    ? "; if this disk has no symbolic links, set HF_HUB_DISABLE_SYMLINKS=1"
                    : "");
}

static bool copy_file(const char *from, const char *to, uint64_t size, struct error *error)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    int copy = source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    for (ssize_t sent; copy >= 0 && size > 0 && (sent = sendfile(copy, source, NULL, size)) > 0;)
        size -= (uint64_t)sent;
    bool copied = (copy >= 0 && size == 0 && fsync(copy) == 0) ||
                  FAIL(error, "%s cannot be copied: %s", from, strerror(errno));
    if (source >= 0)
        close(source);
    if (copy >= 0)
        close(copy);
    return copied;
}

static bool place_without_link(const struct hub_cache *cache, const struct hub_file *file,
                               bool is_new, const char *place, struct error *error)
{
    struct path blob, copy;
    return path_format(&blob, error, "%s/blobs/%s", cache->folder.text, file->hash) &&
           path_format(&copy, error, "%s.incomplete", blob.text) &&
           (is_new || copy_file(blob.text, copy.text, file->size, error)) &&
           (rename(is_new ? blob.text : copy.text, place) == 0 ||
            FAIL(error, "%s: %s", place, strerror(errno)));
}

bool hub_cache_place(const struct hub_cache *cache, const char *commit, const struct hub_file *file,
                     bool is_new, struct error *error)
{
    struct path link;
    if (!hub_cache_path(cache, commit, file->path, &link, error) ||
        !path_make_parents(link.text, error))
        return false;
    if (hub_env_flag("HF_HUB_DISABLE_SYMLINKS"))
        return place_without_link(cache, file, is_new, link.text, error);
    SCOPED_BUFFER target = {0};
    for (const char *slash = file->path; (slash = strchr(slash, '/')); slash++)
        buffer_append_text(&target, "../");
    buffer_printf(&target, "../../blobs/%s", file->hash);
    return target.failed ? FAIL_MEMORY(error) : make_link(target.data, link.text, error);
}

bool hub_cache_set_newest(const struct hub_cache *cache, const char *commit, struct error *error)
{
    if (strcmp(newest_commit(cache).text, commit) == 0)
        return true; /* a shared cache may be read-only */
    struct path reference, temporary;
    if (!path_format(&reference, error, "%s/refs/main", cache->folder.text) ||
        !path_format(&temporary, error, "%s/main.%d", cache->locks.text, getpid()) ||
        !path_make_parents(reference.text, error) || !path_make_parents(temporary.text, error))
        return false;
    FILE *file = fopen(temporary.text, "we");
    bool written = file && fputs(commit, file) != EOF;
    if (file && fclose(file) == 0 && written && rename(temporary.text, reference.text) == 0)
        return true;
    error_set(error, "%s: %s", reference.text, strerror(errno));
    unlink(temporary.text);
    return false;
}
