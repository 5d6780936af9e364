#include "app/session.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/hub/locate.h"
#include "app/hub/paths.h"
#include "app/launcher.h"
#include "app/report/report.h"
#include "engine/base/file.h"

static bool read_system_prompt(const struct options *options, struct buffer *system,
                               struct error *error)
{
    if (options->system_file)
        return file_read_message(options->system_file, system, error);
    if (options->system)
        buffer_append_text(system, options->system);
    return !system->failed || FAIL_MEMORY(error);
}

/* 0, or why `path` could not be written. It creates nothing. */
static int obstacle_to_writing(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) ? EISDIR : access(path, W_OK) == 0 ? 0 : errno;
    if (errno != ENOENT)
        return errno;
    char *copy = strdup(path);
    int cause = copy && access(dirname(copy), W_OK) == 0 ? 0 : errno;
    free(copy);
    return cause;
}

/* Checked now, so that a slip in the path does not cost a whole run's profile. */
static bool choose_profile_path(const char *given, struct buffer *path, struct error *error)
{
    if (!given)
        return true;
    const char *rank = launcher_rank();
    const char *slash = strrchr(given, '/');
    const char *extension = strrchr(slash ? slash : given, '.');
    if (!extension)
        extension = given + strlen(given);
    buffer_printf(path, "%.*s%s%s%s", (int)(extension - given), given, rank ? "." : "",
                  rank ? rank : "", extension);
    if (path->failed)
        return FAIL_MEMORY(error);
    int cause = obstacle_to_writing(path->data);
    return cause == 0 || FAIL(error, "%s: %s", path->data, strerror(cause));
}

static struct engine *open_remote(const struct options *options, struct error *error)
{
    struct engine_config config = options->engine;
    config.model_path = options->model_given ? options->model : NULL;
    config.api_key = setting("VITRO_API_KEY");
    return engine_open(&config, error);
}

static struct engine *open_local(const struct options *options, struct error *error)
{
    struct engine_config config = options->engine;
    char *path = locate_runnable(options->model, options->quant, error);
    char *draft_path =
        path && options->draft_model ? locate_runnable(options->draft_model, NULL, error) : NULL;
    config.model_path = path;
    config.draft_path = draft_path;
    bool located = path && (draft_path || !options->draft_model);
    struct engine *engine = located ? engine_open(&config, error) : NULL;
    free(path);
    free(draft_path);
    return engine;
}

static bool open_engine(struct session *session, struct error *error)
{
    const struct options *options = session->options;
    session->engine = (options->engine.api_url ? open_remote : open_local)(options, error);
    if (!session->engine)
        return false;
    const struct engine_info *info = engine_info(session->engine);
    if (info->threads > info->usable_cores)
        buffer_printf(&session->warning, "%zu threads share %zu core%s; -t %zu is likely faster",
                      info->threads, info->usable_cores, info->usable_cores == 1 ? "" : "s",
                      info->usable_cores);
    return true;
}

static void release(struct session *session)
{
    engine_close(session->engine);
    buffer_free(&session->system);
    buffer_free(&session->warning);
    buffer_free(&session->profile_path);
    *session = (struct session){0};
}

bool session_open(struct session *session, const struct options *options, struct error *error)
{
    *session = (struct session){.options = options};
    bool opened = read_system_prompt(options, &session->system, error) &&
                  choose_profile_path(options->profile_path, &session->profile_path, error) &&
                  open_engine(session, error);
    if (!opened)
        release(session);
    return opened;
}

static void print_table(const struct report *report)
{
    struct buffer table = {0};
    report_append_table(report, &table);
    fprintf(stderr, "\n%s", buffer_text(&table));
    buffer_free(&table);
}

static bool report_profile(const struct session *session, struct error *error)
{
    const struct profile *profile = engine_profile(session->engine);
    struct profile_snapshot *snapshot = profile_snapshot_create(profile);
    if (!snapshot)
        return FAIL_MEMORY(error);
    profile_snapshot_take(snapshot, profile);
    struct report report = {engine_info(session->engine), session->options->seed, {.to = snapshot}};
    if (session->options->perf)
        print_table(&report);
    bool written = session->profile_path.size == 0 ||
                   report_write_json(&report, session->profile_path.data, error);
    profile_snapshot_destroy(snapshot);
    return written;
}

bool session_close(struct session *session, struct error *error)
{
    bool reported = report_profile(session, error);
    release(session);
    return reported;
}
