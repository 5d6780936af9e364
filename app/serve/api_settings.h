/* The fields of a request that stand for generation flags, and those that vitro must refuse. */
#pragma once

#include "app/options/generation_settings.h"

/* Overrides the server's settings. Each field has the range of its flag. */
bool api_settings_read(struct generation_settings *settings, const json_t *body,
                       struct error *error);

/* Fails on a known field that asks for something that vitro does not do. */
bool api_settings_check_supported(const json_t *body, struct error *error);
