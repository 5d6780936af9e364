#include "app/replay/scenario.h"

#include <stdlib.h>

#include "app/base/file_kind.h"
#include "app/base/file_name.h"
#include "app/base/output_file.h"
#include "app/cases/fill.h"
#include "app/chat/attach.h"
#include "app/chat/slash.h"
#include "app/hub/locate.h"
#include "app/replay/expectation.h"
#include "app/replay/line.h"
#include "app/replay/recording.h"
#include "app/session/shipped.h"
#include "engine/base/file.h"
#include "engine/base/json_file.h"

#define SCRIPT_EXTENSION ".replay"
#define RECORDING_EXTENSION ".recording"
#define DATA_FILES                                                                             \
    "*.csv *.tsv *.json *.jsonl *.ndjson *.yaml *.yml *.toml *.xml *.html *.xls *.xlsx *.ods " \
    "*.parquet *.gz"

enum { SCRIPT_MAX_BYTES = 16 * 1000 * 1000 };

static bool refuse_as_script(const char *name, const char *what, struct error *error)
{
    return FAIL(error,
                "%s: this is %s, not a script; a script is NAME" SCRIPT_EXTENSION
                ", with one message or command a line",
                name, what);
}

/* Played as a script, a table's header and each of its rows would be sent as messages. */
static bool check_file_kind(const char *name, struct error *error)
{
    enum file_kind kind = file_kind_of(name);
    if (kind != FILE_OTHER && kind != FILE_SCRIPT && kind != FILE_CHAT_SCRIPT)
        return refuse_as_script(name, file_kind_name(kind), error);
    return !file_name_matches(name, DATA_FILES) || refuse_as_script(name, "a data file", error) ||
           path_advise(error, "a table of cases goes after --cases");
}

/* For JSON and JSON Lines that come through a pipe, or under a name without a known extension. */
static bool check_not_json(const char *name, const struct buffer *text, struct error *error)
{
    if (path_ends_with(name, SCRIPT_EXTENSION))
        return true;
    json_error_t end;
    json_t *value = json_loadb(buffer_text(text), text->size, JSON_DISABLE_EOF_CHECK, &end);
    if (!value)
        return true;
    json_decref(value);
    const char *rest = text->data + end.position;
    return strspn(rest, " \t") < strcspn(rest, "\n") || refuse_as_script(name, "JSON", error);
}

static bool read_script(struct scenario *scenario, struct error *error)
{
    const char *name = scenario->name;
    const char *shipped = shipped_find(SHIPPED_SCRIPT, name);
    if (shipped)
        return script_parse(&scenario->script, name, span_of(shipped), error);
    if (!strpbrk(name, "./-") && !path_is_present(name))
        return FAIL(error, "%s: no such file or script; vitro replay lists those that it has",
                    name);
    SCOPED_BUFFER text = {0};
    return check_file_kind(name, error) &&
           file_read_text_within(name, SCRIPT_MAX_BYTES, &text, error) &&
           check_not_json(name, &text, error) &&
           script_parse(&scenario->script, name, buffer_span(&text), error);
}

static bool choose_paths(struct scenario *scenario, struct error *error)
{
    const char *name = scenario->name;
    const char *slash = strrchr(name, '/');
    size_t stem =
        strlen(name) - (path_ends_with(name, SCRIPT_EXTENSION) ? strlen(SCRIPT_EXTENSION) : 0);
    return path_format(&scenario->recording_path, error, "%.*s" RECORDING_EXTENSION, (int)stem,
                       name) &&
           (slash ? path_format(&scenario->folder, error, "%.*s",
                                (int)size_max((size_t)(slash - name), 1), name)
                  : path_format(&scenario->folder, error, "."));
}

/* What the steps so far have done. */
struct script_state {
    bool has_message, has_quit;
};

static bool check_order(const struct step *step, struct script_state *state, struct error *error)
{
    struct slash_line slash;
    switch (step->kind) {
    case STEP_MESSAGE:
        state->has_message = true;
        return true;
    case STEP_COMMAND:
        if (!slash_parse(step->text.data, &slash))
            return FAIL(error, "not a command; put \\ before a message that begins with /");
        state->has_quit |= slash.command && strcmp(slash.command->help.name, "/quit") == 0;
        return !step_is_choice(step) || (state->has_message && step[-1].kind == STEP_MESSAGE) ||
               FAIL(error, "/choose comes right after the message that it answers");
    default:
        if (!state->has_message)
            return FAIL(error, "there is no reply to check yet; a check follows its message");
        return !state->has_quit || FAIL(error, "this check follows /quit, so it would never run");
    }
}

static bool check_argument(const struct scenario *scenario, const struct step *step,
                           struct test_case row, struct error *error)
{
    SCOPED(expectation_free) struct expectation expectation = {0};
    SCOPED(line_free) struct played_line line = {0};
    if (step_is_check(step))
        return expectation_prepare(&expectation, step, row, error);
    return line_prepare(&line, step, row, scenario->folder.text, error) &&
           (line.kind != LINE_COMMAND || slash_check(line.text.data, scenario->folder.text, error));
}

