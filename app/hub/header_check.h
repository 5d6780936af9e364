/* Judges a GGUF file by its header while it is being downloaded, so that a model that vitro cannot
 * run costs megabytes instead of gigabytes. */
#pragma once

#include <stdint.h>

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
