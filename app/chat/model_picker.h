/* The models that a picker offers: the present one, those with aliases, those in the stores,
 * and the GGUF files beside the present one. */
#pragma once

#include "app/chat/state.h"

/* False if the chat's display has no picker. */
bool model_picker_open(struct chat *chat, json_t *aliases);
