#include "app/report/layout.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "app/report/charts.h"
#include "app/report/figures.h"
#include "app/report/run_info.h"
#include "app/report/speeds.h"
#include "engine/base/text.h"
#include "engine/profile/tree.h"

static void add_labels(struct document *document, const struct report_figure *figures)
{
    for (; figures->key; figures++)
        TABLE_CELLS(&document->table, figures->label);
}

static void add_values(struct document *document, const struct report_figure *figures,
                       const struct profile_file *record, struct subject subject)
{
    for (; figures->key; figures++) {
        struct sample_moments spread = figure_spread(figures, record, 1, subject);
        table_cell(&document->table, "%s",
                   spread.count ? figure_format(figures->style, spread.mean).text : "-");
    }
}

static void add_speeds(struct document *document, const struct profile_file *record,
                       enum profile_phase phase)
{
    const struct phase_summary *summary = &record->view->phases[phase];
    TABLE_CELLS(&document->table, "role", "format", "kernel");
    add_labels(document, kernel_figures);
    TABLE_CELLS(&document->table, "roof");
    table_end_headings(&document->table);
    for (const struct kernel_row *row = summary->rows; row < kernel_rows_end(summary); row++) {
        TABLE_CELLS(&document->table, row->name, row->format, row->kernel);
        add_values(document, kernel_figures, record, (struct subject){phase, row->name, 0});
        TABLE_CELLS(&document->table, profile_roof_name(row->roof));
    }
    document_end_table(document, 3);
    document_note(document, "Bytes and operations are computed from the tensors' sizes.");
}

static void add_balance(struct document *document, const struct profile_file *record,
                        enum profile_phase phase)
{
    const struct phase_summary *summary = &record->view->phases[phase];
    TABLE_CELLS(&document->table, "role");
    add_labels(document, balance_figures);
    table_end_headings(&document->table);
    for (const struct kernel_row *row = summary->rows; row < kernel_rows_end(summary); row++) {
        if (row->op == OP_COUNT)
            continue;
        TABLE_CELLS(&document->table, row->name);
        add_values(document, balance_figures, record, (struct subject){phase, row->name, 0});
    }
    document_end_table(document, 1);
}

static void add_tree(struct document *document, const struct profile_view *view,
                     enum profile_phase phase)
{
    struct profile_node *nodes = calloc(profile_tree_capacity(view), sizeof *nodes);
    document->out.failed |= !nodes;
    size_t count = nodes ? profile_tree(view, phase, GROUP_BY_BLOCK, nodes) : 0;
    TABLE_CELLS(&document->table, "", "inclusive", "exclusive");
    table_end_headings(&document->table);
    for (size_t i = 0; i < count; i++) {
        table_cell(&document->table, "%*s%s", 2 * (int)nodes[i].depth, "", nodes[i].name);
        TABLE_CELLS(&document->table,
                    figure_format(STYLE_MILLISECONDS, nodes[i].inclusive_seconds).text,
                    figure_format(STYLE_MILLISECONDS, nodes[i].exclusive_seconds).text);
    }
    document_end_table(document, 1);
    free(nodes);
}

static void add_threads(struct document *document, const struct profile_file *record,
                        enum profile_phase phase)
{
    TABLE_CELLS(&document->table, "thread", "cpu");
    add_labels(document, thread_figures);
    table_end_headings(&document->table);
    for (size_t thread = 0; thread < record->view->setup.threads; thread++) {
        int cpu = record->view->threads[phase][thread].cpu;
        table_cell(&document->table, "%zu", thread);
        TABLE_CELLS(&document->table, cpu < 0 ? "-" : figure_format(STYLE_COUNT, cpu).text);
        add_values(document, thread_figures, record, (struct subject){phase, NULL, thread});
    }
    document_end_table(document, 1);
}

