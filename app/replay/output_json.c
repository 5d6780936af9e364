/* The results as one "vitro-replay" object, whose fields vitro-formats(5) lists. */
#include <inttypes.h>

#include "app/base/launcher.h"
#include "app/base/write.h"
#include "app/replay/output.h"
#include "engine/profile/view.h"

enum { VERSION = 1 };

static json_t *json_of_turn(const struct played_turn *turn)
{
    double rate = ratio((double)turn->later_tokens, turn->later_seconds);
    return json_pack("{sI ss ss ss sI sI sI sI sf sf sf so sO*}", "line", (json_int_t)turn->line,
                     "prompt", buffer_text(&turn->prompt), "reply", buffer_text(&turn->reply),
                     "ending", finish_reason_name(turn->finish_reason), "prompt_tokens",
                     (json_int_t)turn->prompt_tokens, "reused_tokens",
                     (json_int_t)turn->reused_tokens, "reply_tokens",
                     (json_int_t)turn->reply_tokens, "forgotten_turns",
                     (json_int_t)turn->truncated_turns, "seconds", turn->seconds,
                     "first_token_seconds", turn->first_token_seconds, "tokens_per_second", rate,
                     "seed", json_sprintf("%" PRIu64, turn->seed), "options", turn->options);
}

/* A message that quotes part of a text may end inside a character. Null if the buffer is empty. */
static json_t *json_of_message(const struct buffer *message)
{
    return message->data ? json_of_span(buffer_span(message)) : NULL;
}

static json_t *json_of_failures(const struct check *check)
{
    json_t *failures = json_array();
    for (size_t i = 0; i < check->failure_count; i++) {
        const struct failure *failure = &check->failures[i];
        failures =
            json_with_item(failures, json_pack("{sI so so}", "line", (json_int_t)failure->line,
                                               "message", json_of_message(&failure->message),
                                               "details", json_of_message(&failure->details)));
    }
    return failures;
}

static json_t *json_of_check(const struct check *check)
{
    struct failure first = check->failure_count > 0 ? check->failures[0] : (struct failure){0};
    return json_pack("{sI ss ss* sb so* so* so}", "line", (json_int_t)check->line, "kind",
                     check_kind(check), "pattern",
                     check->step ? buffer_text(&check->argument) : NULL, "passed", check->passed,
                     "message", json_of_message(&first.message), "details",
                     json_of_message(&first.details), "failures", json_of_failures(check));
}

static json_t *json_of_case_number(const struct result *result)
{
    return json_integer((json_int_t)result->row.index + 1);
}

static json_t *json_of_result(const struct result *result, const char *model)
{
    json_t *turns = json_array();
    json_t *checks = json_array();
    for (size_t i = 0; i < result->turn_count; i++)
        turns = json_with_item(turns, json_of_turn(&result->turns[i]));
    for (size_t i = 0; i < result->check_count; i++)
        checks = json_with_item(checks, json_of_check(&result->checks[i]));
    struct totals totals = totals_of(result, 1);
    const char *error = result->error.message;
    return json_pack("{so so so sI sb sb so* sf sb sI so so}", "path",
                     json_of_text(result->scenario->name), "model", json_of_text(model), "case",
                     result->row.cases ? json_of_case_number(result) : json_null(), "repeat",
                     (json_int_t)result->repeat + 1, "passed", result_passed(result), "finished",
                     result->finished, "error", *error ? json_of_text(error) : NULL, "seconds",
                     result->seconds, "unchecked", totals.unchecked > 0, "replies_cut_short",
                     (json_int_t)totals.cut_short, "turns", turns, "checks", checks);
}

static json_t *json_of_memory(uint64_t bytes)
{
    return bytes > 0 ? json_integer((json_int_t)bytes) : json_null();
}

static json_t *json_of_round(const struct round *round)
{
    struct totals totals = totals_of(round->results, round->count);
    return json_pack(
        "{so sI sI sI sI sI sf sf sf so}", "model", json_of_text(buffer_text(&round->model)),
        "checks", (json_int_t)totals.checks, "checks_passed", (json_int_t)totals.checks_passed,
        "scripts_unchecked", (json_int_t)totals.unchecked, "replies_cut_short",
        (json_int_t)totals.cut_short, "reply_tokens", (json_int_t)totals.reply_tokens, "seconds",
        round->seconds, "first_token_seconds", totals.first_token_seconds, "tokens_per_second",
        totals.tokens_per_second, "memory_bytes", json_of_memory(round->memory_bytes));
}

