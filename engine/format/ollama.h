/* ollama's own converter writes Gemma 3 in a form that only ollama reads. */
#pragma once

#include "engine/format/model_file.h"

/* Turns such a file, once read, into what the usual converter would have written, and leaves any
 * other as it is. Its tensors must not have been indexed yet. */
bool ollama_standardize(struct model_file *file, struct error *error);
