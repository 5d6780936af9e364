#include "app/report/speeds.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "app/report/figures.h"
#include "engine/bench/cpu_wait.h"

/* What the notes under a table have to explain. */
struct caveats {
    bool unknown, single, busy;
};

static double cpu_wait_of(const struct profile_view *view, enum profile_phase phase)
{
    double worst = 0;
    bool oversubscribed =
        view->setup.threads > view->setup.usable_cores && view->setup.usable_cores > 0;
    for (size_t thread = 0; !oversubscribed && thread < view->setup.threads; thread++)
        worst = fmax(worst, view->threads[phase][thread].queued_seconds);
    return ratio(worst, view->phases[phase].seconds) + view->system.steal_share;
}

/* Ranks run at once, so together they are one measurement. */
static struct speed_series series_of(const struct report_run *run, enum profile_phase phase)
{
    struct speed_series series = {0};
    size_t step = run->repeated ? 1 : run->count;
    for (const struct profile_file *record = run->records; record < run->records + run->count;
         record += step) {
        struct measurement measurement =
            phase == PHASE_DECODE ? record->noise
                                  : (struct measurement){.time_ms = record->noise.time_ms};
        measurement.speed =
            figure_spread(&figure_speed, record, step, (struct subject){.phase = phase}).mean;
        measurement.cpu_wait = cpu_wait_of(record->view, phase);
        if (measurement.speed > 0)
            speed_series_add(&series, measurement);
    }
    return series;
}

struct speed_change speeds_change(const struct comparison *comparison, const struct report_run *run,
                                  enum profile_phase phase)
{
    struct speed_series baseline = series_of(comparison->runs, phase);
    struct speed_series other = series_of(run, phase);
    return change_between(&baseline, &other);
}

static void add_speed_headings(struct document *document)
{
    TABLE_CELLS(&document->table, "files", "tok/s", "change", "noise", "verdict");
    table_end_headings(&document->table);
}

/* `baseline` is null for the first run, and empty if that has nothing to compare with. */
static void add_speed_cells(struct document *document, const struct speed_series *baseline,
                            const struct speed_series *series, struct caveats *caveats)
{
    struct table *table = &document->table;
    struct speed_change change =
        baseline ? change_between(baseline, series) : (struct speed_change){0};
    table_cell(table, "%zu", series->logs.count);
    TABLE_CELLS(table, figure_format(STYLE_NUMBER, speed_series_mean(series)).text);
    caveats->busy |= series->cpu_wait.mean > CPU_WAIT_BUSY;
    caveats->single |= series->logs.count == 1;
    if (change.ratio == 0) {
        TABLE_CELLS(table, "", "", baseline ? "no baseline" : "");
        return;
    }
    table_cell(table, "%+.1f%%", (change.ratio - 1) * 100);
    if (change.verdict == VERDICT_UNKNOWN)
        TABLE_CELLS(table, "unknown", "none");
    else
        TABLE_CELLS(table, figure_format(STYLE_PERCENT, change_noise(change)).text,
                    verdict_name(change.verdict));
    caveats->unknown |= change.verdict == VERDICT_UNKNOWN;
}

static void add_caveats(struct document *document, struct caveats caveats, const char *unknown)
{
    if (caveats.unknown)
        document_note(document, "%s", unknown);
    if (caveats.busy)
        document_note(document, "The machine was busy during some of these runs.");
    if (caveats.single)
        document_note(document, "For less noise, give a folder of five or more files for each "
                                "side, run in turn.");
}

