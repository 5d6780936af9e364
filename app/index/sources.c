#include "app/index/sources.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/base/folder_listing.h"
#include "app/base/paths.h"
#include "app/base/write.h"
#include "app/index/file_pattern.h"
#include "app/index/ignore.h"
#include "app/index/text_file.h"
#include "engine/base/file.h"
#include "engine/base/json_file.h"
#include "engine/base/text.h"
#include "ui/text/excerpt.h"

enum {
    ENTRIES_MAX = 5 * SOURCES_FILES_MAX, /* that a walk looks at, whatever they are */
    LARGE_BYTES = 1 << 18, /* from this size, binary files are skipped before they count */
};

static bool set_bytes(json_t *object, const char *key, const char *text)
{
    return json_object_set_new(object, key, json_string_nocheck(text)) == 0;
}

json_t *source_create(const char *name, const char *path, const char *folder, struct error *error)
{
    bool is_pattern = !path_is_present(path) && strpbrk(name, "*?[");
    const char *start = !is_pattern ? path : folder ? folder : ".";
    struct path real;
    struct stat status;
    if (!realpath(start, real.text) || stat(real.text, &status) != 0)
        return FAIL_NULL(error, "%s: %s", start, strerror(errno));
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return FAIL_NULL(error, "%s: not a regular file or a folder", path);
    if (S_ISREG(status.st_mode) && status.st_size > FILE_SIZE_MAX)
        return FAIL_NULL(error, "%s: is larger than the limit of %s", path,
                         text_of_size(FILE_SIZE_MAX).text);
    bool lacks_slash = !is_pattern && S_ISDIR(status.st_mode) && !path_ends_with(name, "/");
    struct path label;
    if (!path_format(&label, error, "%s%s", name, lacks_slash ? "/" : ""))
        return NULL;
    json_t *source = json_object();
    if (set_bytes(source, "name", label.text) && set_bytes(source, "path", real.text) &&
        (!is_pattern || set_bytes(source, "pattern", *name == '~' ? path : name)))
        return source;
    json_decref(source);
    return FAIL_NULL_MEMORY(error);
}

bool source_can_be_stored(const json_t *source)
{
    static const char *const keys[] = {"name", "path", "pattern"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct span text = span_of(json_text_field(source, keys[i]));
        if (text_valid_length(text) < text.size)
            return false;
    }
    return true;
}

bool source_is_folder(const json_t *source)
{
    return !json_field(source, "pattern") && path_ends_with(json_text_field(source, "name"), "/");
}

/* The file's label is `prefix` and then `name`. */
static bool add_file(struct file_list *list, const char *path, struct span prefix, const char *name,
                     const struct stat *status, struct error *error)
{
    if (list->count == SOURCES_FILES_MAX)
        return FAIL(error, "there are more than %d files; attach fewer", SOURCES_FILES_MAX);
    if ((list->bytes += (uint64_t)status->st_size) > SOURCES_BYTES_MAX)
        return FAIL(error, "the files hold more than %s; attach less",
                    text_of_size(SOURCES_BYTES_MAX).text);
    struct source_file *files =
        array_reserve(list->files, &list->capacity, list->count + 1, sizeof *files);
    if (!files)
        return FAIL_MEMORY(error);
    list->files = files;
    struct buffer texts = {0};
    buffer_append(&texts, path, strlen(path) + 1);
    buffer_append(&texts, prefix.data, prefix.size);
    buffer_append_text(&texts, name);
    if (texts.failed) {
        buffer_free(&texts);
        return FAIL_MEMORY(error);
    }
    const char *label = texts.data + strlen(path) + 1;
    files[list->count] =
        (struct source_file){texts.data, label, label + prefix.size, list->count, *status};
    list->count++;
    return true;
}

struct folder_walk {
    struct file_list *list;
    struct span prefix;
    struct buffer path; /* of the present entry */
    size_t root_size, entries;
    struct error *error;
};

static bool walk_folder(struct folder_walk *walk, int parent, const char *name,
                        struct ignore_rules *rules, size_t depth);

