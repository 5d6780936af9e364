#include "engine/engine_thread.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "engine/base/clock.h"
#include "engine/local/local.h"
#include "engine/profile/counters.h"
#include "engine/remote/remote.h"
#include "engine/threads/thread.h"

enum { EVENT_CAPACITY = 256 };

/* After this long spent tokenizing and compiling new requests, the running ones get a step. */
static const double BEGIN_SECONDS = 0.02;

struct thread_change {
    size_t threads;
    struct error *error;
    bool succeeded;
    sem_t done;
};

static void clear_wakeup(int wakeup)
{
    eventfd_t count = 0;
    eventfd_read(wakeup, &count);
}

static void await_wakeup(const struct engine_thread *thread)
{
    poll(&(struct pollfd){.fd = thread->wakeup, .events = POLLIN}, 1, -1);
}

/* Adds an event to the profile. A server may report the prompt's size only in its DONE. */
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

static void wake_client(struct engine_thread *thread)
{
    eventfd_write(thread->client_wakeup, 1);
    thread->text_waits = false;
}

/* Both sides exchange `awaits_room`, so either the second push sees the client's pop or the client
 * sees the flag. */
static void push_event(struct engine_thread *thread, const struct engine_event *event)
{
    bool slept = false;
    while (!ring_push(thread->events, event) && !atomic_load(&thread->closing)) {
        if (!atomic_exchange(&thread->awaits_room, true))
            continue;
        wake_client(thread);
        await_wakeup(thread);
        clear_wakeup(thread->wakeup);
        slept = true;
    }
    /* What woke it may have been a request or a cancel. */
    if (slept)
        eventfd_write(thread->wakeup, 1);
    /* Waking the client takes a core from a worker, so it is woken once per token, not per text. */
    thread->text_waits = event->kind == EVENT_TEXT || event->kind == EVENT_LOGPROBS;
    if (!thread->text_waits)
        wake_client(thread);
}

static void emit(void *context, const struct engine_event *event)
{
    struct engine_thread *thread = context;
    struct running_task *running = thread->running;
    while (running->id != event->request)
        running++;
    if (!running->is_idle)
        count_event(thread->backend->profile, running, event);
    else
        profile_end_pause(thread->backend->profile);
    push_event(thread, event);
    if (event->kind == EVENT_DONE)
        *running = thread->running[--thread->running_count];
}

/* Closing cancels everything, so the tasks that are left end at once. */
static void *thread_main(void *argument)
{
    struct engine_thread *thread = argument;
    struct backend *backend = thread->backend;
    if (backend->methods->enter)
        backend->methods->enter(backend);
    for (double begin_seconds = 0;;) {
        if (thread->text_waits)
            wake_client(thread);
        clear_wakeup(thread->wakeup);
        struct task *task = NULL;
        if ((begin_seconds < BEGIN_SECONDS || thread->running_count == 0) &&
            ring_pop(thread->tasks, &task)) {
            double began = clock_seconds();
            assert(thread->running_count < backend->info.sequences);
            thread->running[thread->running_count++] =
                (struct running_task){task->cancel.request, .is_idle = task->idle.is_on};
            (task->idle.is_on ? profile_begin_pause : profile_begin_reply)(backend->profile);
            backend->methods->begin(backend, task);
            begin_seconds += clock_seconds() - began;
        } else if (thread->running_count > 0) {
            backend->methods->step(backend);
            begin_seconds = 0;
        } else if (atomic_load(&thread->change)) {
            struct thread_change *change = atomic_exchange(&thread->change, NULL);
            change->succeeded =
                backend->methods->set_threads(backend, change->threads, change->error);
            sem_post(&change->done);
        } else if (atomic_load(&thread->closing)) {
            return NULL;
        } else if (!backend->methods->idle || !backend->methods->idle(backend)) {
            await_wakeup(thread);
        }
    }
}

bool engine_thread_start(struct engine_thread *thread, const struct engine_config *config,
                         struct error *error)
{
    thread->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    thread->client_wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (thread->wakeup < 0 || thread->client_wakeup < 0)
        return FAIL(error, "cannot start the engine: %s", strerror(errno));
    thread->tasks = ring_create(ENGINE_MAX_SEQUENCES, sizeof(struct task *));
    thread->events = ring_create(EVENT_CAPACITY, sizeof(struct engine_event));
    if (!thread->tasks || !thread->events)
        return FAIL_MEMORY(error);
    const struct backend_host host = {emit, thread, thread->wakeup};
    thread->backend = (config->api_url ? remote_open : local_open)(config, host, error);
    thread->started = thread->backend &&
                      thread_start(&thread->handle, "vitro-engine", thread_main, thread, error);
    return thread->started;
}

void engine_thread_stop(struct engine_thread *thread)
{
    if (thread->started) {
        atomic_store(&thread->closing, true);
        eventfd_write(thread->wakeup, 1);
        pthread_join(thread->handle, NULL);
    }
    if (thread->backend)
        thread->backend->methods->close(thread->backend);
    if (thread->wakeup >= 0)
        close(thread->wakeup);
    if (thread->client_wakeup >= 0)
        close(thread->client_wakeup);
    ring_destroy(thread->tasks);
    ring_destroy(thread->events);
}

/* The ring has a slot for each sequence, so it cannot be full. */
void engine_thread_send(struct engine_thread *thread, struct task *task)
{
    ring_push(thread->tasks, &task);
    eventfd_write(thread->wakeup, 1);
}

bool engine_thread_next_event(struct engine_thread *thread, struct engine_event *event)
{
    if (!ring_pop(thread->events, event)) {
        /* Clear the descriptor, then look again for what was pushed just before. */
        clear_wakeup(thread->client_wakeup);
        if (!ring_pop(thread->events, event))
            return false;
    }
    if (atomic_exchange(&thread->awaits_room, false))
        eventfd_write(thread->wakeup, 1);
    return true;
}

bool engine_thread_set_threads(struct engine_thread *thread, size_t threads, struct error *error)
{
    assert(thread->backend->methods->set_threads);
    struct thread_change change = {.threads = threads, .error = error};
    sem_init(&change.done, 0, 0);
    atomic_store(&thread->change, &change);
    eventfd_write(thread->wakeup, 1);
    while (sem_wait(&change.done) != 0)
        continue; /* interrupted by a signal */
    sem_destroy(&change.done);
    return change.succeeded;
}
