/* Downloads one file from the Hub, resuming an earlier attempt, and verifies it. */
#pragma once

#include "app/hub/http.h"
#include "app/hub/repository.h"

/* Downloads to `path`.incomplete, and renames that to `path` once its hash is right. The caller
 * holds the file's lock. `repo` labels the progress bar. With `checks_header`, a GGUF file that
 * vitro cannot run is abandoned as soon as its header has arrived, after megabytes instead of
 * gigabytes. */
bool download_file(struct http *http, const char *url, const char *repo,
                   const struct hub_file *file, const char *path, bool checks_header,
                   struct error *error);

/* Makes the same check of the header on a file that is already complete. */
bool download_check_header(const char *path, uint64_t size, struct error *error);
