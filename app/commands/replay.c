/* vitro replay: scripts, on one model after another. */
#include <stdlib.h>

#include "app/base/console.h"
#include "app/base/output_file.h"
#include "app/base/signals.h"
#include "app/base/write.h"
#include "app/cases/number.h"
#include "app/commands/commands.h"
#include "app/hub/locate.h"
#include "app/replay/former_default.h"
#include "app/replay/output.h"
#include "app/replay/play.h"
#include "app/replay/result_files.h"
#include "app/replay/suite.h"
#include "app/session/shipped.h"
#include "engine/base/clock.h"
#include "engine/base/system_file.h"
#include "ui/display.h"

/* Runs in one batch, with --cases or --repeat. About this many make decoding compute-bound. */
enum { BULK_SEQUENCES = 16 };

struct replay {
    const struct options *options;
    struct suite suite;
    struct result_files files;
    size_t sequences; /* how many runs play at once */
    bool defers_interrupt;
    struct round rounds[OPTION_LIST_MAX];
    struct evaluation evaluation; /* of those */
};

static bool read_min_pass(const char *text, double *fraction, struct error *error)
{
    struct span digits = span_of(text);
    bool is_percent = span_ends_with(digits, "%");
    digits.size -= is_percent;
    struct written_number number;
    bool is_number = number_parse(digits, '\0', &number, error);
    *fraction = is_number ? (double)(number.value / (is_percent ? 100 : 1)) : -1;
    return (*fraction >= 0 && *fraction <= 1) ||
           FAIL(error, "--min-pass: '%.40s' is not a fraction from 0 to 1, such as 0.9 or 90%%",
                text);
}

static bool check_usage(const struct options *options, struct error *error)
{
    const struct replay_options *replay = &options->replay;
    bool several_models = replay->models.count > 1;
    if (replay->record && several_models)
        return FAIL(error, "--record takes one model, since a script has one recording");
    if ((replay->cases_path || replay->repeats > 1) && (replay->record || replay->watch))
        return FAIL(error, "%s is for one run of a script, not for --cases or --repeat%s",
                    replay->record ? "--record" : "--watch",
                    replay->record ? "; --csv keeps their replies" : "");
    if (launcher_read().size == 0)
        return FAIL(error, "the launcher does not say how many ranks there are; set PMI_SIZE");
    if (!replay->watch)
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
    if (replay->sequences > 1 && options->model.engine.sequences > 1)
        console_note("%s has /model, so the scripts play one at a time", scenario->name);
    replay->sequences = 1;
    return *options->model.api_url || scenario_fetch_models(scenario, error);
}

/* A server may limit its clients, and a tool may have state that runs would share. */
static size_t choose_sequences(const struct replay *replay)
{
    const struct options *options = replay->options;
    if (options->model.engine.sequences > 0)
        return options->model.engine.sequences;
    bool is_shared = *options->model.api_url || options->session.tools.allowed.count > 0;
    return evaluation_is_bulk(&replay->evaluation) && !is_shared ? BULK_SEQUENCES : 1;
}

static size_t variants_per_model(const struct suite *suite)
{
    return suite->cases ? suite->scenario_count : 1;
}

static bool prepare(struct replay *replay, struct error *error)
{
    const struct options *options = replay->options;
    const struct suite *suite = &replay->suite;
    struct evaluation *evaluation = &replay->evaluation;
    if (!suite_open(&replay->suite, options, error))
        return false;
    evaluation->cases = suite->cases;
    evaluation->case_count = suite->share;
    evaluation->repeats = suite->repeats;
    evaluation->rounds = replay->rounds;
    evaluation->variants =
        calloc(size_max(options->replay.models.count, 1) * variants_per_model(suite),
               sizeof *evaluation->variants);
    if (!evaluation->variants)
        return FAIL_MEMORY(error);
    replay->sequences = size_min(choose_sequences(replay), evaluation_runs(evaluation));
    for (size_t i = 0; i < suite->scenario_count; i++)
        if (!prepare_switches(replay, &suite->scenarios[i], error))
            return false;
    return result_files_reserve(&replay->files, options, error) &&
           reserve_for_models(options, options->session.profile_path, OUTPUT_PROFILE, error) &&
           reserve_for_models(options, options->session.trace_path, OUTPUT_TRACE, error) &&
           fetch_models(options, error);
}

