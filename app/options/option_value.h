/* Reads one flag's value into its field, as the flag's row in the table says. */
#pragma once

#include "app/options/option_table.h"

/* A list is split in place. The error does not name the flag. */
bool option_store(const struct option *option, char *text, struct options *options,
                  struct error *error);

/* A seed short enough to type again. */
uint64_t option_random_seed(void);
