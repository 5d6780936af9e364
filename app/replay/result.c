#include "app/replay/result.h"

#include <math.h>
#include <stdlib.h>

#include "app/base/write.h"
#include "engine/profile/view.h"

enum { OPTION_SHOWN = 40, FEW_OPTIONS = 5 };

/* Among more than a few options, a less likely one is not shown. */
static const double LEAST_SHOWN = 0.0005;

struct played_turn *result_add_turn(struct result *result)
{
    struct played_turn *turns =
        array_reserve(result->turns, &result->turn_capacity, result->turn_count + 1, sizeof *turns);
    if (!turns)
        return NULL;
    result->turns = turns;
    turns[result->turn_count] = (struct played_turn){0};
    return &turns[result->turn_count++];
}

struct check *result_add_check(struct result *result)
{
    struct check *checks = array_reserve(result->checks, &result->check_capacity,
                                         result->check_count + 1, sizeof *checks);
    if (!checks)
        return NULL;
    result->checks = checks;
    checks[result->check_count] = (struct check){0};
    return &checks[result->check_count++];
}

struct failure *check_add_failure(struct check *check)
{
    struct failure *failures = array_reserve(check->failures, &check->failure_capacity,
                                             check->failure_count + 1, sizeof *failures);
    if (!failures)
        return NULL;
    check->failures = failures;
    failures[check->failure_count] = (struct failure){0};
    return &failures[check->failure_count++];
}

void failure_show(struct failure *failure, const char *label, const char *text)
{
    do {
        size_t size = strcspn(text, "\n");
        buffer_printf(&failure->details, "  %-10s%.*s\n", label, (int)size, text);
        text += size + (text[size] == '\n');
        label = "";
    } while (*text);
}

const char *check_kind(const struct check *check)
{
    return check->step ? step_check_name(check->step) : "recording";
}

static size_t count_passed_checks(const struct result *result)
{
    size_t passed = 0;
    for (size_t i = 0; i < result->check_count; i++)
        passed += result->checks[i].passed;
    return passed;
}

bool result_failed(const struct result *result)
{
    return *result->error.message || count_passed_checks(result) < result->check_count;
}

bool result_passed(const struct result *result)
{
    return result->finished && !result_failed(result);
}

const char *result_outcome(const struct result *result)
{
    if (result_failed(result))
        return *result->error.message ? "error" : "failed";
    return result->finished ? "passed" : "unfinished";
}

const char *result_first_failure(const struct result *result)
{
    for (size_t i = 0; i < result->check_count && !*result->error.message; i++)
        if (result->checks[i].failure_count > 0)
            return buffer_text(&result->checks[i].failures->message);
    return result->error.message;
}

const struct played_turn *result_last_turn(const struct result *result)
{
    static const struct played_turn none;
    return result->turn_count > 0 ? &result->turns[result->turn_count - 1] : &none;
}

void result_append_case(const struct result *result, struct buffer *out)
{
    if (result->row.cases)
        case_append_name(result->row, out);
    else
        buffer_append_text(out, result->scenario->name);
}

bool played_set_options(struct played_turn *turn, const char *options,
                        const struct option_scores *scores)
{
    json_auto_t *texts = json_parse(span_of(options), 0, IGNORED_ERROR);
    double best = -INFINITY, total = 0;
    for (size_t i = 0; i < scores->count; i++)
        best = fmax(best, scores->logprobs[i]);
    for (size_t i = 0; i < scores->count; i++)
        total += exp(scores->logprobs[i] - best);
    turn->probability = 1 / total;
    turn->options = json_array();
    for (size_t i = 0; i < scores->count; i++)
        turn->options =
            json_with_item(turn->options, json_pack("{sO sf sf}", "text", json_array_get(texts, i),
                                                    "logprob", scores->logprobs[i], "probability",
                                                    exp(scores->logprobs[i] - best) / total));
    return turn->options != NULL;
}

void played_append_options(const struct played_turn *turn, struct buffer *out)
{
    const char *separator = "";
    for (size_t i = 0; i < json_array_size(turn->options); i++) {
        const json_t *option = json_array_get(turn->options, i);
        double probability = json_real_value(json_field(option, "probability"));
        if (probability < LEAST_SHOWN && json_array_size(turn->options) > FEW_OPTIONS)
            continue;
        buffer_append_text(out, separator);
        append_excerpt(out, json_text_field(option, "text"), OPTION_SHOWN);
        buffer_printf(out, " %.1f%%", 100 * probability);
        separator = ", ";
    }
}

struct totals totals_of(const struct result *results, size_t count)
{
    struct totals totals = {.scripts = count};
    size_t later_tokens = 0;
    double later_seconds = 0;
    for (const struct result *result = results; result < results + count; result++) {
        totals.passed += result_passed(result);
        totals.failed += result_failed(result);
        totals.checks += result->check_count;
        totals.checks_passed += count_passed_checks(result);
        totals.unchecked += result->finished && result->check_count == 0;
        totals.turns += result->turn_count;
        for (size_t i = 0; i < result->turn_count; i++) {
            totals.cut_short += result->turns[i].finish_reason != FINISH_COMPLETE;
            totals.truncated += result->turns[i].truncated_turns > 0;
            totals.reply_tokens += result->turns[i].reply_tokens;
            totals.first_token_seconds += result->turns[i].first_token_seconds;
            later_tokens += result->turns[i].later_tokens;
            later_seconds += result->turns[i].later_seconds;
        }
    }
    totals.first_token_seconds /= (double)size_max(totals.turns, 1);
    totals.tokens_per_second = ratio((double)later_tokens, later_seconds);
    return totals;
}

void result_append_notes(const struct result *result, struct buffer *out)
{
    const char *name = result->scenario->name;
    struct totals totals = totals_of(result, 1);
    size_t first_cut = 0, first_dropping = 0;
    for (size_t i = result->turn_count; i-- > 0;) {
        const struct played_turn *turn = &result->turns[i];
        first_cut = turn->finish_reason != FINISH_COMPLETE ? turn->line : first_cut;
        first_dropping = turn->truncated_turns > 0 ? turn->line : first_dropping;
    }
    if (totals.unchecked > 0 && !result->recorded)
        buffer_printf(out, "%s: note: the script has no checks, so any reply passes\n", name);
    if (totals.cut_short == 1)
        buffer_printf(out, "%s:%zu: note: the reply was cut short\n", name, first_cut);
    else if (totals.cut_short > 1)
        buffer_printf(out, "%s:%zu: note: this reply and %zu more were cut short\n", name,
                      first_cut, totals.cut_short - 1);
    if (first_dropping > 0)
        buffer_printf(out, "%s:%zu: note: the context is full, so the oldest turns are dropped\n",
                      name, first_dropping);
}

static void check_free(struct check *check)
{
    for (size_t i = 0; i < check->failure_count; i++) {
        buffer_free(&check->failures[i].message);
        buffer_free(&check->failures[i].details);
    }
    free(check->failures);
    buffer_free(&check->argument);
}

static void result_free(struct result *result)
{
    for (size_t i = 0; i < result->turn_count; i++) {
        buffer_free(&result->turns[i].prompt);
        buffer_free(&result->turns[i].reply);
        json_decref(result->turns[i].options);
    }
    for (size_t i = 0; i < result->check_count; i++)
        check_free(&result->checks[i]);
    free(result->turns);
    free(result->checks);
}

void round_free(struct round *round)
{
    for (size_t i = 0; i < round->count; i++)
        result_free(&round->results[i]);
    free(round->results);
    buffer_free(&round->model);
}
