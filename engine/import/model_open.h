/* Opens a stored model: a GGUF file, ollama's variants of one, or a checkpoint folder. */
#pragma once

#include "engine/gguf/model_file.h"

struct model_file *model_file_open(const char *path, struct error *error);

/* The metadata and the list of tensors in the first bytes of a GGUF file. The tensors have no data,
 * and the path is empty. On failure, `is_short` says whether the header needs more bytes. */
struct model_file *model_file_open_head(struct span head, bool *is_short, struct error *error);

/* What users call the mix of formats: "Q8_0", "Q4_K_M", "BF16". */
const char *model_file_format_name(const struct model_file *file);
