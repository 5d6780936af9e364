/* Stored scripts and recordings from the first release assume its default model, and their replies
 * would differ on the present one. Played without -m, they keep that model. */
#pragma once

#include "app/replay/scenario.h"

#define FORMER_DEFAULT_NAME "SmolLM2-360M-Instruct"
#define FORMER_DEFAULT_MODEL "HuggingFaceTB/" FORMER_DEFAULT_NAME

/* Whether that model made the script's recording or, without one, the chat it was exported from. */
bool former_default_made(const struct scenario *scenario);
