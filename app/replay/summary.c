#include "app/replay/summary.h"

#include "app/base/launcher.h"
#include "engine/base/text.h"
#include "engine/profile/view.h"

void summary_begin(struct document *document, const struct evaluation *evaluation)
{
    SCOPED_BUFFER title = {0};
    struct launch launch = launcher_read();
    size_t count = evaluation->case_count;
    if (launch.launched)
        buffer_printf(&title, "Rank %zu: ", launch.rank);
    if (evaluation->cases)
        buffer_printf(&title, "%zu case%s from %s", count, plural(count), evaluation->cases->name);
    else
        buffer_printf(&title, "%zu script%s", count, plural(count));
    if (evaluation->round_count == 1 && evaluation->variant_count > 1)
        buffer_printf(&title, " on %s", evaluation->variants->model);
    if (evaluation->repeats > 1)
        buffer_printf(&title, ", played %zu times", evaluation->repeats);
    document_begin(document, buffer_text(&title));
}

void summary_add_pass_rates(struct document *document, const struct evaluation *evaluation)
{
    struct table *table = &document->table;
    bool by_script = evaluation->variant_count > evaluation->round_count;
    document_heading(document, "Pass rate");
    TABLE_CELLS(table, "", by_script ? "script" : "model", "passed", "rate", "95% interval");
    table_end_headings(table);
    for (size_t i = 0; i < evaluation->variant_count; i++) {
        const struct variant *variant = &evaluation->variants[i];
        struct pass_rate rate = evaluation_pass_rate(evaluation, variant);
        SCOPED_BUFFER name = {0};
        variant_append_name(evaluation, variant, &name);
        TABLE_CELLS(table, variant->label, buffer_text(&name));
        table_cell(table, "%zu of %zu", rate.passed, rate.judged);
        if (rate.has_checks) {
            table_cell(table, "%.1f%%", 100 * rate.rate);
            table_cell(table, "%.1f to %.1f%%", 100 * rate.low, 100 * rate.high);
        } else {
            TABLE_CELLS(table, "-", "-");
        }
    }
    document_end_table(document, 2);
}

static void add_comparison(struct document *document, const struct evaluation *evaluation,
                           const struct variant *variant)
{
    struct paired_test test = evaluation_compare(evaluation, variant);
    const char *first = evaluation->variants->label;
    const char *verdict = !test.is_significant       ? "within chance"
                          : test.better > test.worse ? "better beyond chance"
                                                     : "worse beyond chance";
    if (test.better + test.worse == 0)
        document_note(document, "%s against %s: they differ on no case.", variant->label, first);
    else
        document_note(document, "%s against %s: wins %zu case%s, loses %zu; %s (p %s %.2g).",
                      variant->label, first, test.better, plural(test.better), test.worse, verdict,
                      test.p_value < 0.001 ? "<" : "=",
                      test.p_value < 0.001 ? 0.001 : test.p_value);
}

static void add_caveats(struct document *document, const struct evaluation *evaluation,
                        const struct variant *variant)
{
    struct pass_rate rate = evaluation_pass_rate(evaluation, variant);
    struct totals totals = totals_of(variant->results, evaluation_runs(evaluation));
    const char *label = variant->label;
    if (rate.errors > 0)
        document_note(document, "%s: %zu run%s ended in an error, and did not pass.", label,
                      rate.errors, plural(rate.errors));
    if (rate.not_run > 0)
        document_note(document,
                      "%s: stopped with %zu of %zu runs unfinished, which the rate omits.", label,
                      rate.not_run, evaluation_runs(evaluation));
    if (totals.unchecked > 0)
        document_note(document, "%s: %zu run%s had no checks, so any reply passed.", label,
                      totals.unchecked, plural(totals.unchecked));
    if (totals.cut_short > 0)
        document_note(document, "%s: %zu of %zu %s cut short.", label, totals.cut_short,
                      totals.turns, reply_noun(totals.turns));
    if (totals.truncated > 0)
        document_note(document, "%s: the context was full for %zu %s.", label, totals.truncated,
                      reply_noun(totals.truncated));
}

void summary_add_findings(struct document *document, const struct evaluation *evaluation)
{
    for (size_t i = 1; i < evaluation->variant_count; i++)
        add_comparison(document, evaluation, &evaluation->variants[i]);
    for (size_t i = 0; i < evaluation->variant_count; i++)
        add_caveats(document, evaluation, &evaluation->variants[i]);
}

void summary_add_costs(struct document *document, const struct evaluation *evaluation)
{
    struct table *table = &document->table;
    document_heading(document, "Speed and memory");
    TABLE_CELLS(table, "", "seconds", "runs/s", "reply tokens", "tok/s in all", "memory");
    table_end_headings(table);
    for (size_t i = 0; i < evaluation->variant_count; i++) {
        const struct variant *variant = &evaluation->variants[i];
        struct totals totals = totals_of(variant->results, evaluation_runs(evaluation));
        TABLE_CELLS(table, variant->label);
        table_cell(table, "%.1f", variant->seconds);
        table_cell(table, "%.2f", ratio((double)(totals.passed + totals.failed), variant->seconds));
        table_cell(table, "%zu", totals.reply_tokens);
        table_cell(table, "%.1f", ratio((double)totals.reply_tokens, variant->seconds));
        TABLE_CELLS(table,
                    variant->memory_bytes > 0 ? text_of_size(variant->memory_bytes).text : "-");
    }
    document_end_table(document, 1);
}

void summary_append_outcome(const struct evaluation *evaluation, struct case_outcome outcome,
                            struct buffer *out)
{
    if (outcome.judged == 0)
        buffer_append_text(out, "not run");
    else if (evaluation->repeats > 1)
        buffer_printf(out, "%zu/%zu", outcome.passed, outcome.judged);
    else
        buffer_append_text(out, outcome.passed                  ? "pass"
                                : *outcome.shown->error.message ? "ERROR"
                                                                : "FAIL");
}
