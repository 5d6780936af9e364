/* A source is a file, a folder or a pattern that the user has attached. It is a JSON object, so
 * that it can be stored with a chat:
 *
 *   "name"     as it was typed, which labels its files; a folder's ends in a slash
 *   "path"     absolute and without links; for a pattern, of the folder that it starts in
 *   "pattern"  only if it is one */
#pragma once

#include <jansson.h>
#include <stdint.h>
#include <sys/stat.h>

#include "engine/base/buffer.h"

enum {
    SOURCES_FILES_MAX = 100000,
    SOURCES_BYTES_MAX = 500 * 1000 * 1000,
};

struct source_file {
    char *path;        /* absolute; it owns the memory of the other two */
    const char *label; /* for the model and the user */
    const char *name;  /* the end of the label, below its source */
    size_t rank;       /* in the order in which the files were found */
    struct stat status;
};

/* Zeroed, it is empty. */
struct file_list {
    struct source_file *files;
    size_t count, capacity;
    uint64_t bytes;
    size_t unreadable; /* files and folders that were left out */
};

/* `path` is where `name` leads. If nothing is there, a name with wildcards is a pattern, which
 * starts in `folder`, or for a null in the working directory. Null on failure. */
json_t *source_create(const char *name, const char *path, const char *folder, struct error *error);

/* False if a path in it is not UTF-8, which JSON cannot hold. */
bool source_can_be_stored(const json_t *source);

bool source_is_folder(const json_t *source);

/* Adds the regular files of a source. In a folder, links and whatever is hidden or ignored by git
 * are left out. Some binary files may remain. A source that no longer exists has no files. */
bool source_list(const json_t *source, struct file_list *list, struct error *error);

/* A new array: `sources`, and then those of `more` that it lacks. Either may be null. */
json_t *sources_join(const json_t *sources, const json_t *more);

void sources_append_names(const json_t *sources, struct buffer *out);

/* Sorts by path, and keeps only the first of the files that have the same one. */
void file_list_sort(struct file_list *list);
void file_list_free(struct file_list *list);
