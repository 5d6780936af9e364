#include "app/report/detail.h"

#include <inttypes.h>
#include <stdlib.h>

#include "engine/profile/tree.h"

static void add_labels(struct document *document, const struct figure *figures)
{
    for (; figures->key; figures++)
        TABLE_CELLS(&document->table, figures->label);
}

static void add_values(struct document *document, const struct figure *figures,
                       const struct profile_file *record, struct subject subject)
{
    for (; figures->key; figures++) {
        struct spread spread = figure_spread(figures, record, 1, subject);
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
    for (const struct kernel_row *row = summary->rows; row < summary->rows + summary->row_count;
         row++) {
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
    for (const struct kernel_row *row = summary->rows; row < summary->rows + summary->row_count;
         row++) {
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

void detail_kernels(struct document *document, const struct profile_file *record,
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

void detail_ranks(struct document *document, const struct run *run)
{
    uint64_t size = run->records[0].origin.size;
    document_heading(document, "%s: %zu rank%s", run->label, run->count,
                     run->count == 1 ? "" : "s");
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

void detail_depths(struct document *document, const struct token_summary *tokens)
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
