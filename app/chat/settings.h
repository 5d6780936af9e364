/* The options that /set can change. Each is named, and checked, as its flag is. */
#pragma once

#include "app/options.h"
#include "engine/base/buffer.h"

/* Obeys "", "NAME" or "NAME VALUE", and appends a line for each setting that it concerns. */
bool settings_command(struct options *options, struct span argument, struct buffer *shown,
                      struct error *error);
