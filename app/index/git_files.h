/* Finds git's own files, without running git. `work_tree` is the folder that holds .git. The
 * paths need not exist. If `out_of_memory` gets set, the path may be wrong. */
#pragma once

#include "app/base/paths.h"
#include "engine/base/buffer.h"

/* A file that all the work trees of a repository share, such as "info/exclude". */
bool git_locate(const char *work_tree, const char *name, struct path *path, bool *out_of_memory);

/* The file that core.excludesFile names, or its default. `work_tree` may be null. */
bool git_locate_excludes(const char *work_tree, struct path *path, bool *out_of_memory);

/* Replaces `value` if the text of a config file sets core.excludesFile. Includes are not read. */
void git_config_find_excludes(const char *text, struct buffer *value);
