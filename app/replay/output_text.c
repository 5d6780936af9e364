/* The results as text for a terminal. */
#include <stdio.h>

#include "app/base/launcher.h"
#include "app/base/table.h"
#include "app/base/write.h"
#include "app/replay/output.h"
#include "app/replay/summary.h"
#include "engine/base/text.h"

enum {
    FAILURES_SHOWN = 5,
    DIFFERENCES_SHOWN = 15,
    EXCERPTS_WIDTH = 56, /* of a differing case's values and replies, together */
    EXCERPT_LEAST = 10,
};

void output_append_failures(struct buffer *out, const char *script, const struct check *check)
{
    for (size_t i = 0; i < check->failure_count; i++) {
        const struct failure *failure = &check->failures[i];
        buffer_printf(out, "%s:%zu: %s\n%s", script, failure->line, buffer_text(&failure->message),
                      buffer_text(&failure->details));
    }
    if (check->failure_count > 1)
        buffer_printf(out, "%s: %zu replies differ from the recording\n", script,
                      check->failure_count);
}

static void append_checks(struct buffer *out, struct totals totals)
{
    if (totals.checks > 0)
        buffer_printf(out, "%zu of %zu check%s, ", totals.checks_passed, totals.checks,
                      plural(totals.checks));
    if (totals.unchecked == totals.scripts)
        buffer_append_text(out, "no checks, ");
    else if (totals.unchecked > 0)
        buffer_printf(out, "%zu script%s with no checks, ", totals.unchecked,
                      plural(totals.unchecked));
}

void output_print_result(const struct result *result)
{
    struct buffer text = {0};
    struct totals totals = totals_of(result, 1);
    const char *verdict = totals.passed ? "passed" : totals.failed ? "FAILED" : "stopped";
    result_append_notes(result, &text);
    for (size_t i = 0; i < result->check_count; i++)
        output_append_failures(&text, result->scenario->name, &result->checks[i]);
    if (*result->error.message)
        buffer_printf(&text, "%s\n", result->error.message);
    buffer_printf(&text, "%-8s%s: ", verdict, result->scenario->name);
    append_checks(&text, totals);
    buffer_printf(&text, "%zu %s in %.1f s", totals.turns, reply_noun(totals.turns),
                  result->seconds);
    if (totals.cut_short > 0)
        buffer_printf(&text, ", %zu cut short", totals.cut_short);
    if (result->recorded)
        buffer_printf(&text, "; wrote %s", result->scenario->recording_path.text);
    buffer_append_text(&text, "\n");
    write_text_and_free(&text);
}

void output_print_round(const struct round *round)
{
    struct buffer text = {0};
    struct totals totals = totals_of(round->results, round->count);
    struct launch launch = launcher_read();
    if (launch.launched)
        buffer_printf(&text, "rank %zu: ", launch.rank);
    buffer_printf(&text, "%zu of %zu script%s passed, ", totals.passed, totals.scripts,
                  plural(totals.scripts));
    append_checks(&text, totals);
    if (totals.cut_short > 0)
        buffer_printf(&text, "%zu of %zu %s cut short, ", totals.cut_short, totals.turns,
                      reply_noun(totals.turns));
    buffer_printf(&text, "%zu tokens in %.1f s", totals.reply_tokens, round->seconds);
    if (totals.tokens_per_second > 0)
        buffer_printf(&text, "; first token in %.2f s, then %.1f tok/s", totals.first_token_seconds,
                      totals.tokens_per_second);
    buffer_append_text(&text, "\n");
    write_text_and_free(&text);
}

static void print_models(const struct round *rounds, size_t count)
{
    size_t width = strlen("model");
    for (size_t i = 0; i < count; i++)
        width = size_max(width, rounds[i].model.size);
    const struct column columns[] = {
        {NULL, "model", -(int)width, CELL_TEXT}, {NULL, "scripts failed", 14, CELL_COUNT},
        {NULL, "checks passed", 13, CELL_TEXT},  {NULL, "first token, s", 14, CELL_NUMBER},
        {NULL, "tok/s", 8, CELL_NUMBER},         {NULL, "cut short", 9, CELL_COUNT},
        {NULL, "memory", 7, CELL_TEXT},
    };
    struct table table = {
        .format = TABLE_MARKDOWN, .columns = columns, .column_count = COUNT_OF(columns)};
    for (const struct round *round = rounds; round < rounds + count; round++) {
        struct totals totals = totals_of(round->results, round->count);
        struct size_text memory = text_of_size(round->memory_bytes);
        char checks[48];
        snprintf(checks, sizeof checks, "%zu of %zu", totals.checks_passed, totals.checks);
        table_add(&table, (union cell[]){{.text = buffer_text(&round->model)},
                                         {.count = totals.failed},
                                         {.text = checks},
                                         {.number = totals.first_token_seconds},
                                         {.number = totals.tokens_per_second},
                                         {.count = totals.cut_short},
                                         {.text = round->memory_bytes > 0 ? memory.text : "-"}});
    }
    table_end(&table);
}