static void add_kernel_details(struct document *document, const struct profile_file *record,
                               enum profile_phase phase, const char *title)
{
    add_speeds(document, record, phase);
    document_heading(document, "%s: each kernel's time over the threads", title);
    add_balance(document, record, phase);
    document_heading(document, "%s: time by block", title);
    add_tree(document, record->view, phase);
    document_heading(document, "%s: threads", title);
    add_threads(document, record, phase);
}

static void add_ranks(struct document *document, const struct report_run *run)
{
    uint64_t size = run->records[0].origin.size;
    document_heading(document, "%s: %zu rank%s", run->label, run->count, plural(run->count));
    TABLE_CELLS(&document->table, "rank", "host", "threads", "profiled", "prefill tok/s",
                "decode tok/s", "activity");
    table_end_headings(&document->table);
    double sums[PHASE_COUNT] = {0};
    for (const struct profile_file *record = run->records; record < run->records + run->count;
         record++) {
        const struct profile_view *view = record->view;
        table_cell(&document->table, "%" PRIu64, record->origin.rank);
        TABLE_CELLS(&document->table, record->origin.host,
                    figure_format(STYLE_COUNT, (double)view->setup.threads).text,
                    figure_format(STYLE_SECONDS, view->profiled_seconds).text);
        for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
            sums[phase] += view->phases[phase].tokens_per_second;
            TABLE_CELLS(&document->table,
                        figure_format(STYLE_NUMBER, view->phases[phase].tokens_per_second).text);
        }
        TABLE_CELLS(&document->table,
                    figure_format(STYLE_PERCENT, view->phases[PHASE_DECODE].activity_ratio).text);
    }
    TABLE_CELLS(&document->table, "sum", "", "", "",
                figure_format(STYLE_NUMBER, sums[PHASE_PREFILL]).text,
                figure_format(STYLE_NUMBER, sums[PHASE_DECODE]).text, "");
    document_end_table(document, 2);
    if (run->count < size)
        document_note(document, "Only %zu of the job's %" PRIu64 " ranks are here.", run->count,
                      size);
    if (run->count > 1)
        document_note(document, "Its figures below are means over the ranks, with [least, most].");
}

static void add_depths(struct document *document, const struct token_summary *tokens)
{
    if (tokens->band_count == 0)
        return;
    document_heading(document, "Latency by context depth");
    TABLE_CELLS(&document->table, "depth", "tokens", "median", "p99");
    table_end_headings(&document->table);
    for (const struct latency *band = tokens->bands; band < tokens->bands + tokens->band_count;
         band++) {
        table_cell(&document->table, "%" PRIu64 " to %" PRIu64, band->least_depth,
                   band->most_depth);
        table_cell(&document->table, "%" PRIu64, band->tokens);
        TABLE_CELLS(&document->table, figure_format(STYLE_MILLISECONDS, band->median).text,
                    figure_format(STYLE_MILLISECONDS, band->p99).text);
    }
    document_end_table(document, 1);
}

static void add_key_cell(struct document *document, const char *key)
{
    char label[32];
    snprintf(label, sizeof label, "%s", key);
    for (char *blank = label; (blank = strchr(blank, '_'));)
        *blank = ' ';
    TABLE_CELLS(&document->table, label);
}

static void add_differences(struct document *document, const struct comparison *comparison)
{
    uint64_t differing = 0; /* a bit for each setting */
    struct run_info setting;
    document_heading(document, "What differed");
    for (size_t i = 0; run_info_get(comparison->runs, i, true, &setting); i++) {
        if (!run_info_differs(comparison, i))
            continue;
        if (differing == 0)
            table_cell(&document->table, "run");
        differing |= (uint64_t)1 << i;
        add_key_cell(document, setting.key);
    }
    if (differing == 0) {
        document_note(document, "Nothing that the profiles record.");
        return;
    }
    table_end_headings(&document->table);
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
        TABLE_CELLS(&document->table, run->label);
        for (size_t i = 0; run_info_get(run, i, true, &setting); i++) {
            if (differing >> i & 1)
                TABLE_CELLS(&document->table, *setting.text ? setting.text : "-");
        }
    }
    document_end_table(document, SIZE_MAX);
}

