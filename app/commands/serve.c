/* vitro serve: one model behind OpenAI's API, until a signal stops it. */
#include <math.h>
#include <signal.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/base/signals.h"
#include "app/commands/commands.h"
#include "app/options/config.h"
#include "app/serve/listener.h"
#include "app/serve/routes.h"
#include "app/session/session.h"
#include "engine/base/clock.h"
#include "engine/base/text.h"

enum { DEFAULT_SLOTS = 8 };

static const struct api_error stopping = {HTTP_UNAVAILABLE, "shutting_down",
                                          .cause.message = "the server is shutting down"};

struct serving {
    const struct serve_options *options;
    struct event_loop loop;
    struct event_source timer; /* for the end of a shutdown */
    struct metrics metrics;
    struct jobs jobs;
    struct router router;
    struct http_server *http;
};

static void on_event(void *context, const struct engine_event *event)
{
    jobs_take_event(&((struct serving *)context)->jobs, event);
}

static void advance(void *context)
{
    struct serving *serving = context;
    http_server_advance(serving->http);
    serving->loop.stopped = serving->router.closed && !http_server_is_busy(serving->http);
}

/* Sends the remaining clients an error, without waiting for their sockets. */
static void stop_now(void *context, short revents UNUSED)
{
    struct serving *serving = context;
    jobs_reject(&serving->jobs, true, &stopping);
    http_server_flush(serving->http);
    serving->loop.stopped = true;
}

static void begin_shutdown(struct serving *serving)
{
    size_t seconds = serving->options->shutdown_seconds;
    size_t running = jobs_load(&serving->jobs).running;
    signals_delay_shutdown((unsigned)seconds);
    serving->router.closed = &stopping;
    serving->timer.deadline = clock_seconds() + (double)seconds;
    http_server_drain(serving->http);
    jobs_reject(&serving->jobs, false, &stopping);
    if (running > 0)
        console_note("waiting up to %zu s for %zu running request%s; a second signal stops at once",
                     seconds, running, plural(running));
}

static void on_signal(void *context, int number)
{
    struct serving *serving = context;
    if (number == SIGTSTP)
        signals_suspend(false);
    if (number != SIGINT && number != SIGTERM && number != SIGHUP)
        return;
    if (serving->router.closed)
        stop_now(serving, 0);
    else
        begin_shutdown(serving);
}

/* Clients are not shown the server's folders. */
static const char *public_name(const struct options *options)
{
    const char *name = options->model.name, *start = name;
    if (options->serve.alias)
        return options->serve.alias;
    for (const char *at = name; *at; at++)
        start = at[0] == '/' && at[1] ? at + 1 : start;
    return path_is_present(name) ? start : name;
}

static void announce(const struct session *session, const char *name, const char *address)
{
    const struct engine_info *info = engine_info(session->engine);
    if (session->warning.size > 0)
        console_note("%s", session->warning.data);
    if (!info->exact)
        console_note("the model is not quantized, so a reply may depend on what runs beside it");
    console_note("serving %s at http://%s/v1, with %zu slot%s of %zu tokens", name, address,
                 info->sequences, plural(info->sequences), info->context);
}

/* Takes the listener's socket. */
static bool serve(struct session *session, const struct access *access,
                  const struct listener *listener, struct error *error)
{
    const struct options *options = session->options;
    const struct api_model model = {session->engine, public_name(options), &options->generation,
                                    buffer_text(&session->system),
                                    !options->model.engine.completion_only};
    struct serving serving = {
        .options = &options->serve,
        .loop = {&serving, advance, on_signal, on_event, .engine = &session->engine},
        .timer = {.descriptor = -1, .deadline = INFINITY, stop_now, &serving},
        .jobs = {session->engine, &model, &serving.metrics,
                 .capacity = engine_info(session->engine)->sequences + options->serve.queue},
        .router = {access, &serving.jobs, .started = time(NULL)},
    };
    event_loop_add(&serving.loop, &serving.timer);
    serving.http = http_server_start(listener->descriptor, router_handlers(&serving.router),
                                     &serving.loop, error);
    bool started = serving.http && jobs_start(&serving.jobs, &serving.loop, error);
    if (started) {
        signal(SIGPIPE, SIG_IGN);
        /* Never undone, since a server that was asked to stop has not failed. */
        signals_forward(true);
        announce(session, model.name, listener->address);
        event_loop_run(&serving.loop);
    }
    http_server_stop(serving.http);
    jobs_stop(&serving.jobs);
    return started;
}

static bool check_exposure(const struct access *access, const struct listener *listener,
                           struct error *error)
{
    if (listener->is_loopback || access_has_key(access))
        return true;
    error_set(error,
              "other machines could reach %s, so it needs a key: give --api-key-file FILE, or "
              "set " SERVE_KEY_VARIABLE,
              listener->address);
    error->wrong_usage = true;
    return false;
}

static bool load_and_serve(struct options *options, const struct access *access,
                           struct error *error)
{
    struct listener listener;
    struct session session;
    if (!listener_bind(&listener, options->serve.host, options->serve.port, error))
        return false;
    if (!check_exposure(access, &listener, error) ||
        !session_open(&session, options, TOOLS_UNUSED, error)) {
        close(listener.descriptor);
        return false;
    }
    model_defaults_apply(&session.defaults, &options->generation);
    bool listens = listener_listen(&listener, error);
    if (!listens)
        close(listener.descriptor);
    bool served = listens && serve(&session, access, &listener, error);
    return session_close(&session, served ? error : IGNORED_ERROR) && served;
}

/* The config file applies as it does to vitro -p, so that both give the same replies. */
enum status command_serve(const struct options *options, struct error *error)
{
    struct options own = *options;
    SCOPED_BUFFER config = {0};
    if (!model_choice_set(&own.model, SOURCE_USER, "--api", "off", error) ||
        !config_apply(&own, &config, error))
        return STATUS_FAILED;
    own.session.timed = true; /* the weights are loaded before the first request */
    own.model.engine.serving = true;
    if (own.model.engine.sequences == 0)
        own.model.engine.sequences = DEFAULT_SLOTS;
    SCOPED(access_free) struct access access = {0};
    return access_init(&access, &own.serve, error) && load_and_serve(&own, &access, error)
               ? STATUS_DONE
               : STATUS_FAILED;
}
