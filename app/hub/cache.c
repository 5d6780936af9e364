#include "app/hub/cache.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "app/hub/choose.h"
#include "app/hub/digest.h"
#include "engine/base/file.h"

/* `variable`'s value, or else `name` in the home of the Hub's tools. */
static bool path_in_hub_home(struct path *path, const char *variable, const char *name,
                             struct error *error)
{
    struct path home;
    if (setting(variable))
        return path_format(path, error, "%s", setting(variable));
    if (setting("HF_HOME"))
        return path_format(path, error, "%s/%s", setting("HF_HOME"), name);
    return path_in_user_cache(&home, "huggingface", error) &&
           path_format(path, error, "%s/%s", home.text, name);
}

bool hub_cache_locate(struct hub_cache *cache, const struct hub_name *name, struct error *error)
{
    struct path root;
    return path_in_hub_home(&root, "HF_HUB_CACHE", "hub", error) &&
           path_format(&cache->folder, error, "%s/models--%s--%s", root.text, name->owner,
                       name->repo) &&
           path_format(&cache->locks, error, "%s/.locks/models--%s--%s", root.text, name->owner,
                       name->repo);
}

static void keep_first_word(struct buffer *text)
{
    static const char spaces[] = " \t\r\n";
    size_t start = strspn(buffer_text(text), spaces);
    size_t size = strcspn(buffer_text(text) + start, spaces);
    if (size > 0)
        memmove(text->data, text->data + start, size);
    buffer_truncate(text, size);
}

bool hub_cache_read_token(struct buffer *token, struct error *error)
{
    struct path file;
    struct error no_home;
    if (setting("HF_TOKEN"))
        buffer_append_text(token, setting("HF_TOKEN"));
    else if (path_in_hub_home(&file, "HF_TOKEN_PATH", "token", &no_home) &&
             access(file.text, R_OK) == 0 && !file_read_text(file.text, token, error))
        return false;
    keep_first_word(token);
    return !token->failed || FAIL_MEMORY(error);
}

bool hub_cache_path(const struct hub_cache *cache, const char *commit, const char *inside,
                    struct path *path, struct error *error)
{
    return path_format(path, error, "%s/snapshots/%s%s%s", cache->folder.text, commit,
                       *inside ? "/" : "", inside);
}

static bool find_in_snapshot(const struct hub_cache *cache, const char *commit, const char *quant,
                             struct path *model)
{
    struct listing listing = {0};
    struct error ignored;
    const char *inside = NULL;
    bool found = is_hex_digits(commit, SHA1_DIGITS) &&
                 hub_cache_path(cache, commit, "", model, &ignored) &&
                 listing_add_folder(&listing, model->text, &ignored) &&
                 (inside = choose_model(&listing, quant, &ignored)) &&
                 hub_cache_path(cache, commit, inside, model, &ignored);
    listing_free(&listing);
    return found;
}

/* Empty if the cache names none. */
static struct digest newest_commit(const struct hub_cache *cache)
{
    struct path reference;
    struct buffer text = {0};
    struct error ignored;
    struct digest commit = {""};
    if (path_format(&reference, &ignored, "%s/refs/main", cache->folder.text) &&
        file_read_message(reference.text, &text, &ignored))
        snprintf(commit.text, sizeof commit.text, "%s", buffer_text(&text));
    buffer_free(&text);
    return commit;
}

/* Pulling one file of a repository that has moved on must not hide the files pulled before. */
static bool find_in_any(const struct hub_cache *cache, const char *quant, struct path *model)
{
    struct path folder;
    struct error ignored;
    DIR *snapshots = hub_cache_path(cache, "", "", &folder, &ignored) ? opendir(folder.text) : NULL;
    if (!snapshots)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(snapshots));)
        found = find_in_snapshot(cache, entry->d_name, quant, model);
    closedir(snapshots);
    return found;
}

bool hub_cache_find(const struct hub_cache *cache, const char *quant, struct path *model)
{
    return find_in_snapshot(cache, newest_commit(cache).text, quant, model) ||
           find_in_any(cache, quant, model);
}

/* A model in a snapshot goes by the name that leads to it. If that name leads to the same file in
 * another snapshot, this one is an old revision and is left out. */
