/* The monitor's views, each in a file of its name, and the parts of them that the overview reuses.
 * A view that shows kernels or threads is only drawn for a phase that has some. */
#pragma once

#include "ui/monitor/page.h"

void overview_draw(struct page *page, const struct readings *readings);

void kernels_draw(struct page *page, const struct readings *readings);

/* In at most `height` rows. The smallest are added together, so the shares still sum to 100%. */
void kernels_draw_brief(struct page *page, const struct phase_summary *summary,
                        enum profile_phase phase, int height);

void threads_draw(struct page *page, const struct readings *readings);

/* One token and one of its layers, in about `height` rows; nothing until a token was recorded. */
void timeline_draw(struct page *page, const struct readings *readings, int height);

/* A row for each thread if `height` allows it, or else a heat map. */
void threads_draw_brief(struct page *page, const struct readings *readings, int height);

/* "4 threads · work 96% · wait 4%" */
void threads_draw_average(struct pen *pen, const struct phase_summary *summary);

/* A line of counts, then a row for each running request that fits in `height`. */
void requests_draw(struct page *page, const struct readings *readings, int height);

void roofline_draw(struct page *page, const struct readings *readings);

void tokens_draw(struct page *page, const struct readings *readings);

/* "DECODE 41.2 tok/s · 24.3 ms/tok · p99 31.0 ms", as far as it fits. */
void tokens_draw_speed(struct pen *pen, const struct readings *readings, enum profile_phase phase);

/* A row for the drafter's name and one for the counts of draft tokens, each only if it applies. */
void tokens_draw_drafts(struct page *page, const struct profile_view *view);

void summary_draw(struct page *page, const struct readings *readings);

void experts_draw(struct page *page, const struct readings *readings);

void advice_draw(struct page *page, const struct readings *readings);

/* The first piece of advice, or why there is none: in a row, or with its evidence and remedy. */
void advice_draw_title(struct pen *pen, const struct readings *readings);
void advice_draw_first(struct page *page, const struct readings *readings, bool with_evidence);
