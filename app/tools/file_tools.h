/* The built-in tools: list_files, read_file and search_files, under one folder. */
#pragma once

#include "app/tools/worker.h"

/* A new array, for worker_offer. Null when memory runs out. */
json_t *file_tools_describe(void);

bool file_tools_have(const char *name);

/* The worker, whose context is a struct root. It runs one job at a time. Its tools are offered
 * for it by the main thread, so that they are there at once. */
void file_tools_run(struct tool_worker *worker);
