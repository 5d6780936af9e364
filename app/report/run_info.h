/* The set-up of a report's runs as text, one setting at a time, and where the runs differ. */
#pragma once

#include "app/report/comparison.h"

struct run_info {
    const char *key;
    char text[320]; /* untrusted; empty if the profile does not record it */
};

/* False once `index` is past the last setting. With `readable`, sizes have units. */
bool run_info_get(const struct report_run *run, size_t index, bool readable,
                  struct run_info *setting);

/* Whether two runs that record the setting disagree on it. */
bool run_info_differs(const struct comparison *comparison, size_t index);
