/* The client's side of the engine: the queue of requests in front of the engine's thread. */
#include "engine/engine.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include "engine/engine_thread.h"
#include "engine/local/saved_cache.h"
#include "engine/profile/requests.h"
#include "kernels/kernels.h"

_Static_assert((int)PROFILE_REQUESTS_MAX >= ENGINE_MAX_SEQUENCES,
               "every running request is listed");

struct engine {
    struct engine_thread thread;

    /* The client owns each task until it takes the task's DONE. The queue is on this side, so that
     * cancelling a queued task does not wait for a forward pass. */
    struct task *tasks[ENGINE_MAX_REQUESTS]; /* oldest first */
    size_t task_count;
    size_t sent_count; /* this many have gone to the engine's thread; the rest are queued */
    uint64_t latest_id;
    struct task *ended;  /* the last task to end; its DONE points into it */
    bool lists_requests; /* in the profile */
};

static void list_requests(const struct engine *engine)
{
    if (!engine->lists_requests)
        return;
    struct request_list list = {
        engine_info(engine)->sequences, engine->task_count - engine->sent_count,
        engine->latest_id - engine->task_count, .count = engine->sent_count};
    for (size_t i = 0; i < list.count; i++)
        list.running[i] = engine->tasks[i]->progress;
    profile_write_requests(engine->thread.backend->profile, &list);
}

struct engine *engine_open(const struct engine_config *config, struct error *error)
{
    struct engine *engine = calloc(1, sizeof *engine);
    if (!engine)
        return FAIL_NULL_MEMORY(error);
    if (!engine_thread_start(&engine->thread, config, error)) {
        engine_close(engine);
        return NULL;
    }
    engine->lists_requests = config->serving;
    list_requests(engine);
    return engine;
}

void engine_close(struct engine *engine)
{
    if (!engine)
        return;
    for (size_t i = 0; i < engine->task_count; i++)
        atomic_store(&engine->tasks[i]->cancelled, true);
    engine_thread_stop(&engine->thread);
    for (size_t i = 0; i < engine->task_count; i++)
        task_destroy(engine->tasks[i]);
    task_destroy(engine->ended);
    free(engine);
}

const struct engine_info *engine_info(const struct engine *engine)
{
    return &engine->thread.backend->info;
}

struct profile *engine_profile(const struct engine *engine)
{
    return engine->thread.backend->profile;
}

const struct profile *engine_monitored_profile(const struct engine *engine)
{
    struct backend *backend = engine->thread.backend;
    const struct profile *mirror =
        backend->methods->mirror_profile ? backend->methods->mirror_profile(backend) : NULL;
    return mirror ? mirror : backend->profile;
}

bool engine_count_tokens(const struct engine *engine, const char *text, size_t *count)
{
    const struct backend *backend = engine->thread.backend;
    *count = 0;
    return backend->methods->count_tokens && backend->methods->count_tokens(backend, text, count);
}

bool engine_check_prompt(const struct engine *engine, const struct engine_request *request,
                         size_t *count, struct error *error)
{
    const struct backend *backend = engine->thread.backend;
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
    if (engine->sent_count < size_min(engine->task_count, engine_info(engine)->sequences))
        engine_thread_send(&engine->thread, engine->tasks[engine->sent_count++]);
}

/* The task's index, or `task_count` if it has ended. */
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
    return engine_info(engine)->exact && engine_info(engine)->sequences == 1;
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
    for (size_t i = 0; i < engine->task_count; i++)
        if (!engine->tasks[i]->idle.is_on)
            return FAIL(error, "the threads cannot change while a reply runs");
    engine_cancel_prefill(engine);
    return engine_thread_set_threads(&engine->thread, threads, error);
}

void engine_cancel(struct engine *engine, uint64_t request)
{
    size_t index = find_task(engine, request);
    if (index == engine->task_count)
        return;
    atomic_store(&engine->tasks[index]->cancelled, true);
    eventfd_write(index < engine->sent_count ? engine->thread.wakeup : engine->thread.client_wakeup,
                  1);
}

int engine_event_descriptor(const struct engine *engine)
{
    return engine->thread.client_wakeup;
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
    if (!engine_thread_next_event(&engine->thread, event))
        return false;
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
    return atomic_load(&engine->thread.awaits_room);
}

bool engine_prepare_saved_cache(const char *path, enum saved_cache_use use, struct error *error)
{
    return saved_cache_prepare(path, use, error);
}

int engine_arithmetic_version(void)
{
    return ARITHMETIC_VERSION;
}
