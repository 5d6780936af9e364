/* vitro replay: scripts, on one model after another. */
#include <stdlib.h>

#include "app/base/console.h"
#include "app/base/launcher.h"
#include "app/base/output_file.h"
#include "app/base/signals.h"
#include "app/base/write.h"
#include "app/commands/commands.h"
#include "app/hub/locate.h"
#include "app/replay/former_default.h"
#include "app/replay/output.h"
#include "app/replay/play.h"
#include "app/session/shipped.h"
#include "engine/base/clock.h"
#include "engine/base/text.h"
#include "ui/display.h"

/* Where each rank writes its -o json, since the launcher mixes their standard outputs. */
#define RANK_RESULT "vitro-replay.json"

struct replay {
    const struct options *options;
    struct launch launch;
    bool as_text, defers_interrupt;
    struct scenario *scenarios;          /* one for each operand */
    size_t share;                        /* how many of them are this rank's */
    size_t sequences;                    /* how many of those play at once */
    struct buffer junit_path, json_path; /* empty if there is none */
    struct round rounds[OPTION_LIST_MAX];
    size_t round_count;
};

static bool check_usage(const struct options *options, struct launch launch, struct error *error)
{
    bool several_models = options->replay.models.count > 1;
    if (options->replay.record && several_models)
        return FAIL(error, "--record takes one model, since a script has one recording");
    if (launch.size == 0)
        return FAIL(error, "the launcher does not say how many ranks there are; set PMI_SIZE");
    if (!options->replay.watch)
        return true;
    if (several_models || options->operands.count > 1)
        return FAIL(error, "--watch plays one script on one model");
    return screen_is_possible() || FAIL(error, "--watch needs a terminal for the full screen");
}

/* With several models, p.json becomes p-1.json, p-2.json and so on. */
static const char *path_for_model(const struct options *options, size_t model, const char *given,
                                  struct buffer *path)
{
    if (!given || options->replay.models.count <= 1)
        return given;
    launcher_number_path(path, given, '-', model + 1);
    return buffer_text(path);
}

/* A bad path for the last model's profile or trace is reported before the first model runs. */
static bool reserve_for_models(const struct options *options, const char *given,
                               enum output_kind kind, struct error *error)
{
    bool reserved = true;
    for (size_t model = 0; reserved && model < size_max(options->replay.models.count, 1); model++) {
        SCOPED_BUFFER numbered = {0}, path = {0};
        reserved = output_reserve_for_rank(path_for_model(options, model, given, &numbered), kind,
                                           &path, error);
    }
    return reserved;
}

/* Several models are fetched before any runs, so that a typo in the last is reported at once. */
static bool fetch_models(const struct options *options, struct error *error)
{
    const struct text_list *models = &options->replay.models;
    for (size_t i = 0; i < models->count && models->count > 1 && !*options->model.api_url; i++) {
        char *path = locate_runnable(models->values[i], model_choice_quant(&options->model), error);
        if (!path)
            return false;
        free(path);
    }
    return true;
}

/* A script's /model changes the one engine that all the scripts play on. */
static bool prepare_switches(struct replay *replay, const struct scenario *scenario,
                             struct error *error)
{
    const struct options *options = replay->options;
    if (!scenario_switches_model(scenario))
        return true;
    if (options->replay.models.count > 1)
        return FAIL(error, "%s: a script with /model cannot compare several -m", scenario->name);
    if (replay->sequences > 1)
        console_note("%s has /model, so the scripts play one at a time", scenario->name);
    replay->sequences = 1;
    return *options->model.api_url || scenario_fetch_models(scenario, error);
}

