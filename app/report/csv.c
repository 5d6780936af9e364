#include "app/report/csv.h"

#include <stdio.h>

#include "app/base/table.h"
#include "app/report/figures.h"
#include "app/report/run_info.h"
#include "app/report/speeds.h"

/* All are text, since a value may be a name, or be absent. */
static const struct column columns[] = {
    {.key = "run"},   {.key = "section"}, {.key = "item"}, {.key = "figure"},
    {.key = "value"}, {.key = "least"},   {.key = "most"}, {.key = "ratio"},
};

struct csv_writer {
    struct table table;
    const struct report_run *first, *run;
};

/* `values` are the last four columns. */
static void print_line(struct csv_writer *writer, const char *section, const char *item,
                       const char *figure, const char *const values[4])
{
    const char *texts[] = {writer->run->label, section,   item,      figure,
                           values[0],          values[1], values[2], values[3]};
    union cell cells[COUNT_OF(columns)];
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        cells[i].text = texts[i] ? texts[i] : "";
    table_add(&writer->table, cells);
}

static void print_figures(struct csv_writer *writer, const struct report_figure *figures,
                          const char *item, struct subject subject)
{
    for (const struct report_figure *figure = figures; figure->key; figure++) {
        struct sample_moments spread = figure_of_run(figure, writer->run, subject);
        double base = figure_of_run(figure, writer->first, subject).mean;
        const double numbers[] = {spread.mean, spread.least, spread.most, ratio(spread.mean, base)};
        char texts[COUNT_OF(numbers)][32];
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            snprintf(texts[i], sizeof texts[i], "%.10g", numbers[i]);
        if (spread.count > 0)
            print_line(writer, figure->owner == OF_VIEW ? "run" : profile_phase_name(subject.phase),
                       item, figure->key,
                       (const char *[]){texts[0], texts[1], texts[2], base > 0 ? texts[3] : NULL});
    }
}

static void print_verdict(struct csv_writer *writer, const struct comparison *comparison,
                          enum profile_phase phase)
{
    struct speed_change change = speeds_change(comparison, writer->run, phase);
    if (writer->run == writer->first || change.ratio == 0)
        return;
    const char *section = profile_phase_name(phase);
    char noise[32];
    snprintf(noise, sizeof noise, "%.10g", change_noise(change));
    if (change.verdict != VERDICT_UNKNOWN)
        print_line(writer, section, "", "noise", (const char *[4]){noise});
    print_line(writer, section, "", "verdict", (const char *[4]){verdict_name(change.verdict)});
}

static void print_phase(struct csv_writer *writer, const struct comparison *comparison,
                        enum profile_phase phase)
{
    print_figures(writer, phase_figures, "", (struct subject){.phase = phase});
    print_verdict(writer, comparison, phase);
    const char *kernels[PROFILE_ROW_MAX];
    size_t count = comparison_kernels(comparison, phase, kernels);
    for (size_t i = 0; i < count; i++) {
        print_figures(writer, kernel_figures, kernels[i], (struct subject){phase, kernels[i], 0});
        print_figures(writer, balance_figures, kernels[i], (struct subject){phase, kernels[i], 0});
    }
    for (size_t thread = 0; thread < run_view(writer->run)->setup.threads; thread++) {
        char item[32];
        snprintf(item, sizeof item, "thread %zu", thread);
        print_figures(writer, thread_figures, item, (struct subject){phase, NULL, thread});
    }
}

void csv_print_report(const struct comparison *comparison)
{
    if (comparison_is_of_bench(comparison)) {
        speeds_print_bench_csv(comparison);
        return;
    }
    struct csv_writer writer = {
        .table = {.format = TABLE_CSV, .columns = columns, .column_count = COUNT_OF(columns)},
        .first = comparison->runs};
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
        writer.run = run;
        struct run_info setting;
        for (size_t i = 0; run_info_get(run, i, false, &setting); i++) {
            if (*setting.text)
                print_line(&writer, "setup", "", setting.key, (const char *[4]){setting.text});
        }
        print_line(&writer, "setup", "", run->repeated ? "files" : "ranks",
                   (const char *[4]){figure_format(STYLE_COUNT, (double)run->count).text});
        print_figures(&writer, run_figures, "", (struct subject){0});
        for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++)
            print_phase(&writer, comparison, phase);
        struct run_advice advice = run_advise(run);
        for (const struct advice *item = advice.items; item < advice.items + advice.count; item++)
            print_line(&writer, "advice", "", item->id, (const char *[4]){item->evidence});
    }
    table_end(&writer.table);
}
