/* The work of search_files. It looks for plain text, in linear time, and its limits count work
 * rather than time, so that the same tree always gives the same result. */
#pragma once

#include "app/tools/root.h"
#include "app/tools/worker.h"

/* Writes the job's text: "PATH" for each name and "PATH:LINE: TEXT" for each line that holds
 * `wanted`, whatever its case. Under a folder it skips hidden names, links and binary files. */
bool file_search(struct tool_job *job, struct root_file start, const char *path, const char *wanted,
                 struct error *error);
