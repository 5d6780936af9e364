/* Which paths git would ignore, by the rules of gitignore(5). It only reads files: git is never
 * run, and its index is not consulted, so a tracked file that matches a rule counts as ignored. */
#pragma once

#include "engine/base/buffer.h"

/* The rules that apply in one folder, the strongest last. Zeroed, it has none. */
struct ignore_rules {
    struct ignore_rule *items;
    size_t count, capacity;
    bool failed; /* memory ran out */
};

/* Folders are absolute, without links or a final slash; the root folder is "". */

/* Whether the folder is the top of a work tree, where the rules from above it end. */
bool ignore_is_work_tree(const char *folder);

/* Adds the rules that reach a folder from outside: the user's excludes file, the repository's
 * info/exclude, and each .gitignore between the top of the work tree and the folder. */
void ignore_add_inherited(struct ignore_rules *rules, const char *folder);

/* Adds those of the folder's own .gitignore. */
void ignore_add_folder(struct ignore_rules *rules, const char *folder);

/* Adds the lines of `text`, for the paths under a folder whose name is `folder_size` bytes long. */
void ignore_add_text(struct ignore_rules *rules, const char *text, size_t folder_size);

/* `path` lies under the folder of every rule. The folders above it are not tested. */
bool ignore_matches(const struct ignore_rules *rules, const char *path, bool is_folder);

/* Keeps the first `count` rules. */
void ignore_truncate(struct ignore_rules *rules, size_t count);
void ignore_free(struct ignore_rules *rules);
