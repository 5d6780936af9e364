#include "app/base/launcher.h"
#include "app/base/write.h"
#include "app/replay/output.h"

enum { VERSION = 1 };

static json_t *json_of_turn(const struct played_turn *turn)
{
    double rate = turn->later_seconds > 0 ? (double)turn->later_tokens / turn->later_seconds : 0;
    return json_pack("{sI ss ss ss sI sI sI sI sf sf sf}", "line", (json_int_t)turn->line, "prompt",
                     buffer_text(&turn->prompt), "reply", buffer_text(&turn->reply), "ending",
                     finish_reason_name(turn->finish_reason), "prompt_tokens",
                     (json_int_t)turn->prompt_tokens, "reused_tokens",
                     (json_int_t)turn->reused_tokens, "reply_tokens",
                     (json_int_t)turn->reply_tokens, "forgotten_turns",
                     (json_int_t)turn->truncated_turns, "seconds", turn->seconds,
                     "first_token_seconds", turn->first_token_seconds, "tokens_per_second", rate);
}

static json_t *json_of_failures(const struct check *check)
{
    json_t *failures = json_array();
    for (size_t i = 0; i < check->failure_count; i++) {
        const struct failure *failure = &check->failures[i];
        failures = json_with_item(
            failures, json_pack("{sI ss ss}", "line", (json_int_t)failure->line, "message",
                                failure->message.data, "details", failure->details.data));
    }
    return failures;
}

static json_t *json_of_check(const struct check *check)
{
    struct failure first = check->failure_count > 0 ? check->failures[0] : (struct failure){0};
    return json_pack("{sI ss ss* sb ss* ss* so}", "line", (json_int_t)check->line, "kind",
                     check_kind(check), "pattern", check->step ? check->step->text.data : NULL,
                     "passed", check->passed, "message", first.message.data, "details",
                     first.details.data, "failures", json_of_failures(check));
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
    return json_pack("{so so sb sb so* sf sb sI so so}", "path",
                     json_of_text(result->scenario->name), "model", json_of_text(model), "passed",
                     result_passed(result), "finished", result->finished, "error",
                     *error ? json_of_text(error) : NULL, "seconds", result->seconds, "unchecked",
                     totals.unchecked > 0, "replies_cut_short", (json_int_t)totals.cut_short,
                     "turns", turns, "checks", checks);
}

static json_t *json_of_round(const struct round *round)
{
    struct totals totals = totals_of(round->results, round->count);
    return json_pack("{so sI sI sI sI sI sf sf sf}", "model",
                     json_of_text(buffer_text(&round->model)), "checks", (json_int_t)totals.checks,
                     "checks_passed", (json_int_t)totals.checks_passed, "scripts_unchecked",
                     (json_int_t)totals.unchecked, "replies_cut_short",
                     (json_int_t)totals.cut_short, "reply_tokens", (json_int_t)totals.reply_tokens,
                     "seconds", round->seconds, "first_token_seconds", totals.first_token_seconds,
                     "tokens_per_second", totals.tokens_per_second);
}

json_t *output_json(const struct round *rounds, size_t count)
{
    json_t *models = json_array();
    json_t *scripts = json_array();
    for (const struct round *round = rounds; round < rounds + count; round++) {
        models = json_with_item(models, json_of_round(round));
        for (size_t i = 0; i < round->count; i++)
            scripts = json_with_item(
                scripts, json_of_result(&round->results[i], buffer_text(&round->model)));
    }
    struct launch launch = launcher_read();
    return json_pack("{ss si sI sI so so}", "format", "vitro-replay", "version", VERSION, "rank",
                     (json_int_t)launch.rank, "ranks", (json_int_t)launch.size, "models", models,
                     "scripts", scripts);
}
