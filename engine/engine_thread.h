/* The engine's thread, which runs a backend between two rings: tasks come in through one, and
 * events go out through the other. Only the client's thread calls these functions. */
#pragma once

#include <pthread.h>

#include "engine/backend/backend.h"
#include "engine/threads/ring.h"

struct running_task {
    uint64_t id;
    bool is_idle;
    bool prompt_counted, token_counted; /* in the profile */
};

struct engine_thread {
    struct backend *backend;
    struct ring *tasks; /* of pointers */
    struct ring *events;
    int wakeup;        /* an eventfd: there is a task, a cancel or room for an event, or a close */
    int client_wakeup; /* an eventfd: there are events */
    atomic_bool awaits_room;
    atomic_bool closing;
    struct thread_change *_Atomic change; /* that the client waits for; or null */
    pthread_t handle;
    bool started;

    /* Only the engine's thread uses the rest. */
    struct running_task running[ENGINE_MAX_SEQUENCES];
    size_t running_count;
    bool text_waits; /* text is in the ring, and the client has not been woken for it */
};

/* Opens the backend and starts a zeroed thread, which must be stopped even if this fails. */
bool engine_thread_start(struct engine_thread *thread, const struct engine_config *config,
                         struct error *error);

/* Waits for its tasks, which the caller has cancelled, and closes the backend. */
void engine_thread_stop(struct engine_thread *thread);

/* A sequence must be free for the task, which must live until its DONE has been taken. */
void engine_thread_send(struct engine_thread *thread, struct task *task);

/* False if no event waits; `client_wakeup` has then been cleared. */
bool engine_thread_next_event(struct engine_thread *thread, struct engine_event *event);

/* Changes the size of the backend's pool, once the tasks that were sent have ended. */
bool engine_thread_set_threads(struct engine_thread *thread, size_t threads, struct error *error);
