/* The engine's thread and its two rings, in front of a backend. */
#include "engine/engine.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/local/local.h"
#include "engine/local/saved_cache.h"
#include "engine/profile/requests.h"
#include "engine/threads/ring.h"
#include "engine/threads/thread.h"
#include "kernels/kernels.h"

enum { EVENT_CAPACITY = 256 };

/* Once new requests have taken this long to tokenize and compile, the running ones get a step. */
static const double BEGIN_SECONDS = 0.02;

_Static_assert((int)PROFILE_REQUESTS_MAX >= ENGINE_MAX_SEQUENCES,
               "every running request is listed");

struct running_task {
    uint64_t id;
    bool is_idle;
    bool prompt_counted, token_counted;
};

struct thread_change {
    size_t threads;
    struct error *error;
    bool succeeded;
    sem_t done;
};

struct engine {
    struct backend *backend;
    struct ring *requests; /* of pointers to tasks */
    struct ring *events;
    int engine_wakeup; /* there is a request, a cancel or room for an event, or it is closing */
    int client_wakeup;
    atomic_bool awaits_room;
    atomic_bool closing;
    struct thread_change *_Atomic change; /* that the client waits for; or null */
    pthread_t thread;
    bool started;

    /* Client only. It owns each task until it takes the task's DONE. The queue is on this side, so
     * that cancelling a queued task does not wait for a forward pass. */
    struct task *tasks[ENGINE_MAX_REQUESTS]; /* oldest first */
    size_t task_count;
    size_t sent_count; /* this many have gone to the engine's thread; the rest are queued */
    uint64_t latest_id;
    struct task *ended;  /* the latest, whose DONE points to its tool calls */
    bool lists_requests; /* in the profile */

    /* Engine thread only. */
    struct running_task running[ENGINE_MAX_SEQUENCES];
    size_t running_count;
    bool text_waits; /* in the ring, and the client has not been woken for it */
};

static void clear_wakeup(int wakeup)
{
    eventfd_t count = 0;
    eventfd_read(wakeup, &count);
}

static void engine_sleep(const struct engine *engine)
{
    poll(&(struct pollfd){.fd = engine->engine_wakeup, .events = POLLIN}, 1, -1);
}

/* A server reports the prompt's size only at the end. */
static void count_event(struct profile *profile, struct running_task *running,
                        const struct engine_event *event)
{
    bool prompt_ran = event->kind == EVENT_PREFILL || event->reply_tokens > 0;
    if (prompt_ran && event->prompt_tokens > 0 && !running->prompt_counted) {
        profile_count_prompt(profile, event->prompt_tokens, event->reused_tokens);
        running->prompt_counted = true;
    }
    if (event->kind == EVENT_TOKEN && !event->token.forced) {
        size_t depth = event->prompt_tokens + event->reply_tokens - 1;
        profile_count_reply_token(
            profile, (struct profile_token){event->token.latency, depth, !running->token_counted});
        running->token_counted = true;
    }
    if (event->kind == EVENT_DONE)
        profile_end_reply(profile);
}

static void wake_client(struct engine *engine)
{
    eventfd_write(engine->client_wakeup, 1);
    engine->text_waits = false;
}

/* Both sides exchange `awaits_room`, so either the second push sees the client's pop or the client
 * sees the flag. */
static void push_event(struct engine *engine, const struct engine_event *event)
{
    bool slept = false;
    while (!ring_push(engine->events, event) && !atomic_load(&engine->closing)) {
        if (!atomic_exchange(&engine->awaits_room, true))
            continue;
        wake_client(engine);
        engine_sleep(engine);
        clear_wakeup(engine->engine_wakeup);
        slept = true;
    }
    /* What woke it may have been a request or a cancel. */
    if (slept)
        eventfd_write(engine->engine_wakeup, 1);
    /* The client takes a core from a worker when it wakes, so text waits for its token. */
    engine->text_waits = event->kind == EVENT_TEXT || event->kind == EVENT_LOGPROBS;
    if (!engine->text_waits)
        wake_client(engine);
}