/* Every rank checks every script, so that all of them stop at a faulty one. */
static bool prepare(struct replay *replay, struct error *error)
{
    const struct options *options = replay->options;
    replay->scenarios = calloc(options->operands.count, sizeof *replay->scenarios);
    if (!replay->scenarios)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < options->operands.count; i++) {
        if (!scenario_open(&replay->scenarios[i], options->operands.values[i],
                           options->replay.record, error))
            return false;
        replay->share += i % replay->launch.size == replay->launch.rank;
    }
    replay->sequences = size_min(options->model.engine.sequences, replay->share);
    for (size_t i = 0; i < options->operands.count; i++)
        if (!prepare_switches(replay, &replay->scenarios[i], error))
            return false;
    bool json_in_file = replay->launch.launched && !replay->as_text;
    return output_reserve_for_rank(options->replay.junit_path, OUTPUT_JUNIT, &replay->junit_path,
                                   error) &&
           output_reserve_for_rank(json_in_file ? RANK_RESULT : NULL, OUTPUT_RESULTS,
                                   &replay->json_path, error) &&
           reserve_for_models(options, options->session.profile_path, OUTPUT_PROFILE, error) &&
           reserve_for_models(options, options->session.trace_path, OUTPUT_TRACE, error) &&
           fetch_models(options, error);
}

static bool play(struct replay *replay, struct session *session, struct round *round,
                 struct error *error)
{
    const struct options *options = session->options;
    if (options->replay.record && !engine_info(session->engine)->exact)
        console_note("warning: %s, so later runs may not match this recording",
                     *options->model.api_url
                         ? "a server promises no exact replies"
                         : "an unquantized model's replies can vary with the batch and the CPU");
    if (options->replay.watch) {
        bool played = play_watched(session, round->results, error);
        if (played && replay->as_text)
            output_print_result(round->results);
        return played;
    }
    if (session->warning.size > 0)
        console_note("%s", session->warning.data);
    bool alone = options->operands.count == 1 && options->replay.models.count <= 1;
    enum batch_output as_text = alone ? PRINT_CONVERSATION : PRINT_RESULTS;
    return play_batch(session, round, replay->as_text ? as_text : PRINT_NOTHING, error);
}

static bool play_round(struct replay *replay, struct session *session, struct error *error)
{
    const struct options *options = session->options;
    struct result *results = calloc(replay->share, sizeof *results);
    if (!results)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < replay->share; i++)
        results[i].scenario = &replay->scenarios[replay->launch.rank + i * replay->launch.size];
    struct round *round = &replay->rounds[replay->round_count++];
    *round = (struct round){.results = results, .count = replay->share};
    buffer_append_text(&round->model, *options->model.api_url ? engine_info(session->engine)->name
                                                              : options->model.name);
    if (round->model.failed)
        return FAIL_MEMORY(error);

    bool headed = replay->as_text && options->replay.models.count > 1;
    if (headed) {
        write_span(buffer_span(&round->model));
        write_span(span_of(":\n"));
    }
    double started = clock_seconds();
    bool played = play(replay, session, round, error);
    round->seconds = clock_seconds() - started;
    if (played && replay->as_text && !options->replay.watch)
        output_print_round(round);
    write_span(span_of(headed ? "\n" : ""));
    return played;
}

/* Null for the default model. */
static const char *name_model(const struct replay *replay, size_t model)
{
    const struct options *options = replay->options;
    if (options->replay.models.count > 0 || *options->model.api_url)
        return options->replay.models.values[model];
    for (size_t i = 0; i < options->operands.count; i++) {
        if (former_default_made(&replay->scenarios[i])) {
            console_note(
                "%s was made with the former default, so this run uses %s; -m gives another",
                replay->scenarios[i].name, FORMER_DEFAULT_MODEL);
            return FORMER_DEFAULT_MODEL;
        }
    }
    return NULL;
}

/* A script with a recording takes its tools from there. */
static enum tool_use tool_use_of(const struct replay *replay)
{
    for (size_t i = replay->launch.rank; i < replay->options->operands.count;
         i += replay->launch.size)
        if (!replay->scenarios[i].recording)
            return TOOLS_UNATTENDED;
    return TOOLS_UNUSED;
}

