/* A report as CSV on standard output: one line for each figure of each run. */
#pragma once

#include "app/report/comparison.h"

void csv_print_report(const struct comparison *comparison);