static bool walk_entry(struct folder_walk *walk, int folder, const struct folder_entry *entry,
                       struct ignore_rules *rules, size_t depth)
{
    const char *path = walk->path.data;
    if (ignore_matches(rules, path, entry->type == DT_DIR))
        return true;
    if (entry->type == DT_DIR)
        return walk_folder(walk, folder, entry->name, rules, depth + 1);
    struct stat status;
    if (fstatat(folder, entry->name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
        walk->list->unreadable++;
        return true;
    }
    return (status.st_size >= LARGE_BYTES && text_file_is_binary(path)) ||
           add_file(walk->list, path, walk->prefix, path + walk->root_size + 1, &status,
                    walk->error);
}

static bool walk_entries(struct folder_walk *walk, int folder, const struct folder_listing *listing,
                         struct ignore_rules *rules, size_t depth)
{
    if ((walk->entries += listing->count) > ENTRIES_MAX)
        return FAIL(walk->error, "there are more than %d entries; attach fewer", ENTRIES_MAX);
    size_t size = walk->path.size, inherited = rules->count;
    ignore_add_folder(rules, buffer_text(&walk->path));
    bool ok = !rules->failed || FAIL_MEMORY(walk->error);
    for (size_t i = 0; ok && i < listing->count; i++) {
        const struct folder_entry *entry = &listing->entries[i];
        if (*entry->name == '.' || (entry->type != DT_DIR && entry->type != DT_REG))
            continue;
        buffer_printf(&walk->path, "/%s", entry->name);
        ok = walk->path.failed ? FAIL_MEMORY(walk->error)
                               : walk_entry(walk, folder, entry, rules, depth);
        buffer_truncate(&walk->path, size);
    }
    ignore_truncate(rules, inherited);
    return ok;
}

/* `rules` are those of its parent, or null for the source itself. */
static bool walk_folder(struct folder_walk *walk, int parent, const char *name,
                        struct ignore_rules *rules, size_t depth)
{
    SCOPED(ignore_free) struct ignore_rules own_rules = {0};
    if (!rules || ignore_is_work_tree(buffer_text(&walk->path))) {
        ignore_add_inherited(&own_rules, buffer_text(&walk->path));
        rules = &own_rules;
    }
    SCOPED(folder_listing_free) struct folder_listing listing = {0};
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool is_listed = folder < 0 ? FAIL(walk->error, "%s", strerror(errno))
                                : depth <= FOLDER_DEPTH_MAX &&
                                      folder_listing_read(&listing, folder, walk->error);
    walk->list->unreadable += !is_listed;
    bool ok = is_listed ? walk_entries(walk, folder, &listing, rules, depth) : depth > 0;
    if (folder >= 0)
        close(folder);
    return ok;
}

static bool list_folder(const char *path, const char *name, struct file_list *list,
                        struct error *error)
{
    struct folder_walk walk = {list, span_of(strcmp(name, "./") == 0 ? "" : name), .error = error};
    buffer_append_text(&walk.path, strcmp(path, "/") == 0 ? "" : path);
    walk.root_size = walk.path.size;
    bool ok = walk_folder(&walk, AT_FDCWD, path, NULL, 0);
    buffer_free(&walk.path);
    return ok;
}

static bool list_matches(const char *folder, const char *pattern, struct file_list *list,
                         struct error *error)
{
    SCOPED(file_matches_free) struct file_matches matches = {0};
    bool ok = file_pattern_expand(folder, pattern, &matches, error);
    for (size_t i = 0; ok && i < matches.count; i++) {
        const char *name = matches.names[i];
        bool is_absolute = *name == '/';
        struct path path;
        struct stat status;
        ok = path_format(&path, error, "%s/%s", is_absolute ? "" : folder, name + is_absolute) &&
             (stat(path.text, &status) != 0 ||
              add_file(list, path.text, span_of(""), name, &status, error));
    }
    return ok;
}

bool source_list(const json_t *source, struct file_list *list, struct error *error)
{
    const char *name = json_text_field(source, "name"), *path = json_text_field(source, "path");
    const char *pattern = json_text_field(source, "pattern"), *base = basename(name);
    struct stat status;
    if (*path != '/' || stat(path, &status) != 0)
        return true;
    bool ok = true;
    if (*pattern)
        ok = list_matches(path, pattern, list, error);
    else if (S_ISDIR(status.st_mode) && source_is_folder(source))
        ok = list_folder(path, name, list, error);
    else if (S_ISREG(status.st_mode))
        ok = add_file(list, path, (struct span){name, (size_t)(base - name)}, base, &status, error);
    return ok || FAIL_IN(error, "%s", name);
}

static bool holds(const json_t *sources, const json_t *source)
{
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *other = json_array_get(sources, i);
        if (strcmp(json_text_field(other, "path"), json_text_field(source, "path")) == 0 &&
            strcmp(json_text_field(other, "pattern"), json_text_field(source, "pattern")) == 0)
            return true;
    }
    return false;
}

json_t *sources_join(const json_t *sources, const json_t *more)
{
    json_t *joined = sources ? json_deep_copy(sources) : json_array();
    for (size_t i = 0; i < json_array_size(more); i++)
        if (!holds(joined, json_array_get(more, i)))
            joined = json_with_item(joined, json_incref(json_array_get(more, i)));
    return joined;
}

void sources_append_names(const json_t *sources, struct buffer *out)
{
    for (size_t i = 0; i < json_array_size(sources); i++) {
        buffer_append_text(out, i > 0 ? ", " : "");
        append_excerpt(out, json_text_field(json_array_get(sources, i), "name"), PATH_MAX);
    }
}

static int compare_files(const void *one, const void *other)
{
    const struct source_file *a = one, *b = other;
    int order = strcmp(a->path, b->path);
    return order != 0 ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

void file_list_sort(struct file_list *list)
{
    if (list->count == 0)
        return;
    qsort(list->files, list->count, sizeof *list->files, compare_files);
    struct source_file *kept = list->files;
    for (struct source_file *file = kept + 1; file < list->files + list->count; file++) {
        if (strcmp(file->path, kept->path) != 0) {
            *++kept = *file;
        } else {
            list->bytes -= (uint64_t)file->status.st_size;
            free(file->path);
        }
    }
    list->count = (size_t)(kept + 1 - list->files);
}

void file_list_free(struct file_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->files[i].path);
    free(list->files);
    *list = (struct file_list){0};
}