static bool add_model(struct catalog *catalog, const struct hub_name *repository,
                      const char *snapshot, const char *inside, uint64_t size, struct error *error)
{
    struct span quant = *inside ? quant_in_name(inside) : span_of("");
    struct path name, path, found;
    struct hub_name parsed;
    struct hub_cache cache;
    if (!path_format(&name, error, "%s/%s%s%.*s", repository->owner, repository->repo,
                     *inside ? ":" : "", SPAN_ARGUMENTS(quant)) ||
        !path_format(&path, error, "%s%s%s", snapshot, *inside ? "/" : "", inside) ||
        !hub_cache_locate(&cache, repository, error))
        return false;
    bool is_named = hub_name_parse(name.text, &parsed);
    if (is_named && hub_cache_find(&cache, parsed.quant, &found) &&
        strcmp(found.text, path.text) != 0) {
        if (strcmp(found.text + strlen(snapshot), path.text + strlen(snapshot)) == 0)
            return true;
        is_named = false;
    }
    return catalog_add(catalog, STORE_HUB, is_named ? name.text : path.text, path.text, size,
                       error);
}

static bool list_snapshot(struct catalog *catalog, const struct hub_name *repository,
                          const char *snapshot, struct error *error)
{
    struct listing listing = {0};
    bool ok = listing_add_folder(&listing, snapshot, error);
    uint64_t checkpoint_size = choose_size(&listing, "");
    if (ok && checkpoint_size > 0)
        ok = add_model(catalog, repository, snapshot, "", checkpoint_size, error);
    for (size_t i = 0; ok && i < listing.count; i++) {
        const char *inside = listing.files[i].path;
        if (is_gguf_model(inside))
            ok = add_model(catalog, repository, snapshot, inside, choose_size(&listing, inside),
                           error);
    }
    listing_free(&listing);
    return ok;
}

/* `folder` is the name of one entry of the cache. */
static bool list_repository(struct catalog *catalog, const char *folder, struct error *error)
{
    const char *owner = text_after(folder, "models--"),
               *dashes = owner ? strstr(owner, "--") : NULL;
    struct path path;
    struct hub_name name;
    struct hub_cache cache;
    if (!dashes ||
        !path_format(&path, error, "%.*s/%s", (int)(dashes - owner), owner, dashes + 2) ||
        !hub_name_parse(path.text, &name))
        return true;
    if (!hub_cache_locate(&cache, &name, error) || !hub_cache_path(&cache, "", "", &path, error))
        return false;
    DIR *snapshots = opendir(path.text);
    bool ok = true;
    for (const struct dirent *entry; ok && snapshots && (entry = readdir(snapshots));)
        if (is_hex_digits(entry->d_name, SHA1_DIGITS))
            ok = hub_cache_path(&cache, entry->d_name, "", &path, error) &&
                 list_snapshot(catalog, &name, path.text, error);
    if (snapshots)
        closedir(snapshots);
    return ok;
}

bool hub_cache_list(struct catalog *catalog, struct error *error)
{
    struct path root;
    struct error no_home;
    DIR *folder =
        path_in_hub_home(&root, "HF_HUB_CACHE", "hub", &no_home) ? opendir(root.text) : NULL;
    if (!folder)
        return true;
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(folder));)
        ok = list_repository(catalog, entry->d_name, error);
    closedir(folder);
    return ok;
}

/* A link that is right stays, since another process may be opening it. */
static bool make_link(const char *target, const char *link, struct error *error)
{
    if (symlink(target, link) == 0)
        return true;
    struct path held = {0};
    if (readlink(link, held.text, sizeof held.text - 1) > 0 && strcmp(held.text, target) == 0)
        return true;
    unlink(link);
    return symlink(target, link) == 0 || errno == EEXIST ||
           FAIL(error, "%s: %s", link, strerror(errno));
}

bool hub_cache_link(const struct hub_cache *cache, const char *commit, const struct hub_file *file,
                    struct error *error)
{
    struct path link;
    if (!hub_cache_path(cache, commit, file->path, &link, error) ||
        !path_make_parents(link.text, error))
        return false;
    struct buffer target = {0};
    for (const char *slash = file->path; (slash = strchr(slash, '/')); slash++)
        buffer_append_text(&target, "../");
    buffer_printf(&target, "../../blobs/%s", file->hash);
    bool linked = target.failed ? FAIL_MEMORY(error) : make_link(target.data, link.text, error);
    buffer_free(&target);
    return linked;
}

bool hub_cache_set_newest(const struct hub_cache *cache, const char *commit, struct error *error)
{
    if (strcmp(newest_commit(cache).text, commit) == 0)
        return true; /* the cache may be one that others keep, and read-only */
    struct path reference, draft;
    if (!path_format(&reference, error, "%s/refs/main", cache->folder.text) ||
        !path_format(&draft, error, "%s/main.%d", cache->locks.text, getpid()) ||
        !path_make_parents(reference.text, error) || !path_make_parents(draft.text, error))
        return false;
    FILE *file = fopen(draft.text, "we");
    bool written = file && fputs(commit, file) != EOF;
    if (file && fclose(file) == 0 && written && rename(draft.text, reference.text) == 0)
        return true;
    error_set(error, "%s: %s", reference.text, strerror(errno));
    unlink(draft.text);
    return false;
}
