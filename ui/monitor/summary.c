/* The Summary view: global metrics, the machine and the build. */
#include <inttypes.h>

#include "engine/base/text.h"
#include "ui/monitor/views.h"

enum {
    COLUMN_MIN_WIDTH = 37,
    LABEL_WIDTH = 21,
};

static void draw_fact(struct page *page, const char *label, const char *value)
{
    struct pen pen = page_line(page);
    pen_print(&pen, STYLE_FAINT, "%-*s", LABEL_WIDTH, label);
    pen_write(&pen, STYLE_TEXT, span_of(value));
}

static void draw_category(struct page *page, const char *name, double seconds, double whole)
{
    page_part(page, name, figure_seconds(seconds).text, ratio(seconds, whole));
}

static void draw_time(struct page *page, const struct readings *readings)
{
    const struct phase_summary *summary = readings_summary(readings);
    page_heading(page, "Time");
    draw_fact(page, "total", figure_seconds(readings->view->total_seconds).text);
    draw_fact(page, "profiled", figure_seconds(readings->view->profiled_seconds).text);
    draw_fact(page, profile_phase_name(readings->phase), figure_seconds(summary->seconds).text);
    draw_category(page, "our kernels", summary->kernel_seconds, summary->seconds);
    draw_category(page, "OpenBLAS", summary->blas_seconds, summary->seconds);
    draw_category(page, "waiting", summary->wait_seconds, summary->seconds);
    draw_category(page, "the rest", summary->rest_seconds, summary->seconds);
}

static void draw_metrics(struct page *page, const struct phase_summary *summary)
{
    page_heading(page, "Threads");
    draw_fact(page, "active on average",
              figure_of("%s of %zu", figure_number(summary->average_active_threads).text,
                        summary->thread_count)
                  .text);
    draw_fact(page, "activity ratio", figure_percent(summary->activity_ratio).text);
    draw_fact(page, "affinity stability", figure_percent(summary->affinity_stability).text);
    draw_fact(
        page, "arithmetic",
        figure_of("%s GFLOP/s", figure_number(summary->operations_per_second * 1e-9).text).text);
    draw_fact(page, "reading",
              figure_of("%s GB/s", figure_number(summary->bytes_per_second * 1e-9).text).text);
}

static void draw_speedups(struct page *page, const struct phase_summary *summary)
{
    page_heading(page, "Speed-up to be had from");
    draw_fact(page, "perfect threading",
              figure_of("%.2fx", summary->speedup_perfect_threading).text);
    draw_fact(page, "perfect balance", figure_of("%.2fx", summary->speedup_perfect_balance).text);
    if (summary->speedup_at_roof <= 0)
        return;
    uint64_t count = summary->kernels_for_most_gain;
    draw_fact(page, "kernels at the roof", figure_of("%.2fx", summary->speedup_at_roof).text);
    if (count > 0)
        draw_fact(page, "80% of that from",
                  figure_of("%" PRIu64 " kernel%s", count, plural(count)).text);
}

static const char *or_unknown(const char *text)
{
    return *text ? text : "not known";
}

static void draw_cache(struct page *page, const char *name, uint64_t bytes)
{
    if (bytes > 0)
        draw_fact(page, name, text_of_size(bytes).text);
}

static void draw_machine(struct page *page, const struct profile_setup *setup)
{
    page_heading(page, "Machine");
    page_paragraph(page, STYLE_TEXT, 0, or_unknown(setup->cpu));
    draw_fact(page, "usable cores", figure_of("%" PRIu64, setup->usable_cores).text);
    draw_cache(page, "L1 cache, in all", setup->l1_bytes);
    draw_cache(page, "L2 cache", setup->l2_bytes);
    draw_cache(page, "L3 cache", setup->l3_bytes);
    draw_fact(page, "governor", or_unknown(setup->governor));
    draw_fact(page, "instructions", setup->isa);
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