static void emit(void *context, const struct engine_event *event)
{
    struct engine *engine = context;
    struct running_task *running = engine->running;
    while (running->id != event->request)
        running++;
    if (!running->is_idle)
        count_event(engine->backend->profile, running, event);
    else
        profile_end_pause(engine->backend->profile);
    push_event(engine, event);
    if (event->kind == EVENT_DONE)
        *running = engine->running[--engine->running_count];
}

/* Closing cancels everything, so the tasks that are left end at once. */
static void *engine_main(void *argument)
{
    struct engine *engine = argument;
    struct backend *backend = engine->backend;
    backend->methods->enter(backend);
    for (double begin_seconds = 0;;) {
        if (engine->text_waits)
            wake_client(engine);
        clear_wakeup(engine->engine_wakeup);
        struct task *task = NULL;
        if ((begin_seconds < BEGIN_SECONDS || engine->running_count == 0) &&
            ring_pop(engine->requests, &task)) {
            double began = clock_seconds();
            assert(engine->running_count < backend->info.sequences);
            engine->running[engine->running_count++] =
                (struct running_task){task->cancel.request, .is_idle = task->idle.is_on};
            (task->idle.is_on ? profile_begin_pause : profile_begin_reply)(backend->profile);
            backend->methods->begin(backend, task);
            begin_seconds += clock_seconds() - began;
        } else if (engine->running_count > 0) {
            backend->methods->step(backend);
            begin_seconds = 0;
        } else if (atomic_load(&engine->change)) {
            struct thread_change *change = atomic_exchange(&engine->change, NULL);
            change->succeeded =
                backend->methods->set_threads(backend, change->threads, change->error);
            sem_post(&change->done);
        } else if (atomic_load(&engine->closing)) {
            return NULL;
        } else if (!backend->methods->idle || !backend->methods->idle(backend)) {
            engine_sleep(engine);
        }
    }
}

static void list_requests(const struct engine *engine)
{
    if (!engine->lists_requests)
        return;
    struct request_list list = {
        engine->backend->info.sequences, engine->task_count - engine->sent_count,
        engine->latest_id - engine->task_count, .count = engine->sent_count};
    for (size_t i = 0; i < list.count; i++)
        list.running[i] = engine->tasks[i]->progress;
    profile_write_requests(engine->backend->profile, &list);
}

static bool start(struct engine *engine, const struct engine_config *config, struct error *error)
{
    engine->engine_wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    engine->client_wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (engine->engine_wakeup < 0 || engine->client_wakeup < 0)
        return FAIL(error, "cannot start the engine: %s", strerror(errno));
    engine->requests = ring_create(ENGINE_MAX_SEQUENCES, sizeof(struct task *));
    engine->events = ring_create(EVENT_CAPACITY, sizeof(struct engine_event));
    if (!engine->requests || !engine->events)
        return FAIL_MEMORY(error);
    const struct backend_host host = {emit, engine, engine->engine_wakeup};
    engine->backend = (config->api_url ? remote_open : local_open)(config, host, error);
    engine->started = engine->backend &&
                      thread_start(&engine->thread, "vitro-engine", engine_main, engine, error);
    engine->lists_requests = engine->started && config->serving;
    list_requests(engine);
    return engine->started;
}

struct engine *engine_open(const struct engine_config *config, struct error *error)
{
    struct engine *engine = calloc(1, sizeof *engine);
    if (engine ? start(engine, config, error) : FAIL_MEMORY(error))
        return engine;
    engine_close(engine);
    return NULL;
}

