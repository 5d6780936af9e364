#include "app/replay/suite.h"

#include <stdlib.h>

#include "app/base/console.h"
#include "app/cases/cases_file.h"
#include "engine/base/json_file.h"

enum { RUNS_MAX = 100000 }; /* on one model; their results are kept in memory */

static bool read_cases(struct suite *suite, const char *path, struct error *error)
{
    SCOPED(cases_free) struct cases wanted = {0};
    for (size_t i = 0; i < suite->scenario_count; i++)
        if (!scenario_list_columns(&suite->scenarios[i], &wanted, error))
            return false;
    suite->cases = calloc(1, sizeof *suite->cases);
    return suite->cases ? cases_read(suite->cases, path, &wanted, error) : FAIL_MEMORY(error);
}

static bool check_scenario(const struct suite *suite, const struct scenario *scenario,
                           const struct options *options, struct error *error)
{
    if (!scenario_check(scenario, suite->cases, error))
        return false;
    if (*options->model.api_url && scenario_chooses(scenario))
        return FAIL(error,
                    "%s: /choose needs the probabilities of given texts, which --api cannot ask "
                    "for; use a local model, or /schema regex A|B",
                    scenario->name);
    if (options->replay.min_pass && !scenario_has_checks(scenario))
        return FAIL(error, "%s: the script has no checks, so --min-pass would always hold",
                    scenario->name);
    if (!options->replay.record && !scenario->recording &&
        path_is_present(scenario->recording_path.text))
        console_note("%s is not used with --cases or --repeat", scenario->recording_path.text);
    return true;
}

bool suite_open(struct suite *suite, const struct options *options, struct error *error)
{
    const struct replay_options *replay = &options->replay;
    suite->launch = launcher_read();
    suite->repeats = size_max(replay->repeats, 1);
    suite->scenarios = calloc(options->operands.count, sizeof *suite->scenarios);
    if (!suite->scenarios)
        return FAIL_MEMORY(error);
    enum recording_use use = replay->record                             ? RECORDING_REPLACED
                             : replay->cases_path || suite->repeats > 1 ? RECORDING_IGNORED
                                                                        : RECORDING_COMPARED;
    while (suite->scenario_count < options->operands.count) {
        size_t index = suite->scenario_count++;
        if (!scenario_open(&suite->scenarios[index], options->operands.values[index], use, error))
            return false;
    }
    if (replay->cases_path && !read_cases(suite, replay->cases_path, error))
        return false;
    size_t count = suite->cases ? suite->cases->count : suite->scenario_count;
    for (size_t i = 0; i < count; i++)
        suite->share += i % suite->launch.size == suite->launch.rank;
    if (suite_runs(suite) > RUNS_MAX)
        return FAIL(error, "scripts, cases and repeats make %zu runs; the limit is %d",
                    suite_runs(suite), RUNS_MAX);
    for (size_t i = 0; i < suite->scenario_count; i++)
        if (!check_scenario(suite, &suite->scenarios[i], options, error))
            return false;
    return true;
}

void suite_close(struct suite *suite)
{
    for (size_t i = 0; i < suite->scenario_count; i++)
        scenario_close(&suite->scenarios[i]);
    free(suite->scenarios);
    if (suite->cases)
        cases_free(suite->cases);
    free(suite->cases);
}

size_t suite_runs(const struct suite *suite)
{
    return (suite->cases ? suite->scenario_count : 1) * suite->share * suite->repeats;
}

/* The row, or without cases the script, that is this rank's `index`th. */
static size_t rank_item(const struct suite *suite, size_t index)
{
    return suite->launch.rank + index * suite->launch.size;
}

struct result *suite_create_results(const struct suite *suite)
{
    struct result *results = calloc(suite_runs(suite), sizeof *results);
    for (size_t i = 0; results && i < suite_runs(suite); i++) {
        size_t own = rank_item(suite, i / suite->repeats % suite->share);
        size_t script = suite->cases ? i / suite->repeats / suite->share : own;
        results[i].scenario = &suite->scenarios[script];
        results[i].row = (struct test_case){suite->cases, suite->cases ? own : 0};
        results[i].repeat = i % suite->repeats;
    }
    return results;
}

bool suite_needs_tools(const struct suite *suite)
{
    for (size_t i = 0; i < suite->share; i++)
        if (suite->cases || !suite->scenarios[rank_item(suite, i)].recording)
            return true;
    return false;
}
