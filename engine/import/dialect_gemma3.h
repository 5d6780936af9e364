/* ollama's files of Gemma 3, which have keys of their own and omit or misstate some settings. */
#pragma once

#include "engine/gguf/model_file.h"
#include "engine/model/architecture.h"

/* Takes any Gemma 3 file, and corrects the settings only if ollama converted it. */
bool dialect_translate_gemma3(struct model_file *file, const struct architecture *architecture,
                              struct error *error);
