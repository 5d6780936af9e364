/* A run's set-up as named texts, to be shown and compared. */
#pragma once

#include "app/report/comparison.h"

struct run_info {
    const char *key;
    char text[320]; /* untrusted; empty if it is not known */
};

/* False once `index` is past the last. With `readable`, sizes have units. */
bool settings_get(const struct run *run, size_t index, bool readable, struct run_info *setting);

/* Whether any two runs know it and disagree. */
bool settings_differ(const struct comparison *comparison, size_t index);
