/* Small published models that draft for the larger ones of their family. */
#pragma once

#include "engine/model/model.h"

/* The Hub's name for a drafter that suits this model; null if none is known or small enough. */
const char *known_drafter_for(const struct model *model);
