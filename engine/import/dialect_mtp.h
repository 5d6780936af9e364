/* The multi-token prediction (MTP) head in ollama's first files of Qwen3.5, whose tensors keep the
 * checkpoint's names and layout. */
#pragma once

#include "engine/gguf/model_file.h"
#include "engine/model/architecture.h"

/* Whether the file has such a head. False if its tensors have no data. */
bool dialect_has_mtp(const struct model_file *file, const struct architecture *architecture);

/* Turns the head into an extra layer. Tensors that are not needed keep their "mtp." names. */
bool dialect_translate_mtp(struct model_file *file, const struct architecture *architecture,
                           struct error *error);
