/* Non-standard GGUF files of models that vitro runs: ollama's conversions, which differ from
 * llama.cpp's in keys and tensor names and may lack a chat template; early conversions of Llama 3;
 * and Granite hybrids that have only attention layers. */
#pragma once

#include "engine/gguf/model_file.h"

/* Turns such a file, once read, into what llama.cpp's converter would have written, and leaves any
 * other as it is. Its tensors must not have been indexed yet, and need no data. */
bool dialect_translate(struct model_file *file, struct error *error);