static void add_shared_settings(struct document *document, const struct comparison *comparison)
{
    document_heading(document, "Set-up%s",
                     comparison->count > 1 ? " that they share, as far as it is recorded" : "");
    table_cell(&document->table, "setting");
    table_cell(&document->table, "value");
    table_end_headings(&document->table);
    struct run_info setting;
    for (size_t i = 0; run_info_get(comparison->runs, i, true, &setting); i++) {
        for (size_t run = 1; run < comparison->count && !*setting.text; run++)
            run_info_get(&comparison->runs[run], i, true, &setting);
        if (*setting.text && !run_info_differs(comparison, i)) {
            add_key_cell(document, setting.key);
            TABLE_CELLS(&document->table, setting.text);
        }
    }
    document_end_table(document, SIZE_MAX);
}

static void add_run_headings(struct document *document, const struct comparison *comparison,
                             const char *corner)
{
    TABLE_CELLS(&document->table, corner);
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++)
        TABLE_CELLS(&document->table, run->label);
    table_end_headings(&document->table);
}

/* `times` is the ratio to the first run's figure. A change within the noise shows only as ≈. */
static struct figure_text describe_change(double times, enum speed_verdict verdict)
{
    struct figure_text out = {""};
    const char *uncertain = verdict == VERDICT_UNKNOWN ? "?" : "";
    if (verdict == VERDICT_WITHIN_NOISE)
        snprintf(out.text, sizeof out.text, " (≈)");
    else if (times >= 2 || (times > 0 && times <= 0.5))
        snprintf(out.text, sizeof out.text, " (%.1f× %s%s)", times > 1 ? times : 1 / times,
                 times > 1 ? "more" : "less", uncertain);
    else if (times > 0)
        snprintf(out.text, sizeof out.text, " (%+.0f%%%s)", (times - 1) * 100, uncertain);
    return out;
}

/* The change in a phase's speed, or in a kernel's time per token. */
static struct figure_text change_of_figure(const struct comparison *comparison,
                                           const struct report_run *run, struct subject subject)
{
    struct speed_change whole = speeds_change(comparison, run, subject.phase);
    if (!subject.kernel)
        return describe_change(whole.ratio, whole.verdict);
    double base = figure_of_run(&figure_kernel_time, comparison->runs, subject).mean;
    double times = ratio(figure_of_run(&figure_kernel_time, run, subject).mean, base);
    double share = fmax(base * figure_of_run(&figure_speed, comparison->runs, subject).mean,
                        base * times * figure_of_run(&figure_speed, run, subject).mean);
    return describe_change(times, change_of_part(whole, share, ratio(1, times)).verdict);
}

/* Shows the mean, the range if the records differ, and then `change`. */
static void add_spread_cell(struct document *document, enum figure_style style,
                            struct sample_moments spread, const char *change)
{
    char range[2 * sizeof(struct figure_text) + 8] = "";
    if (spread.most > spread.least)
        snprintf(range, sizeof range, " [%s, %s]", figure_format(style, spread.least).text,
                 figure_format(style, spread.most).text);
    table_cell(&document->table, "%s%s%s",
               spread.count ? figure_format(style, spread.mean).text : "-", range, change);
}

/* Adds no row if no run has the figure. */
static void add_figure_row(struct document *document, const struct comparison *comparison,
                           const struct report_figure *figure, struct subject subject)
{
    size_t known = 0;
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++)
        known += figure_of_run(figure, run, subject).count;
    if (known == 0)
        return;
    bool compared = subject.kernel || strcmp(figure->key, figure_speed.key) == 0;
    TABLE_CELLS(&document->table, subject.kernel ? subject.kernel : figure->label);
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
        struct figure_text change = {""};
        if (compared && run > comparison->runs)
            change = change_of_figure(comparison, run, subject);
        add_spread_cell(document, figure->style, figure_of_run(figure, run, subject), change.text);
    }
}

