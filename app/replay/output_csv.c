/* A row for each run, which ends with its case's own columns. */
#include "app/base/table.h"
#include "app/replay/output.h"

static void append_text(struct buffer *out, const char *text)
{
    buffer_append_text(out, ",");
    table_append_csv_text(out, text);
}

static void append_header(struct buffer *out, const struct cases *cases)
{
    buffer_append_text(out, "model,script,case,repeat,outcome,checks,checks_passed,reply_tokens,"
                            "seconds,probability,prompt,reply,failure");
    for (size_t i = 0; cases && i < cases->column_count; i++) {
        SCOPED_BUFFER name = {0};
        buffer_printf(&name, "case.%s", buffer_text(&cases->columns[i].name));
        append_text(out, buffer_text(&name));
        out->failed |= name.failed;
    }
    buffer_append_text(out, "\n");
}

static void append_run(struct buffer *out, const char *model, const struct result *result)
{
    const struct cases *cases = result->row.cases;
    const struct played_turn *last = result_last_turn(result);
    struct totals totals = totals_of(result, 1);
    table_append_csv_text(out, model);
    append_text(out, result->scenario->name);
    buffer_append_text(out, ",");
    if (cases)
        buffer_printf(out, "%zu", result->row.index + 1);
    buffer_printf(out, ",%zu,%s,%zu,%zu,%zu,%.3f,", result->repeat + 1, result_outcome(result),
                  totals.checks, totals.checks_passed, totals.reply_tokens, result->seconds);
    if (last->options)
        buffer_printf(out, "%.6f", last->probability);
    append_text(out, buffer_text(&last->prompt));
    append_text(out, played_answer(last));
    append_text(out, result_first_failure(result));
    for (size_t i = 0; cases && i < cases->column_count; i++) {
        const char *value = case_value(result->row, i);
        append_text(out, value ? value : "");
    }
    buffer_append_text(out, "\n");
}

void output_append_csv(struct buffer *out, const struct evaluation *evaluation)
{
    append_header(out, evaluation->cases);
    for (size_t i = 0; i < evaluation->round_count; i++) {
        const struct round *round = &evaluation->rounds[i];
        for (size_t j = 0; j < round->count; j++)
            append_run(out, buffer_text(&round->model), &round->results[j]);
    }
}
