/* One file from the Hub to the disk: resumed where an earlier try stopped, and checked. */
#pragma once

#include <stdint.h>

#include "app/hub/http.h"
#include "app/hub/repository.h"
#include "engine/base/error.h"

/* Zeroed, it is at the start of a file. */
struct header_check {
    uint64_t tried; /* this many bytes did not hold the whole header */
    bool passed;
};

/* Looks at the first `available` bytes of an open file. Fails once they show a side file, or an
 * architecture, tensor format or tokenizer that is not supported. Unless `is_pause`, it waits for
 * the file to grow by a quarter between tries, which keeps the total cost linear. */
bool header_check_advance(struct header_check *check, int descriptor, uint64_t available,
                          bool is_pause, struct error *error);

/* The bytes gather in `path`.incomplete, which takes the name `path` only once its hash is right.
 * The caller holds the file's lock. `repo` is for the notes on standard error. With
 * `checks_header`, a GGUF file that vitro cannot run is abandoned as soon as its header has come.
 */
bool download_file(struct http *http, const char *url, const char *repo,
                   const struct hub_file *file, const char *path, bool checks_header,
                   struct error *error);
