/* Files that are published beside a model, in the same formats, and are not models themselves:
 * adapters, projectors, importance matrices and drafting heads. */
#pragma once

#include "engine/gguf/metadata.h"

/* Fails, saying what the file is, if its metadata is that of a side file. */
bool side_file_refuse(const struct metadata *metadata, struct error *error);

/* Fails if the folder holds a PEFT adapter and no model weights. */
bool side_file_refuse_folder(const char *folder, struct error *error);
