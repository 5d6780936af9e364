/* Builds a model from a file, choosing the type of each block by its tensors. */
#pragma once

#include "engine/model/model.h"

/* Reads little more than the file's header, so it also serves to check a model. A tensor that is
 * missing, of the wrong size or unused is an error, which does not name the file. The file must
 * outlive the model. */
struct model *model_load(const struct model_file *file, const struct kernels *kernels,
                         struct error *error);
void model_destroy(struct model *model);

/* Whether the model's own file also holds a drafting head. */
bool model_has_head(const struct model *model);

/* Whether the file holds a drafting head and no model. */
bool model_file_is_head(const struct model_file *file);

/* Loads a drafting head from a file for which one of the two above is true. The target's sequences
 * must be created after this, since they also hold the head's cache. */
struct model *model_load_head(const struct model_file *file, struct model *target,
                              struct error *error);