static void add_figures(struct document *document, const struct comparison *comparison,
                        const struct report_figure *figures, enum profile_phase phase)
{
    add_run_headings(document, comparison, "");
    for (const struct report_figure *figure = figures; figure->key; figure++)
        add_figure_row(document, comparison, figure, (struct subject){.phase = phase});
    document_end_table(document, 1);
}

static void add_phase(struct document *document, const struct comparison *comparison,
                      enum profile_phase phase)
{
    const char *name = phase == PHASE_PREFILL ? "Prefill" : "Decode";
    document_heading(document, "%s", name);
    add_figures(document, comparison, phase_figures, phase);
    const char *kernels[PROFILE_ROW_MAX];
    size_t count = comparison_kernels(comparison, phase, kernels);
    if (count == 0)
        return;
    document_heading(document, "%s: time by kernel", name);
    chart_kernels(document, comparison, phase);
    if (comparison->count == 1 && comparison->runs->count == 1) {
        add_kernel_details(document, comparison->runs->records, phase, name);
    } else {
        add_run_headings(document, comparison, "ms/tok");
        for (size_t i = 0; i < count; i++)
            add_figure_row(document, comparison, &figure_kernel_time,
                           (struct subject){.phase = phase, .kernel = kernels[i]});
        document_end_table(document, 1);
        if (document->html)
            document_heading(document, "%s: threads", name);
    }
    chart_threads(document, comparison, phase);
}

static void add_advice(struct document *document, const struct report_run *run, bool alone)
{
    struct run_advice advice = run_advise(run);
    if (advice.count > 0)
        document_heading(document, "Advice%s%s", alone ? "" : " for ", alone ? "" : run->label);
    for (size_t i = 0; i < advice.count; i++) {
        const struct advice *item = &advice.items[i];
        char title[128];
        int size = snprintf(title, sizeof title, "%s", item->title);
        if (run->count > 1)
            snprintf(title + size, sizeof title - (size_t)size, " (%zu of %zu %ss)",
                     advice.ranks[i], run->count, run_part_name(run));
        document_item(document, i + 1, title, (const char *[]){item->evidence, item->remedy});
    }
}

static void add_title(struct document *document, const struct comparison *comparison)
{
    const struct profile_setup *setup = &run_view(comparison->runs)->setup;
    char title[256];
    if (comparison->count == 1)
        snprintf(title, sizeof title, "vitro profile: %s %s", setup->model, setup->format);
    else
        snprintf(title, sizeof title, "vitro profiles: %zu runs, compared with %s",
                 comparison->count, comparison->runs->label);
    document_begin(document, title);
}

void layout_report(struct document *document, const struct comparison *comparison)
{
    if (comparison_is_of_bench(comparison)) {
        speeds_layout_bench(document, comparison);
        return;
    }
    bool alone = comparison->count == 1;
    add_title(document, comparison);
    if (alone) {
        add_advice(document, comparison->runs, true);
    } else {
        add_differences(document, comparison);
        speeds_add_verdicts(document, comparison);
    }
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
        if (run->repeated && run->count > 1)
            document_note(document,
                          "The figures of %s are means over %zu files, with [least, most].",
                          run->label, run->count);
        else if (run->records[0].origin.launched)
            add_ranks(document, run);
    }
    chart_scaling(document, comparison);
    add_phase(document, comparison, PHASE_DECODE);
    add_phase(document, comparison, PHASE_PREFILL);
    chart_roofline(document, comparison);
    document_heading(document, "Whole run");
    add_figures(document, comparison, run_figures, PHASE_DECODE);
    if (alone && comparison->runs->count == 1)
        add_depths(document, &run_view(comparison->runs)->tokens);
    for (size_t i = 0; !alone && i < comparison->count; i++)
        add_advice(document, &comparison->runs[i], false);
    add_shared_settings(document, comparison);
    document_end(document);
}
