#include "app/session/session.h"

#include <stdio.h>
#include <stdlib.h>

#include "app/base/console.h"
#include "app/base/launcher.h"
#include "app/base/output_file.h"
#include "app/base/paths.h"
#include "app/base/signals.h"
#include "app/hub/compatibility.h"
#include "app/hub/draft_files.h"
#include "app/hub/locate.h"
#include "app/options/model_choice.h"
#include "app/profile/ceilings.h"
#include "app/profile/perf_table.h"
#include "app/profile/trace_file.h"
#include "app/session/schema.h"
#include "app/session/shipped.h"
#include "engine/base/text.h"

static struct engine *load(struct engine_config config, const char *name, struct error *error)
{
    char label[PATH_MAX];
    snprintf(label, sizeof label, "loading %.500s", name);
    compatibility_warn_of_context(&config);
    struct console_bar bar;
    console_bar_begin_if_slow(&bar, label);
    config.progress = &bar.progress;
    struct engine *engine = engine_open(&config, error);
    console_bar_end(&bar);
    return engine;
}

/* The state of a model that is being loaded, which the session takes over on success. */
struct opening_model {
    struct model_choice choice;
    struct model_defaults defaults;
    struct tuned_settings tuned;
    struct error tuned_error; /* why its tuned settings cannot be read; or empty */
};

/* A replay must be reproducible on any machine, and ranks that share a host have only part of it.
 */
static bool uses_tuned(const struct options *options)
{
    return options->command != COMMAND_REPLAY && !options->session.no_tuned &&
           launcher_read().local_size == 1;
}

static struct engine *open_local(const struct options *options, struct opening_model *model,
                                 const char *path, struct error *error)
{
    struct model_choice *choice = &model->choice;
    const struct session_options *given = &options->session;
    if (uses_tuned(options) && tuned_load(path, choice, &model->tuned, &model->tuned_error))
        tuned_apply(&model->tuned, choice);
    struct engine_config config = model_choice_config(choice);
    config.quick_start =
        !given->timed && !given->perf && !given->profile_path && !given->trace_path;
    config.core_limit = launcher_take_cores();
    config.processes = launcher_read().local_size;
    config.list_draft_files = draft_files_list;
    config.context = config.context > 0 ? config.context : model->defaults.context;
    char *draft_path = *choice->draft ? locate_runnable(choice->draft, NULL, error) : NULL;
    config.model_path = path;
    config.draft_path = draft_path;
    struct engine *engine =
        draft_path || !*choice->draft ? load(config, choice->name, error) : NULL;
    free(draft_path);
    return engine;
}

static struct engine *open_engine(const struct options *options, struct opening_model *model,
                                  struct error *error)
{
    const struct model_choice *choice = &model->choice;
    struct engine_config config = model_choice_config(choice);
    if (config.api_url) {
        config.model_path = choice->given ? choice->name : NULL;
        config.api_key = env_get("VITRO_API_KEY");
        return engine_open(&config, error);
    }
    if (!model_defaults_read(&model->defaults, choice->name, error))
        return NULL;
    launcher_take_cores(); /* before any conversion starts its threads */
    char *path = locate_runnable(choice->name, model_choice_quant(choice), error);
    struct engine *engine = path ? open_local(options, model, path, error) : NULL;
    free(path);
    return engine;
}

/* The buffer to which the next warning is to be appended. */
static struct buffer *next_warning(struct session *session)
{
    buffer_append_text(&session->warning, session->warning.size > 0 ? "; " : "");
    return &session->warning;
}

static void warn_of_threads(struct session *session, const struct engine_info *info)
{
    if (info->threads > info->usable_cores)
        buffer_printf(next_warning(session),
                      "%zu threads share %zu core%s; -t %zu is likely faster", info->threads,
                      info->usable_cores, plural(info->usable_cores), info->usable_cores);
}

static void warn_of_setup(struct session *session)
{
    const struct engine_info *info = engine_info(session->engine);
    if (info->note[0])
        buffer_append_text(next_warning(session), info->note);
    if (session->defaults.unsupported.size > 0)
        buffer_printf(next_warning(session), "the model's %s cannot be applied",
                      session->defaults.unsupported.data);
    if (session->tools.toolbox && !info->calls_tools)
        buffer_append_text(next_warning(session),
                           "this model has no syntax for tool calls, so it gets no tools");
    warn_of_threads(session, info);
}

static void note_tuned(struct session *session, const struct error *fault)
{
    const struct tuned_settings *tuned = &session->tuned;
    if (fault->message[0])
        buffer_printf(next_warning(session), "the tuned settings are not used: %s", fault->message);
    else if (!tuned_is_empty(tuned))
        buffer_printf(next_warning(session), "using %s from vitro tune%s (--no-tuned skips this)",
                      tuned_describe(tuned).text,
                      tuned_changes_text(tuned) ? ", which changes the text" : "");
}

static void warn_of_profile_reset(struct session *session)
{
    bool wanted = session->profile_path.size > 0 || session->trace_path.size > 0 ||
                  session->options->session.perf;
    if (wanted && profile_state(engine_profile(session->engine)).replies > 0)
        buffer_append_text(&session->warning,
                           "the profile starts afresh, and leaves out the earlier replies");
}

