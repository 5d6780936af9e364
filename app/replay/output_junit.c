/* A suite for each script on each model, with a case for playing it and one for each check. With
 * --cases or --repeat, a suite for each variant, with a case for each run. */
#include "app/replay/output.h"
#include "engine/base/text.h"

/* XML has no way to hold most controls, U+FFFE or U+FFFF. */
static void append_escaped(struct buffer *out, const char *text)
{
    SCOPED_BUFFER printable = {0};
    text_append_printable(&printable, span_of(text));
    for (const char *next = buffer_text(&printable); *next; next++) {
        if (strchr("&<>\"", *next)) {
            buffer_printf(out, "&#%d;", *next);
        } else if (strncmp(next, "\xEF\xBF\xBE", 3) == 0 || strncmp(next, "\xEF\xBF\xBF", 3) == 0) {
            buffer_append_text(out, "\uFFFD");
            next += 2;
        } else {
            buffer_append(out, next, 1);
        }
    }
    out->failed |= printable.failed;
}

static void append_attribute(struct buffer *out, const char *name, const char *value)
{
    buffer_printf(out, " %s=\"", name);
    append_escaped(out, value);
    buffer_append_text(out, "\"");
}

struct junit_case {
    const char *name;
    double seconds;
    const char *outcome; /* the element's name; null if it passed */
    const char *message, *details;
};

static void append_case(struct buffer *out, const char *suite, struct junit_case test)
{
    buffer_append_text(out, "    <testcase");
    append_attribute(out, "classname", suite);
    append_attribute(out, "name", test.name);
    buffer_printf(out, " time=\"%.3f\"%s>\n", test.seconds, test.outcome ? "" : "/");
    if (!test.outcome)
        return;
    buffer_printf(out, "      <%s", test.outcome);
    append_attribute(out, "message", test.message);
    buffer_append_text(out, ">");
    append_escaped(out, test.details);
    buffer_printf(out, "</%s>\n    </testcase>\n", test.outcome);
}

static void append_check(struct buffer *out, const char *suite, const char *script,
                         const struct check *check)
{
    SCOPED_BUFFER name = {0}, message = {0}, details = {0};
    if (check->step)
        buffer_printf(&name, "line %zu: /%s %s", check->line, check_kind(check),
                      check->step->text.data);
    else
        buffer_append_text(&name, "matches its recording");
    if (check->failure_count == 1) {
        buffer_append_text(&message, buffer_text(&check->failures[0].message));
        buffer_append_text(&details, buffer_text(&check->failures[0].details));
    } else if (check->failure_count > 1) {
        buffer_printf(&message, "%zu replies differ from the recording", check->failure_count);
        output_append_failures(&details, script, check);
    }
    append_case(out, suite,
                (struct junit_case){buffer_text(&name), 0, check->passed ? NULL : "failure",
                                    buffer_text(&message), buffer_text(&details)});
    out->failed |= name.failed || message.failed || details.failed;
}

static void append_notes(struct buffer *out, const struct result *result)
{
    SCOPED_BUFFER notes = {0};
    result_append_notes(result, &notes);
    if (notes.size > 0) {
        buffer_append_text(out, "    <system-out>");
        append_escaped(out, notes.data);
        buffer_append_text(out, "</system-out>\n");
    }
    out->failed |= notes.failed;
}

static void append_suite(struct buffer *out, const char *suite, const struct result *result)
{
    struct totals totals = totals_of(result, 1);
    bool has_error = *result->error.message != '\0';
    bool stopped = !has_error && !result->finished;
    buffer_append_text(out, "  <testsuite");
    append_attribute(out, "name", suite);
    buffer_printf(out,
                  " tests=\"%zu\" failures=\"%zu\" errors=\"%d\" skipped=\"%d\" time=\"%.3f\">\n",
                  totals.checks + 1, totals.checks - totals.checks_passed, has_error, stopped,
                  result->seconds);
    const char *outcome = has_error ? "error" : stopped ? "skipped" : NULL;
    const char *message = has_error ? result->error.message : "the run was stopped";
    append_case(out, suite,
                (struct junit_case){"plays to its end", result->seconds, outcome, message, ""});
    for (size_t i = 0; i < result->check_count; i++)
        append_check(out, suite, result->scenario->name, &result->checks[i]);
    append_notes(out, result);
    buffer_append_text(out, "  </testsuite>\n");
}

static void append_round(struct buffer *out, const struct round *round, bool names_model)
{
    for (size_t i = 0; i < round->count; i++) {
        SCOPED_BUFFER suite = {0};
        buffer_append_text(&suite, round->results[i].scenario->name);
        if (names_model)
            buffer_printf(&suite, " on %s", buffer_text(&round->model));
        append_suite(out, buffer_text(&suite), &round->results[i]);
    }
}

static void append_run(struct buffer *out, const char *suite, const struct result *result,
                       bool is_repeated)
{
    SCOPED_BUFFER name = {0}, details = {0};
    result_append_case(result, &name);
    if (is_repeated)
        buffer_printf(&name, ", repeat %zu", result->repeat + 1);
    for (size_t i = 0; i < result->check_count; i++)
        output_append_failures(&details, result->scenario->name, &result->checks[i]);
    struct junit_case test = {buffer_text(&name), result->seconds, NULL,
                              result_first_failure(result), buffer_text(&details)};
    if (result_failed(result)) {
        test.outcome = *result->error.message ? "error" : "failure";
    } else if (!result->finished) {
        test.outcome = "skipped";
        test.message = "the run was stopped";
    }
    append_case(out, suite, test);
    out->failed |= name.failed || details.failed;
}

static void append_variant(struct buffer *out, const struct evaluation *evaluation,
                           const struct variant *variant)
{
    struct pass_rate rate = evaluation_pass_rate(evaluation, variant);
    SCOPED_BUFFER suite = {0};
    if (variant->scenario)
        buffer_printf(&suite, "%s on ", variant->scenario->name);
    buffer_append_text(&suite, variant->model);
    buffer_append_text(out, "  <testsuite");
    append_attribute(out, "name", buffer_text(&suite));
    buffer_printf(out,
                  " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\" time=\"%.3f\">\n",
                  evaluation_runs(evaluation), rate.judged - rate.passed - rate.errors, rate.errors,
                  rate.not_run, variant->seconds);
    for (size_t i = 0; i < evaluation_runs(evaluation); i++)
        append_run(out, buffer_text(&suite), &variant->results[i], evaluation->repeats > 1);
    buffer_append_text(out, "  </testsuite>\n");
    out->failed |= suite.failed;
}

void output_append_junit(struct buffer *out, const struct evaluation *evaluation)
{
    buffer_append_text(
        out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"vitro replay\">\n");
    if (evaluation_is_bulk(evaluation))
        for (size_t i = 0; i < evaluation->variant_count; i++)
            append_variant(out, evaluation, &evaluation->variants[i]);
    else
        for (size_t i = 0; i < evaluation->round_count; i++)
            append_round(out, &evaluation->rounds[i], evaluation->round_count > 1);
    buffer_append_text(out, "</testsuites>\n");
}
