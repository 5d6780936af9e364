/* Popular kinds of model that vitro does not run, and refuses with the reason. */
#pragma once

#include "engine/gguf/metadata.h"

/* The rest of a message that begins with an architecture's name. */
#define UNSUPPORTED_MAMBA "has Mamba-2 layers, which vitro does not run"
#define UNSUPPORTED_MLA "uses multi-head latent attention (MLA), which vitro does not run"

/* Fails if the keys are those of such a model. */
bool unsupported_refuse(const struct metadata *metadata, struct error *error);