static void close_engine(struct session *session)
{
    ceilings_end(session->ceilings, false);
    engine_close(session->engine);
    model_defaults_free(&session->defaults);
    session->ceilings = NULL;
    session->engine = NULL;
}

static void start_profile(struct session *session)
{
    profile_set_trace(engine_profile(session->engine), session->trace);
    /* Ranks that share a host measure only their part of its bandwidth. */
    session->ceilings =
        ceilings_begin(engine_profile(session->engine),
                       !session->options->session.no_save && launcher_read().local_size == 1);
}

bool session_switch(struct session *session, const struct model_choice *choice, struct error *error)
{
    struct opening_model model = {.choice = *choice};
    tuned_undo(&session->tuned, &model.choice);
    struct engine *engine = open_engine(session->options, &model, error);
    struct trace *trace = NULL;
    bool opened = engine && (!interrupt_pending() || FAIL(error, "interrupted"));
    if (opened && session->trace_path.size > 0) {
        trace = trace_create(engine_info(engine)->threads, TRACE_DEFAULT_CAPACITY);
        opened = trace || FAIL_MEMORY(error);
    }
    if (!opened) {
        engine_close(engine);
        model_defaults_free(&model.defaults);
        return false;
    }
    buffer_truncate(&session->warning, 0);
    if (session->engine)
        warn_of_profile_reset(session);
    close_engine(session);
    trace_destroy(session->trace);
    session->model = model.choice;
    session->engine = engine;
    session->defaults = model.defaults;
    session->tuned = model.tuned;
    session->trace = trace;
    start_profile(session);
    warn_of_setup(session);
    note_tuned(session, &model.tuned_error);
    return true;
}

bool session_set_threads(struct session *session, size_t threads, struct error *error)
{
    const struct engine_info *info = engine_info(session->engine);
    struct trace *trace = session->trace ? trace_create(threads, TRACE_DEFAULT_CAPACITY) : NULL;
    if (session->trace && !trace)
        return FAIL_MEMORY(error);
    buffer_truncate(&session->warning, 0);
    warn_of_profile_reset(session);
    ceilings_end(session->ceilings, false);
    bool changed = engine_set_threads(session->engine, threads, error);
    trace_destroy(changed ? session->trace : trace);
    if (changed)
        session->trace = trace;
    start_profile(session);
    warn_of_threads(session, info);
    return changed;
}

static void release(struct session *session)
{
    toolset_close(&session->tools);
    close_engine(session);
    trace_destroy(session->trace);
    buffer_free(&session->system);
    buffer_free(&session->schema);
    buffer_free(&session->warning);
    buffer_free(&session->profile_path);
    buffer_free(&session->trace_path);
    *session = (struct session){0};
}

static bool check_tool_syntax(const struct session *session, struct error *error)
{
    const struct engine_info *model = engine_info(session->engine);
    return model->calls_tools || !session->tools.was_asked_for ||
           FAIL(error,
                "%s cannot call tools: its chat template has no syntax for them that vitro knows",
                model->name);
}

bool session_open(struct session *session, const struct options *options, enum tool_use use,
                  struct error *error)
{
    const struct session_options *given = &options->session;
    *session = (struct session){.options = options};
    bool opened =
        shipped_join_system_prompt(&given->system, &session->system, error) &&
        schema_from_options(&given->schema, &session->schema, error) &&
        output_reserve_for_rank(given->profile_path, OUTPUT_PROFILE, &session->profile_path,
                                error) &&
        output_reserve_for_rank(given->trace_path, OUTPUT_TRACE, &session->trace_path, error) &&
        toolset_open(&session->tools, options, use, error) &&
        session_switch(session, &options->model, error) && check_tool_syntax(session, error) &&
        output_check_reserved(error);
    if (opened && !text_option_given(&given->system)) {
        buffer_append_text(&session->system, session_model_system(session));
        opened = !session->system.failed || FAIL_MEMORY(error);
    }
    if (!opened)
        release(session);
    return opened;
}

static bool take_profile(const struct session *session, struct profile_file *record,
                         struct error *error)
{
    return profile_file_take(record, engine_profile(session->engine),
                             session->options->generation.seed, error);
}

bool session_write_profile(const struct session *session, const char *path, struct error *error)
{
    struct profile_file record;
    bool written =
        take_profile(session, &record, error) && profile_file_write(&record, path, error);
    profile_file_free(&record);
    return written;
}

bool session_append_table(const struct session *session, struct buffer *out)
{
    struct profile_file record;
    if (!take_profile(session, &record, IGNORED_ERROR))
        return false;
    perf_table_append(&record, out);
    profile_file_free(&record);
    return !out->failed;
}

static void print_table(const struct session *session)
{
    SCOPED_BUFFER table = {0};
    if (session_append_table(session, &table))
        fprintf(stderr, "\n%s", buffer_text(&table));
}

bool session_close(struct session *session, struct error *error)
{
    bool profiled = session->profile_path.size > 0;
    ceilings_end(session->ceilings, profiled || session->options->session.perf);
    session->ceilings = NULL;
    if (session->options->session.perf)
        print_table(session);
    bool written = !profiled || session_write_profile(session, session->profile_path.data, error);
    close_engine(session);
    if (session->trace)
        written &= trace_write(session->trace, session->trace_path.data, error);
    release(session);
    return written;
}
