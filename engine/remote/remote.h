/* The backend that lets an OpenAI-compatible server answer. */
#pragma once

#include "engine/backend/backend.h"

struct backend *remote_open(const struct engine_config *config, struct backend_host host,
                            struct error *error);
