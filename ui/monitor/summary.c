/* The global metrics, and what they were measured on. */
#include <inttypes.h>

#include "engine/base/text.h"
#include "ui/monitor/views.h"

enum {
    COLUMN_MIN_WIDTH = 37
};

static void draw_category(struct page *page, const char *name, double seconds, double whole)
{
    page_part(page, name, figure_seconds(seconds).text, ratio(seconds, whole));
}

static void draw_time(struct page *page, const struct readings *readings)
{
    const struct phase_summary *summary = readings_summary(readings);
    page_heading(page, "Time");
    page_fact(page, "total", "%s", figure_seconds(readings->view->total_seconds).text);
    page_fact(page, "profiled", "%s", figure_seconds(readings->view->profiled_seconds).text);
    page_fact(page, profile_phase_name(readings->phase), "%s",
              figure_seconds(summary->seconds).text);
    draw_category(page, "our kernels", summary->kernel_seconds, summary->seconds);
    draw_category(page, "OpenBLAS", summary->blas_seconds, summary->seconds);
    draw_category(page, "waiting", summary->wait_seconds, summary->seconds);
    draw_category(page, "the rest", summary->rest_seconds, summary->seconds);
}

static void draw_metrics(struct page *page, const struct phase_summary *summary)
{
    page_heading(page, "Threads");
    page_fact(page, "active on average", "%s of %zu",
              figure_number(summary->average_active_threads).text, summary->thread_count);
    page_fact(page, "activity ratio", "%s", figure_percent(summary->activity_ratio).text);
    page_fact(page, "affinity stability", "%s", figure_percent(summary->affinity_stability).text);
    page_fact(page, "arithmetic", "%s GFLOP/s",
              figure_number(summary->operations_per_second * 1e-9).text);
    page_fact(page, "reading", "%s GB/s", figure_number(summary->bytes_per_second * 1e-9).text);
}

static void draw_speedups(struct page *page, const struct phase_summary *summary)
{
    page_heading(page, "Speed-up to be had from");
    page_fact(page, "perfect threading", "%.2fx", summary->speedup_perfect_threading);
    page_fact(page, "perfect balance", "%.2fx", summary->speedup_perfect_balance);
    if (summary->speedup_at_roof <= 0)
        return;
    uint64_t count = summary->kernels_for_most_gain;
    page_fact(page, "kernels at the roof", "%.2fx", summary->speedup_at_roof);
    if (count > 0)
        page_fact(page, "80% of that from", "%" PRIu64 " kernel%s", count, count == 1 ? "" : "s");
}

static const char *or_unknown(const char *text)
{
    return *text ? text : "not known";
}

static void draw_cache(struct page *page, const char *name, uint64_t bytes)
{
    if (bytes > 0)
        page_fact(page, name, "%s", text_of_size(bytes).text);
}

static void draw_machine(struct page *page, const struct profile_setup *setup)
{
    page_heading(page, "Machine");
    page_paragraph(page, STYLE_TEXT, 0, or_unknown(setup->cpu));
    page_fact(page, "usable cores", "%" PRIu64, setup->usable_cores);
    draw_cache(page, "L1 cache, in all", setup->l1_bytes);
    draw_cache(page, "L2 cache", setup->l2_bytes);
    draw_cache(page, "L3 cache", setup->l3_bytes);
    page_fact(page, "governor", "%s", or_unknown(setup->governor));
    page_fact(page, "instructions", "%s", setup->isa);
    page_heading(page, "Build");
    page_paragraph(page, STYLE_TEXT, 0, or_unknown(setup->compiler));
    page_paragraph(page, STYLE_FAINT, 0, setup->flags);
}

void summary_draw(struct page *page, const struct readings *readings)
{
    struct page beside;
    struct page *right = page_split(page, &beside, COLUMN_MIN_WIDTH);
    draw_time(page, readings);
    draw_metrics(page, readings_summary(readings));
    draw_speedups(right, readings_summary(readings));
    draw_machine(right, &readings->view->setup);
    page_join(page, right);
}