void engine_close(struct engine *engine)
{
    if (!engine)
        return;
    if (engine->started) {
        for (size_t i = 0; i < engine->task_count; i++)
            atomic_store(&engine->tasks[i]->cancelled, true);
        atomic_store(&engine->closing, true);
        eventfd_write(engine->engine_wakeup, 1);
        pthread_join(engine->thread, NULL);
    }
    for (size_t i = 0; i < engine->task_count; i++)
        task_destroy(engine->tasks[i]);
    task_destroy(engine->ended);
    if (engine->backend)
        engine->backend->methods->close(engine->backend);
    if (engine->engine_wakeup >= 0)
        close(engine->engine_wakeup);
    if (engine->client_wakeup >= 0)
        close(engine->client_wakeup);
    ring_destroy(engine->requests);
    ring_destroy(engine->events);
    free(engine);
}

const struct engine_info *engine_info(const struct engine *engine)
{
    return &engine->backend->info;
}

struct profile *engine_profile(const struct engine *engine)
{
    return engine->backend->profile;
}

const struct profile *engine_monitored_profile(const struct engine *engine)
{
    struct backend *backend = engine->backend;
    const struct profile *mirror =
        backend->methods->mirror_profile ? backend->methods->mirror_profile(backend) : NULL;
    return mirror ? mirror : backend->profile;
}

bool engine_count_tokens(const struct engine *engine, const char *text, size_t *count)
{
    const struct backend *backend = engine->backend;
    return backend->methods->count_tokens && backend->methods->count_tokens(backend, text, count);
}

bool engine_check_prompt(const struct engine *engine, const struct engine_request *request,
                         size_t *count, struct error *error)
{
    const struct backend *backend = engine->backend;
    if (!backend->methods->count_prompt)
        return FAIL(error, "only the server can count a prompt's tokens");
    struct task *task = task_create(request, 0);
    bool counted = task ? backend->methods->count_prompt(backend, &task->request, count, error)
                        : FAIL_MEMORY(error);
    task_destroy(task);
    return counted;
}

/* Sends the oldest queued task to the engine's thread, if a sequence is free. */
static void send_task(struct engine *engine)
{
    if (engine->sent_count < size_min(engine->task_count, engine->backend->info.sequences) &&
        ring_push(engine->requests, &engine->tasks[engine->sent_count])) {
        engine->sent_count++;
        eventfd_write(engine->engine_wakeup, 1);
    }
}

/* Its index, or `task_count` if it has ended. */
static size_t find_task(const struct engine *engine, uint64_t id)
{
    size_t index = 0;
    while (index < engine->task_count && engine->tasks[index]->cancel.request != id)
        index++;
    return index;
}

static void remove_task(struct engine *engine, size_t index)
{
    assert(index < engine->task_count);
    task_destroy(engine->ended);
    engine->ended = engine->tasks[index];
    engine->sent_count -= index < engine->sent_count;
    for (engine->task_count--; index < engine->task_count; index++)
        engine->tasks[index] = engine->tasks[index + 1];
    send_task(engine);
    list_requests(engine);
}

static uint64_t add_task(struct engine *engine, struct task *task)
{
    engine->tasks[engine->task_count++] = task;
    send_task(engine);
    engine->latest_id++;
    list_requests(engine);
    return engine->latest_id;
}

uint64_t engine_submit(struct engine *engine, const struct engine_request *request,
                       struct error *error)
{
    engine_cancel_prefill(engine);
    if (engine->task_count == ENGINE_MAX_REQUESTS)
        return FAIL(error, "%d requests are running or waiting already", ENGINE_MAX_REQUESTS);
    struct task *task = task_create(request, engine->latest_id + 1);
    return task ? add_task(engine, task) : FAIL_MEMORY(error);
}

bool engine_can_prefill(const struct engine *engine)
{
    return engine->backend->info.exact && engine->backend->info.sequences == 1;
}

