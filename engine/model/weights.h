/* Finds each of a model's tensors in its file. */
#pragma once

#include "engine/model/model.h"

/* For a model whose shape has been read. A tensor that is missing, of the wrong size or left over
 * is an error. */
bool weights_load(struct model *model, struct error *error);
