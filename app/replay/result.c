#include "app/replay/result.h"

#include <stdlib.h>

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

void check_show(struct check *check, const char *label, const char *text)
{
    do {
        size_t size = strcspn(text, "\n");
        buffer_printf(&check->details, "  %-10s%.*s\n", label, (int)size, text);
        text += size + (text[size] == '\n');
        label = "";
    } while (*text);
}

const char *check_kind(const struct check *check)
{
    if (!check->step)
        return "recording";
    return check->step->kind == STEP_EXPECT ? "expect" : "expect-not";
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
        totals.turns += result->turn_count;
        for (size_t i = 0; i < result->turn_count; i++) {
            totals.reply_tokens += result->turns[i].reply_tokens;
            totals.first_token_seconds += result->turns[i].first_token_seconds;
            later_tokens += result->turns[i].later_tokens;
            later_seconds += result->turns[i].later_seconds;
        }
    }
    totals.first_token_seconds /= (double)size_max(totals.turns, 1);
    totals.tokens_per_second = later_seconds > 0 ? (double)later_tokens / later_seconds : 0;
    return totals;
}

static void result_free(struct result *result)
{
    for (size_t i = 0; i < result->turn_count; i++) {
        buffer_free(&result->turns[i].prompt);
        buffer_free(&result->turns[i].reply);
    }
    for (size_t i = 0; i < result->check_count; i++) {
        buffer_free(&result->checks[i].message);
        buffer_free(&result->checks[i].details);
    }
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