uint64_t engine_prefill(struct engine *engine, const struct engine_request *request,
                        size_t typed_size)
{
    for (size_t i = 0; i < engine->task_count; i++) {
        struct task *earlier = engine->tasks[i];
        if (!earlier->idle.is_on)
            return 0;
        if (i < engine->sent_count)
            atomic_store(&earlier->idle.superseded, true);
        else
            engine_cancel(engine, earlier->cancel.request);
    }
    bool runs = engine_can_prefill(engine) && engine->task_count < ENGINE_MAX_REQUESTS;
    struct task *task = runs ? task_create(request, engine->latest_id + 1) : NULL;
    if (!task)
        return 0;
    task->idle.is_on = true;
    task->idle.has_typed = typed_size > 0;
    task->idle.typed_start =
        strlen(request->messages[request->message_count - 1].parts->text) - typed_size;
    return add_task(engine, task);
}

void engine_cancel_prefill(struct engine *engine)
{
    for (size_t i = 0; i < engine->task_count; i++)
        if (engine->tasks[i]->idle.is_on)
            engine_cancel(engine, engine->tasks[i]->cancel.request);
}

bool engine_set_threads(struct engine *engine, size_t threads, struct error *error)
{
    assert(engine->backend->methods->set_threads);
    for (size_t i = 0; i < engine->task_count; i++)
        if (!engine->tasks[i]->idle.is_on)
            return FAIL(error, "the threads cannot change while a reply runs");
    engine_cancel_prefill(engine);
    struct thread_change change = {.threads = threads, .error = error};
    sem_init(&change.done, 0, 0);
    atomic_store(&engine->change, &change);
    eventfd_write(engine->engine_wakeup, 1);
    while (sem_wait(&change.done) != 0)
        continue; /* a signal came */
    sem_destroy(&change.done);
    return change.succeeded;
}

void engine_cancel(struct engine *engine, uint64_t request)
{
    size_t index = find_task(engine, request);
    if (index == engine->task_count)
        return;
    atomic_store(&engine->tasks[index]->cancelled, true);
    eventfd_write(index < engine->sent_count ? engine->engine_wakeup : engine->client_wakeup, 1);
}

int engine_event_descriptor(const struct engine *engine)
{
    return engine->client_wakeup;
}

static void take_done(struct engine *engine, struct engine_event *event)
{
    remove_task(engine, find_task(engine, event->request));
    const struct message *calls =
        event->done.stop == STOP_TOOL_CALLS ? engine->ended->calls->items : NULL;
    event->done.calls = calls ? calls->parts : NULL;
    event->done.call_count = calls ? calls->part_count : 0;
    event->done.option_scores = engine->ended->option_scores;
}

bool engine_next_event(struct engine *engine, struct engine_event *event)
{
    for (size_t i = engine->sent_count; i < engine->task_count; i++) {
        const struct cancel *cancel = &engine->tasks[i]->cancel;
        if (cancel_requested(cancel)) {
            *event =
                (struct engine_event){EVENT_DONE, cancel->request, .done.stop = STOP_CANCELLED};
            remove_task(engine, i);
            return true;
        }
    }
    if (!ring_pop(engine->events, event)) {
        /* Clear the descriptor, then look again for what was pushed just before. */
        clear_wakeup(engine->client_wakeup);
        if (!ring_pop(engine->events, event))
            return false;
    }
    if (atomic_exchange(&engine->awaits_room, false))
        eventfd_write(engine->engine_wakeup, 1);
    if (event->kind == EVENT_DONE) {
        take_done(engine, event);
    } else if (event->kind == EVENT_PREFILL || event->kind == EVENT_TOKEN) {
        task_note_event(engine->tasks[find_task(engine, event->request)], event);
        list_requests(engine);
    }
    return true;
}

bool engine_is_blocked(const struct engine *engine)
{
    return atomic_load(&engine->awaits_room);
}

bool engine_prepare_saved_cache(const char *path, enum saved_cache_use use, struct error *error)
{
    return saved_cache_prepare(path, use, error);
}

int engine_arithmetic_version(void)
{
    return ARITHMETIC_VERSION;
}
