/* The charts of an HTML page. In a text document they do nothing. */
#pragma once

#include "app/report/comparison.h"
#include "app/report/document.h"

void chart_kernels(struct document *document, const struct comparison *comparison,
                   enum profile_phase phase);
void chart_threads(struct document *document, const struct comparison *comparison,
                   enum profile_phase phase);

/* These add their own headings. Scaling is drawn only if the thread counts differ. */
void chart_roofline(struct document *document, const struct comparison *comparison);
void chart_scaling(struct document *document, const struct comparison *comparison);