static bool prints_each_run(const struct replay *replay)
{
    return replay->files.printed == FORM_TEXT && !evaluation_is_bulk(&replay->evaluation);
}

static uint64_t resident_bytes(void)
{
    uint64_t kibibytes = 0;
    system_file_numbers("/proc/self", "status", "VmRSS:", &kibibytes, 1);
    return kibibytes * 1024;
}

static bool play(const struct replay *replay, struct session *session,
                 const struct variant *variant, struct error *error)
{
    const struct options *options = session->options;
    const struct evaluation *evaluation = &replay->evaluation;
    if (options->replay.watch) {
        bool played = play_watched(session, variant->results, error);
        if (played && prints_each_run(replay))
            output_print_result(variant->results);
        return played;
    }
    bool alone = options->operands.count == 1 && options->replay.models.count <= 1;
    struct batch_job job = {variant->results, evaluation_runs(evaluation),
                            .pass = (size_t)(variant - evaluation->variants) + 1,
                            .passes = size_max(options->replay.models.count, 1) *
                                      variants_per_model(&replay->suite)};
    if (prints_each_run(replay))
        job.output = alone ? PRINT_CONVERSATION : PRINT_RESULTS;
    return play_batch(session, &job, error);
}

static void add_variants(struct replay *replay, const struct round *round)
{
    struct evaluation *evaluation = &replay->evaluation;
    for (size_t i = 0; i < variants_per_model(&replay->suite); i++) {
        size_t index = evaluation->variant_count++, letters = 'Z' - 'A' + 1;
        struct variant *variant = &evaluation->variants[index];
        variant->model = buffer_text(&round->model);
        variant->results = round->results + i * evaluation_runs(evaluation);
        variant->scenario = evaluation->cases ? variant->results->scenario : NULL;
        snprintf(variant->label, sizeof variant->label, "%c%.0zu", (int)('A' + index % letters),
                 index / letters);
    }
}

/* One variant after another, so that each has a time of its own, and the caches keep its prefix. */
static bool play_round(struct replay *replay, struct session *session, struct error *error)
{
    const struct options *options = session->options;
    struct evaluation *evaluation = &replay->evaluation;
    struct result *results = suite_create_results(&replay->suite);
    if (!results)
        return FAIL_MEMORY(error);
    struct round *round = &replay->rounds[evaluation->round_count++];
    *round = (struct round){.results = results, .count = suite_runs(&replay->suite)};
    buffer_append_text(&round->model, *options->model.api_url ? engine_info(session->engine)->name
                                                              : options->model.name);
    size_t next = evaluation->variant_count;
    add_variants(replay, round);

    bool headed = prints_each_run(replay) && options->replay.models.count > 1;
    if (headed) {
        write_span(buffer_span(&round->model));
        write_span(span_of(":\n"));
    }
    bool played = !round->model.failed || FAIL_MEMORY(error);
    for (; played && next < evaluation->variant_count && !interrupt_pending(); next++) {
        struct variant *variant = &evaluation->variants[next];
        double started = clock_seconds();
        played = play(replay, session, variant, error);
        round->seconds += variant->seconds = clock_seconds() - started;
        variant->memory_bytes = *options->model.api_url ? 0 : resident_bytes();
        round->memory_bytes = size_max(round->memory_bytes, variant->memory_bytes);
    }
    if (played && prints_each_run(replay) && !options->replay.watch)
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
    for (size_t i = 0; i < replay->suite.scenario_count; i++) {
        if (former_default_made(&replay->suite.scenarios[i])) {
            console_note(
                "%s was made with the former default, so this run uses %s; -m gives another",
                replay->suite.scenarios[i].name, FORMER_DEFAULT_MODEL);
            return FORMER_DEFAULT_MODEL;
        }
    }
    return NULL;
}