void speeds_add_verdicts(struct document *document, const struct comparison *comparison)
{
    static const enum profile_phase phases[] = {PHASE_DECODE, PHASE_PREFILL};
    struct caveats caveats = {0};
    document_heading(document, "Speed");
    TABLE_CELLS(&document->table, "phase", "run");
    add_speed_headings(document);
    for (size_t i = 0; i < COUNT_OF(phases); i++) {
        struct speed_series baseline = series_of(comparison->runs, phases[i]);
        for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
            struct speed_series series = series_of(run, phases[i]);
            if (series.logs.count == 0)
                continue;
            TABLE_CELLS(&document->table, profile_phase_name(phases[i]), run->label);
            add_speed_cells(document, run > comparison->runs ? &baseline : NULL, &series, &caveats);
        }
    }
    document_end_table(document, 2);
    add_caveats(document, caveats,
                "One profile does not know the noise of prefill, nor an old or short one that of "
                "decode.");
    document_note(document, "Below, ≈ is a change within the noise, and ? marks one whose noise "
                            "is unknown.");
}

static const struct speed_series *bench_baseline(const struct comparison *comparison,
                                                 const struct report_run *run,
                                                 const struct bench_row *row)
{
    static const struct speed_series none = {0};
    if (run == comparison->runs)
        return NULL;
    const struct bench_row *match = bench_results_match(&comparison->runs->bench, &row->what);
    return match ? &match->speed : &none;
}

void speeds_layout_bench(struct document *document, const struct comparison *comparison)
{
    char title[160];
    snprintf(title, sizeof title, "vitro bench: %s%s",
             comparison->count > 1 ? "compared with " : "", comparison->runs->label);
    document_begin(document, title);
    struct caveats caveats = {0};
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
        document_heading(document, "%s", run->label);
        TABLE_CELLS(&document->table, "model", "test", "threads", "batch");
        add_speed_headings(document);
        for (const struct bench_row *row = run->bench.rows;
             row < run->bench.rows + run->bench.count; row++) {
            const char *name = basename(row->what.model);
            TABLE_CELLS(&document->table, *name ? name : row->what.model,
                        bench_test_name(&row->what).text);
            table_cell(&document->table, "%" PRIu64, row->what.threads);
            table_cell(&document->table, "%" PRIu64, row->what.batch);
            add_speed_cells(document, bench_baseline(comparison, run, row), &row->speed, &caveats);
        }
        document_end_table(document, 2);
    }
    caveats.single &= comparison->count > 1;
    add_caveats(document, caveats,
                "One file does not know its noise if it is old, or had only one repetition.");
    document_end(document);
}

void speeds_print_bench_csv(const struct comparison *comparison)
{
    static const struct column columns[] = {
        {.key = "run"},
        {.key = "model_filename"},
        {.key = "n_threads", .kind = CELL_COUNT},
        {.key = "n_batch", .kind = CELL_COUNT},
        {.key = "n_prompt", .kind = CELL_COUNT},
        {.key = "n_gen", .kind = CELL_COUNT},
        {.key = "n_depth", .kind = CELL_COUNT},
        {.key = "n_files", .kind = CELL_COUNT},
        {.key = "avg_ts", .kind = CELL_NUMBER},
        {.key = "ratio", .kind = CELL_NUMBER},
        {.key = "noise", .kind = CELL_NUMBER},
        {.key = "verdict"},
    };
    struct table table = {
        .format = TABLE_CSV, .columns = columns, .column_count = COUNT_OF(columns)};
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
        for (const struct bench_row *row = run->bench.rows;
             row < run->bench.rows + run->bench.count; row++) {
            const struct speed_series *baseline = bench_baseline(comparison, run, row);
            struct speed_change change =
                baseline ? change_between(baseline, &row->speed) : (struct speed_change){0};
            const union cell cells[COUNT_OF(columns)] = {
                {.text = run->label},
                {.text = row->what.model},
                {.count = row->what.threads},
                {.count = row->what.batch},
                {.count = row->what.prompt},
                {.count = row->what.generated},
                {.count = row->what.depth},
                {.count = row->speed.logs.count},
                {.number = speed_series_mean(&row->speed)},
                {.number = change.ratio},
                {.number = change_noise(change)},
                {.text = change.ratio > 0 ? verdict_name(change.verdict) : ""},
            };
            table_add(&table, cells);
        }
    }
    table_end(&table);
}
