/* Small published models that draft for the larger ones of their family. */
#pragma once

#include "engine/model/model.h"

/* The name on the Hub of one that suits this model; null if none is known or small enough. */
const char *known_drafter_for(const struct model *model);