static bool has_placeholder(const struct step *step)
{
    return fill_literal_size(buffer_span(&step->text)) < step->text.size;
}

static bool check_step(const struct scenario *scenario, const struct step *step,
                       const struct cases *cases, struct error *error)
{
    if (!cases || !has_placeholder(step))
        return check_argument(scenario, step, (struct test_case){0}, error) ||
               (has_placeholder(step) && path_advise(error, "only --cases fills in {{...}}"));
    if (!fill_check_columns(buffer_span(&step->text), cases, error))
        return false;
    for (struct test_case row = {cases, 0}; row.index < cases->count; row.index++)
        if (!check_argument(scenario, step, row, error))
            return FAIL_IN(error, "with %s:%zu", cases->name, case_line(row));
    return true;
}

bool scenario_check(const struct scenario *scenario, const struct cases *cases, struct error *error)
{
    const struct script *script = &scenario->script;
    struct script_state state = {0};
    for (size_t i = 0; i < script->count; i++) {
        const struct step *step = &script->steps[i];
        if (!check_order(step, &state, error) || !check_step(scenario, step, cases, error))
            return FAIL_IN(error, "%s:%zu", scenario->name, step->line);
    }
    return state.has_message || FAIL(error, "%s: the script has no message", scenario->name);
}

static size_t count_steps(const struct scenario *scenario, bool (*counts)(const struct step *))
{
    size_t count = 0;
    for (size_t i = 0; i < scenario->script.count; i++)
        count += counts(&scenario->script.steps[i]);
    return count;
}

bool scenario_list_columns(const struct scenario *scenario, struct cases *columns,
                           struct error *error)
{
    for (size_t i = 0; i < scenario->script.count; i++)
        if (!fill_list_columns(buffer_span(&scenario->script.steps[i].text), columns, error))
            return FAIL_IN(error, "%s", scenario->name);
    return count_steps(scenario, has_placeholder) > 0 ||
           FAIL(error, "%s: the script has no {{column}}, so every case would be the same",
                scenario->name);
}

bool scenario_has_checks(const struct scenario *scenario)
{
    return scenario->recording || count_steps(scenario, step_is_check) > 0;
}

bool scenario_chooses(const struct scenario *scenario)
{
    return count_steps(scenario, step_is_choice) > 0;
}

size_t scenario_seed_count(const struct scenario *scenario)
{
    return count_steps(scenario, step_asks_model);
}

static bool read_recording(struct scenario *scenario, struct error *error)
{
    const char *path = scenario->recording_path.text;
    SCOPED_BUFFER text = {0};
    if (!file_read_text(path, &text, error))
        return false;
    struct error cause;
    scenario->recording = recording_parse(buffer_span(&text), &cause);
    return scenario->recording || FAIL(error, "%s: %s; --record replaces it", path, cause.message);
}

bool scenario_open(struct scenario *scenario, const char *name, enum recording_use use,
                   struct error *error)
{
    scenario->name = name;
    if (!read_script(scenario, error) || !choose_paths(scenario, error))
        return false;
    const char *path = scenario->recording_path.text;
    struct path real;
    if (use == RECORDING_REPLACED)
        return output_reserve(path, OUTPUT_RECORDING, realpath(name, real.text) ? real.text : name,
                              error);
    return use == RECORDING_IGNORED || !path_is_present(path) || read_recording(scenario, error);
}

/* Empty unless the step is a /model with a name. */
static struct span model_named(const struct step *step)
{
    struct slash_line slash;
    bool is_model = step->kind == STEP_COMMAND && slash_parse(step->text.data, &slash) &&
                    slash.command && slash.command->traits & TAKES_MODEL;
    return is_model ? slash.argument : span_of("");
}

static bool names_model(const struct step *step)
{
    return model_named(step).size > 0;
}

bool scenario_switches_model(const struct scenario *scenario)
{
    return count_steps(scenario, names_model) > 0;
}

static bool fetch_model(const struct scenario *scenario, struct span name, struct error *error)
{
    struct path typed, found;
    if (!path_format(&typed, error, "%.*s", (int)name.size, name.data) ||
        !attach_locate_model(scenario->folder.text, typed.text, &found, error))
        return false;
    char *path = locate_runnable(found.text, NULL, error);
    bool fetched = path != NULL;
    free(path);
    return fetched;
}

bool scenario_fetch_models(const struct scenario *scenario, struct error *error)
{
    for (size_t i = 0; i < scenario->script.count; i++) {
        const struct step *step = &scenario->script.steps[i];
        struct span name = model_named(step);
        if (name.size > 0 && !fetch_model(scenario, name, error))
            return FAIL_IN(error, "%s:%zu", scenario->name, step->line);
    }
    return true;
}

void scenario_close(struct scenario *scenario)
{
    script_free(&scenario->script);
    json_decref(scenario->recording);
}