static json_t *json_of_comparison(const struct evaluation *evaluation,
                                  const struct variant *variant)
{
    if (variant == evaluation->variants)
        return json_null();
    struct paired_test test = evaluation_compare(evaluation, variant);
    return json_pack("{sI sI sf sb}", "better", (json_int_t)test.better, "worse",
                     (json_int_t)test.worse, "p_value", test.p_value, "significant",
                     test.is_significant);
}

static json_t *json_of_variant(const struct evaluation *evaluation, const struct variant *variant)
{
    struct pass_rate rate = evaluation_pass_rate(evaluation, variant);
    struct totals totals = totals_of(variant->results, evaluation_runs(evaluation));
    return json_pack("{ss so so sI sI sI sI sI so so sf sI so so}", "label", variant->label,
                     "model", json_of_text(variant->model), "script",
                     variant->scenario ? json_of_text(variant->scenario->name) : json_null(),
                     "runs", (json_int_t)totals.scripts, "passed", (json_int_t)rate.passed,
                     "failed", (json_int_t)(totals.failed - rate.errors), "errors",
                     (json_int_t)rate.errors, "unfinished", (json_int_t)rate.not_run, "pass_rate",
                     rate.has_checks ? json_real(rate.rate) : json_null(), "interval",
                     rate.has_checks ? json_pack("[ff]", rate.low, rate.high) : json_null(),
                     "seconds", variant->seconds, "reply_tokens", (json_int_t)totals.reply_tokens,
                     "memory_bytes", json_of_memory(variant->memory_bytes), "against_first",
                     json_of_comparison(evaluation, variant));
}

static json_t *json_of_case(const struct result *result)
{
    const struct cases *cases = result->row.cases;
    json_auto_t *values = json_object();
    for (size_t i = 0; i < cases->column_count; i++) {
        const char *value = case_value(result->row, i);
        if (value && json_object_set_new(values, buffer_text(&cases->columns[i].name),
                                         json_string(value)) != 0)
            return NULL;
    }
    return json_pack("{so sI sO}", "case", json_of_case_number(result), "line",
                     (json_int_t)case_line(result->row), "values", values);
}

static json_t *json_of_evaluation(const struct evaluation *evaluation)
{
    json_t *variants = json_array(), *cases = json_array(), *differing = json_array();
    for (size_t i = 0; i < evaluation->variant_count; i++)
        variants = json_with_item(variants, json_of_variant(evaluation, &evaluation->variants[i]));
    for (size_t i = 0; evaluation->variant_count > 0 && i < evaluation->case_count; i++) {
        const struct result *first = &evaluation->variants->results[i * evaluation->repeats];
        if (evaluation->cases)
            cases = json_with_item(cases, json_of_case(first));
        if (evaluation_differs(evaluation, i))
            differing =
                json_with_item(differing, evaluation->cases ? json_of_case_number(first)
                                                            : json_of_text(first->scenario->name));
    }
    return json_pack("{sI so so so}", "repeats", (json_int_t)evaluation->repeats, "variants",
                     variants, "differing", differing, "cases", cases);
}

json_t *output_json(const struct evaluation *evaluation)
{
    const struct round *rounds = evaluation->rounds;
    json_t *models = json_array();
    json_t *scripts = json_array();
    for (const struct round *round = rounds; round < rounds + evaluation->round_count; round++) {
        models = json_with_item(models, json_of_round(round));
        for (size_t i = 0; i < round->count; i++)
            scripts = json_with_item(
                scripts, json_of_result(&round->results[i], buffer_text(&round->model)));
    }
    struct launch launch = launcher_read();
    return json_pack("{ss si sI sI so so so}", "format", "vitro-replay", "version", VERSION, "rank",
                     (json_int_t)launch.rank, "ranks", (json_int_t)launch.size, "models", models,
                     "evaluation", json_of_evaluation(evaluation), "scripts", scripts);
}
