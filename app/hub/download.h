/* One file from the Hub to the disk: resumed where an earlier try stopped, and checked. */
#pragma once

#include "app/hub/http.h"
#include "app/hub/listing.h"

/* The bytes gather in `path`.incomplete, which takes the name `path` only once its hash is right.
 * The caller holds the file's lock. `repo` is for the notes on standard error. With
 * `checks_header`, a GGUF file that vitro cannot run is abandoned as soon as its header has come.
 */
bool download_file(struct http *http, const char *url, const char *repo,
                   const struct hub_file *file, const char *path, bool checks_header,
                   struct error *error);