static void add_difference(struct table *table, const struct evaluation *evaluation, size_t index)
{
    size_t width = size_max(EXCERPTS_WIDTH / (evaluation->variant_count + 1), EXCERPT_LEAST);
    const struct result *first = evaluation_outcome(evaluation, evaluation->variants, index).shown;
    const struct cases *cases = evaluation->cases;
    SCOPED_BUFFER values = {0}, cell = {0};
    for (size_t i = 0; cases && i < cases->column_count; i++)
        if (cases->columns[i].is_used)
            buffer_printf(&values, "%s%s", values.size > 0 ? "; " : "", case_value(first->row, i));
    if (cases)
        buffer_printf(&cell, "%*zu ", snprintf(NULL, 0, "%zu", cases->count), first->row.index + 1);
    append_excerpt(&cell, cases ? buffer_text(&values) : first->scenario->name, width + width / 2);
    TABLE_CELLS(table, buffer_text(&cell));
    for (size_t i = 0; i < evaluation->variant_count; i++) {
        struct case_outcome outcome =
            evaluation_outcome(evaluation, &evaluation->variants[i], index);
        buffer_truncate(&cell, 0);
        summary_append_outcome(evaluation, outcome, &cell);
        buffer_append_text(&cell, " ");
        append_excerpt(&cell, played_answer(result_last_turn(outcome.shown)), width - width / 4);
        TABLE_CELLS(table, buffer_text(&cell));
    }
}

static void add_differences(struct document *document, const struct evaluation *evaluation)
{
    struct table *table = &document->table;
    size_t count = 0;
    for (size_t i = 0; i < evaluation->case_count; i++)
        count += evaluation_differs(evaluation, i);
    if (count == 0)
        return;
    document_heading(document, "They differ on %zu case%s", count, plural(count));
    TABLE_CELLS(table, evaluation->cases ? "case" : "script");
    for (size_t i = 0; i < evaluation->variant_count; i++)
        TABLE_CELLS(table, evaluation->variants[i].label);
    table_end_headings(table);
    for (size_t i = 0, shown = 0; i < evaluation->case_count && shown < DIFFERENCES_SHOWN; i++) {
        if (evaluation_differs(evaluation, i)) {
            add_difference(table, evaluation, i);
            shown++;
        }
    }
    document_end_table(document, table->column_count);
    if (count > DIFFERENCES_SHOWN)
        document_note(document, "And %zu more, which --html and --csv show.",
                      count - DIFFERENCES_SHOWN);
}

static void append_failed_run(struct buffer *out, const struct evaluation *evaluation,
                              const struct variant *variant, const struct result *result)
{
    result_append_case(result, out);
    if (evaluation->cases)
        buffer_printf(out, " at %s:%zu", evaluation->cases->name, case_line(result->row));
    if (evaluation->repeats > 1)
        buffer_printf(out, ", repeat %zu", result->repeat + 1);
    if (evaluation->variant_count > 1)
        buffer_printf(out, ", in %s", variant->label);
    buffer_append_text(out, "\n");
    for (size_t i = 0; i < result->check_count; i++)
        output_append_failures(out, result->scenario->name, &result->checks[i]);
    buffer_printf(out, "%s%s\n", result->error.message, *result->error.message ? "\n" : "");
}

/* The first few runs that ended in an error, or else the first few cases that failed. Returns how
 * many there are. */
static size_t append_failed_runs(struct buffer *out, const struct evaluation *evaluation,
                                 bool errors)
{
    size_t count = 0;
    for (size_t i = 0; i < evaluation->variant_count; i++) {
        const struct variant *variant = &evaluation->variants[i];
        for (size_t run = 0; run < evaluation_runs(evaluation); run++) {
            const struct result *result = &variant->results[run];
            bool counts = errors ? *result->error.message != '\0' : result_failed(result);
            if (counts && count++ < FAILURES_SHOWN)
                append_failed_run(out, evaluation, variant, result);
            if (counts && !errors)
                run += evaluation->repeats - 1 - result->repeat;
        }
    }
    if (count > FAILURES_SHOWN)
        buffer_printf(out, "And %zu more, which --html and --csv show.\n\n",
                      count - FAILURES_SHOWN);
    return count;
}

/* The rates come last, where they stay on the screen. Among several variants, the cases on which
 * they differ say more than the failures do. */
void output_print_evaluation(const struct evaluation *evaluation)
{
    bool is_bulk = evaluation_is_bulk(evaluation);
    if (!is_bulk && evaluation->round_count > 1)
        print_models(evaluation->rounds, evaluation->round_count);
    if (evaluation->variant_count == 0 ||
        (!is_bulk && evaluation->round_count == 1 && evaluation->min_pass < 0))
        return;
    struct document document = {0};
    if (is_bulk) {
        if (append_failed_runs(&document.out, evaluation, true) == 0 &&
            evaluation->variant_count == 1)
            append_failed_runs(&document.out, evaluation, false);
        summary_begin(&document, evaluation);
    }
    add_differences(&document, evaluation);
    if (is_bulk)
        summary_add_costs(&document, evaluation);
    summary_add_pass_rates(&document, evaluation);
    summary_add_findings(&document, evaluation);
    write_text_and_free(&document.out);
}
