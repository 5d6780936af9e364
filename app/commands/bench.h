/* The two benchmarks. Every list in `bench` has at least one entry. */
#pragma once

#include "app/options/options.h"

bool bench_models(const struct options *options, const struct bench_options *bench,
                  struct error *error);
bool bench_kernels(const struct options *options, const struct bench_options *bench,
                   struct error *error);
