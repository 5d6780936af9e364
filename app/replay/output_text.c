#include <stdio.h>

#include "app/base/launcher.h"
#include "app/base/table.h"
#include "app/base/write.h"
#include "app/replay/output.h"
#include "engine/base/text.h"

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
    buffer_printf(&text, "%zu repl%s in %.1f s", totals.turns, totals.turns == 1 ? "y" : "ies",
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
        buffer_printf(&text, "%zu of %zu repl%s cut short, ", totals.cut_short, totals.turns,
                      totals.turns == 1 ? "y" : "ies");
    buffer_printf(&text, "%zu tokens in %.1f s", totals.reply_tokens, round->seconds);
    if (totals.tokens_per_second > 0)
        buffer_printf(&text, "; first token in %.2f s, then %.1f tok/s", totals.first_token_seconds,
                      totals.tokens_per_second);
    buffer_append_text(&text, "\n");
    write_text_and_free(&text);
}

void output_print_comparison(const struct round *rounds, size_t count)
{
    size_t width = strlen("model");
    for (size_t i = 0; i < count; i++)
        width = size_max(width, rounds[i].model.size);
    const struct column columns[] = {
        {NULL, "model", -(int)width, CELL_TEXT}, {NULL, "scripts failed", 14, CELL_COUNT},
        {NULL, "checks passed", 13, CELL_TEXT},  {NULL, "first token, s", 14, CELL_NUMBER},
        {NULL, "tok/s", 8, CELL_NUMBER},         {NULL, "cut short", 9, CELL_COUNT},
    };
    struct table table = {
        .format = OUTPUT_MARKDOWN, .columns = columns, .column_count = COUNT_OF(columns)};
    for (const struct round *round = rounds; round < rounds + count; round++) {
        struct totals totals = totals_of(round->results, round->count);
        char checks[48];
        snprintf(checks, sizeof checks, "%zu of %zu", totals.checks_passed, totals.checks);
        table_add(&table, (union cell[]){{.text = buffer_text(&round->model)},
                                         {.count = totals.failed},
                                         {.text = checks},
                                         {.number = totals.first_token_seconds},
                                         {.number = totals.tokens_per_second},
                                         {.count = totals.cut_short}});
    }
    table_end(&table);
}
