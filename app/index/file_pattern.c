#include "app/index/file_pattern.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

struct expansion {
    struct buffer path;
    size_t name_start; /* where the folder that the pattern starts in ends */
    struct file_matches *matches;
    struct error *error;
};

static bool add_match(struct expansion *expansion)
{
    struct stat status;
    if (stat(expansion->path.data, &status) != 0 || !S_ISREG(status.st_mode))
        return true;
    struct file_matches *matches = expansion->matches;
    char **names =
        array_reserve(matches->names, &matches->capacity, matches->count + 1, sizeof *names);
    if (!names)
        return FAIL_MEMORY(expansion->error);
    matches->names = names;
    names[matches->count] = strdup(expansion->path.data + expansion->name_start);
    return names[matches->count] ? ++matches->count : FAIL_MEMORY(expansion->error);
}

static bool expand(struct expansion *expansion, const char *pattern);

/* Matches `rest` below the entry `name` of the current folder. */
static bool descend(struct expansion *expansion, struct span name, const char *rest)
{
    size_t size = expansion->path.size;
    buffer_append(&expansion->path, name.data, name.size);
    buffer_append_text(&expansion->path, rest ? "/" : "");
    bool ok = expansion->path.failed ? FAIL_MEMORY(expansion->error)
              : rest                 ? expand(expansion, rest)
                                     : add_match(expansion);
    buffer_truncate(&expansion->path, size);
    return ok;
}

static bool is_real_folder(DIR *folder, const char *name)
{
    struct stat status;
    return fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

/* `part` is the first component of `pattern`, and `rest` what follows its slash, or null. */
static bool scan(struct expansion *expansion, const char *pattern, const char *part,
                 const char *rest)
{
    const char *path = expansion->path.size > 0 ? expansion->path.data : ".";
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT || errno == ENOTDIR ||
               FAIL(expansion->error, "%s: %s", path, strerror(errno));
    bool any_depth = strncmp(part, "**", 2) == 0;
    bool folders_only = rest && strcmp(part, "**") == 0;
    bool ok = !folders_only || expand(expansion, rest);
    for (const struct dirent *entry; ok && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        if (!folders_only && fnmatch(part, name, FNM_PERIOD) == 0)
            ok = descend(expansion, span_of(name), rest);
        if (ok && any_depth && *name != '.' && is_real_folder(folder, name))
            ok = descend(expansion, span_of(name), pattern);
    }
    closedir(folder);
    return ok;
}

static bool expand(struct expansion *expansion, const char *pattern)
{
    /* A repeated ** matches nothing more, and would visit each folder many times. */
    while (strncmp(pattern, "**/**", strlen("**/**")) == 0)
        pattern += strlen("**/");
    size_t size = strcspn(pattern, "/");
    const char *rest = pattern[size] ? pattern + size + 1 : NULL;
    if (strcspn(pattern, "*?[") >= size)
        return descend(expansion, (struct span){pattern, size}, rest);
    char *part = strndup(pattern, size);
    bool ok = part ? scan(expansion, pattern, part, rest) : FAIL_MEMORY(expansion->error);
    free(part);
    return ok;
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

/* Two ** in one pattern can reach a file in several ways. */
static void sort_without_repeats(struct file_matches *matches)
{
    qsort(matches->names, matches->count, sizeof *matches->names, compare_names);
    size_t kept = 1;
    for (size_t i = 1; i < matches->count; i++) {
        if (strcmp(matches->names[i], matches->names[kept - 1]) == 0)
            free(matches->names[i]);
        else
            matches->names[kept++] = matches->names[i];
    }
    matches->count = kept;
}

bool file_pattern_expand(const char *folder, const char *pattern, struct file_matches *matches,
                         struct error *error)
{
    struct expansion expansion = {.matches = matches, .error = error};
    if (folder && *pattern != '/')
        buffer_printf(&expansion.path, "%s/", folder);
    expansion.name_start = expansion.path.size;
    bool ok = expand(&expansion, pattern);
    buffer_free(&expansion.path);
    if (matches->count > 0)
        sort_without_repeats(matches);
    return ok;
}

void file_matches_free(struct file_matches *matches)
{
    for (size_t i = 0; i < matches->count; i++)
        free(matches->names[i]);
    free(matches->names);
}