static bool run_model(struct replay *replay, size_t model, struct error *error)
{
    struct options options = *replay->options;
    SCOPED_BUFFER profile_path = {0}, trace_path = {0};
    options.session.profile_path =
        path_for_model(&options, model, options.session.profile_path, &profile_path);
    options.session.trace_path =
        path_for_model(&options, model, options.session.trace_path, &trace_path);
    options.session.timed = true;
    options.model.engine.sequences = replay->sequences;
    const char *name = name_model(replay, model);
    struct session session;
    bool ran = (!name || model_choice_set(&options.model, SOURCE_USER, "--model", name, error)) &&
               session_open(&session, &options, tool_use_of(replay), error);
    if (ran) {
        if (model == 0 && !options.replay.watch) { /* from here on there are results to write */
            interrupt_on_termination();
            interrupt_defer();
            replay->defers_interrupt = true;
        }
        struct error later_error;
        ran = (options.replay.watch || toolset_require_servers(&session.tools, error)) &&
              play_round(replay, &session, error);
        ran &= session_close(&session, ran ? error : &later_error);
    }
    return ran;
}

static bool write_json_results(const struct replay *replay, struct error *error)
{
    struct buffer text = {0};
    write_json(&text, output_json(replay->rounds, replay->round_count),
               replay->launch.launched ? LAYOUT_ONE_LINE : LAYOUT_INDENTED);
    bool written = !text.failed || FAIL_MEMORY(error);
    if (written && replay->json_path.size > 0)
        written = output_write(replay->json_path.data, OUTPUT_RESULTS, &text, error);
    write_text_and_free(&text);
    return written;
}

static bool write_results(const struct replay *replay, struct error *error)
{
    bool written = true;
    if (replay->junit_path.size > 0) {
        SCOPED_BUFFER text = {0};
        output_append_junit(&text, replay->rounds, replay->round_count);
        written = output_write(replay->junit_path.data, OUTPUT_JUNIT, &text, error);
    }
    if (!replay->as_text)
        written &= write_json_results(replay, error);
    else if (replay->round_count > 1)
        output_print_comparison(replay->rounds, replay->round_count);
    return written;
}

static bool check_passed(const struct replay *replay, struct error *error)
{
    size_t failed = 0;
    for (size_t i = 0; i < replay->round_count; i++)
        failed += totals_of(replay->rounds[i].results, replay->rounds[i].count).failed;
    return failed == 0 || FAIL(error, "%zu script%s failed", failed, plural(failed));
}

/* A model that fails to load ends the run, but not before the earlier ones' results are out. */
static bool run(struct replay *replay, struct error *error)
{
    size_t models = replay->share > 0 ? size_max(replay->options->replay.models.count, 1) : 0;
    bool ran = true;
    for (size_t model = 0; model < models && ran && !interrupt_pending(); model++)
        ran = run_model(replay, model, error);
    if (!ran && replay->round_count == 0)
        return false;
    struct error later_error;
    bool written = write_results(replay, ran ? error : &later_error);
    if (replay->defers_interrupt)
        interrupt_allow();
    return ran && written && check_passed(replay, error);
}

static void release(struct replay *replay)
{
    for (size_t i = 0; i < replay->round_count; i++)
        round_free(&replay->rounds[i]);
    for (size_t i = 0; replay->scenarios && i < replay->options->operands.count; i++)
        scenario_close(&replay->scenarios[i]);
    free(replay->scenarios);
    buffer_free(&replay->junit_path);
    buffer_free(&replay->json_path);
}

enum status command_replay(const struct options *options, struct error *error)
{
    if (options->operands.count == 0) {
        puts("Scripts, for vitro replay NAME:");
        shipped_print(SHIPPED_SCRIPT);
        puts("\nSystem prompts, for -sysf NAME:");
        shipped_print(SHIPPED_SYSTEM_PROMPT);
        return STATUS_DONE;
    }
    struct replay replay = {
        .options = options,
        .launch = launcher_read(),
        .as_text = strcmp(options->output, "json") != 0,
    };
    if (!check_usage(options, replay.launch, error))
        return STATUS_USAGE;
    /* A template's strftime_now would otherwise see the fixed date in the user's time zone. */
    setenv("TZ", "UTC", 1);
    bool passed = prepare(&replay, error) && run(&replay, error);
    release(&replay);
    return passed ? STATUS_DONE : STATUS_FAILED;
}
