/* The llama architecture as its paper gives it, with Mistral's window, in double precision, sharing
 * no code with the engine's forward pass. */
#pragma once

#include "engine/gguf/model_file.h"
#include "engine/model/shape.h"

/* The logits that follow the last token. The caller frees them. */
double *reference_logits(const struct model_file *file, const struct shape *shape,
                         const int32_t *tokens, size_t count);