static void warn(const struct session *session)
{
    const struct options *options = session->options;
    if (options->replay.record && !engine_info(session->engine)->exact)
        console_note("warning: %s, so later runs may not match this recording",
                     *options->model.api_url
                         ? "a server promises no exact replies"
                         : "an unquantized model's replies can vary with the batch and the CPU");
    if (session->warning.size > 0 && !options->replay.watch)
        console_note("%s", session->warning.data);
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
    options.model.engine.sequences_may_shrink =
        options.model.engine.sequences == 0 && replay->sequences > 1;
    options.model.engine.sequences = replay->sequences;
    const char *name = name_model(replay, model);
    enum tool_use use = suite_needs_tools(&replay->suite) ? TOOLS_UNATTENDED : TOOLS_UNUSED;
    struct session session;
    bool ran = (!name || model_choice_set(&options.model, SOURCE_USER, "--model", name, error)) &&
               session_open(&session, &options, use, error);
    if (ran) {
        if (model == 0 && !options.replay.watch) { /* from here on there are results to write */
            interrupt_on_termination();
            interrupt_defer();
            replay->defers_interrupt = true;
        }
        warn(&session);
        struct error later_error;
        ran = (options.replay.watch || toolset_require_servers(&session.tools, error)) &&
              play_round(replay, &session, error);
        ran &= session_close(&session, ran ? error : &later_error);
    }
    return ran;
}

/* A model that fails to load ends the run, but not before the earlier ones' results are out. */
static bool run(struct replay *replay, struct error *error)
{
    size_t models = replay->suite.share > 0 ? size_max(replay->options->replay.models.count, 1) : 0;
    bool ran = true;
    for (size_t model = 0; model < models && ran && !interrupt_pending(); model++)
        ran = run_model(replay, model, error);
    if (!ran && replay->evaluation.round_count == 0)
        return false;
    struct error later_error;
    bool written =
        result_files_write(&replay->files, &replay->evaluation, ran ? error : &later_error);
    if (replay->defers_interrupt)
        interrupt_allow();
    return ran && written && evaluation_check(&replay->evaluation, error);
}

static void release(struct replay *replay)
{
    for (size_t i = 0; i < replay->evaluation.round_count; i++)
        round_free(&replay->rounds[i]);
    free(replay->evaluation.variants);
    suite_close(&replay->suite);
    result_files_free(&replay->files);
}

enum status command_replay(const struct options *options, struct error *error)
{
    if (options->operands.count == 0 && options->replay.cases_path) {
        error_set(error, "--cases needs a script to fill in: vitro replay SCRIPT --cases FILE");
        return STATUS_USAGE;
    }
    if (options->operands.count == 0) {
        puts("Scripts, for vitro replay NAME:");
        shipped_print(SHIPPED_SCRIPT);
        puts("\nSystem prompts, for -sysf NAME:");
        shipped_print(SHIPPED_SYSTEM_PROMPT);
        return STATUS_DONE;
    }
    struct replay replay = {.options = options, .evaluation.min_pass = -1};
    const char *min_pass = options->replay.min_pass;
    if (!check_usage(options, error) ||
        (min_pass && !read_min_pass(min_pass, &replay.evaluation.min_pass, error)))
        return STATUS_USAGE;
    /* A template's strftime_now would otherwise see the fixed date in the user's time zone. */
    setenv("TZ", "UTC", 1);
    bool passed = prepare(&replay, error) && run(&replay, error);
    release(&replay);
    return passed ? STATUS_DONE : STATUS_FAILED;
}
