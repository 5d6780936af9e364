/* The sections of a report, and their order. */
#pragma once

#include "app/report/comparison.h"
#include "app/report/document.h"

/* One run is shown in detail, and several side by side. An HTML page also gets charts. */
void layout_report(struct document *document, const struct comparison *comparison);
