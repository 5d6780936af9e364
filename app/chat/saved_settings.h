/* Combines a saved chat's settings and role with those of the flags and the config file. */
#pragma once

#include "app/options/options.h"
#include "app/store/conversation.h"

/* Fills `settings` with the given ones and, at the priority of `source`, the saved ones. If --role
 * outranks `source`, it replaces the role in `saved`, as /role would have. */
void saved_settings_restore(const struct options *given, struct conversation *saved,
                            enum option_source source, struct generation_settings *settings);
