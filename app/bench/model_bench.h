/* Times whole models for every combination of the lists, and prints a row for each, with
 * llama-bench's names for the fields. */
#pragma once

#include "app/options/options.h"

/* No list of `options` is empty. If a model cannot be loaded, those before it are still timed. */
bool model_bench_run(const struct model_choice *choice, const struct bench_options *options,
                     struct error *error);
