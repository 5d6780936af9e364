/* Lists the files on disk that the engine may pair with a model as its drafter. */
#pragma once

#include <stdint.h>

#include "engine/base/buffer.h"

/* For an engine_config's `list_draft_files`: the GGUF files beside the model and in an MTP folder
 * there, then those of the catalog. It downloads and converts nothing, and skips what it cannot
 * read. */
void draft_files_list(const char *model_path, uint64_t most_bytes, struct buffer *paths);
