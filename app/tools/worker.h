/* A thread that offers tools and runs calls of them, and all that it shares with the main one. */
#pragma once

#include <jansson.h>
#include <pthread.h>
#include <stdatomic.h>

#include "engine/base/buffer.h"

/* The main thread owns it, but from worker_submit until `is_done` may touch only its atomics. */
struct tool_job {
    struct tool_job *next; /* in the queue, and then the worker's to use */
    const json_t *tool;    /* one of the worker's */
    json_t *arguments;     /* an object */
    size_t limit;
    atomic_bool is_cancelled, is_done;
    void *call; /* the worker's own state for it */
    struct buffer text;
    bool is_error;
};

struct tool_worker {
    /* The thread's work: it serves jobs until `is_stopping`, or calls worker_fail. */
    void (*run)(struct tool_worker *worker);
    const void *context; /* for `run` */
    int main_wakeup;     /* the main thread's eventfd */

    /* Each is written once, before its flag is set. */
    json_t *tools;        /* an array of objects with "name", "description" and "parameters" */
    struct error warning; /* with the tools; may be empty */
    struct error failure;
    atomic_bool has_tools, has_failed;

    atomic_bool is_stopping;
    int wakeup; /* an eventfd, signalled by a job, a cancel and the stop */
    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock; /* guards the queue and the setting of `has_failed` */
    struct tool_job *queue;
};

/* Main thread. Starting needs the first three fields set; its failure becomes the worker's. */
void worker_start(struct tool_worker *worker);
void worker_submit(struct tool_worker *worker, struct tool_job *job);
void worker_cancel(struct tool_worker *worker, struct tool_job *job);
void worker_stop(struct tool_worker *worker);
void worker_join(struct tool_worker *worker); /* after the stop; frees what it has */

/* Either thread. Offering takes the array. Failing ends all queued and later jobs. */
void worker_offer(struct tool_worker *worker, json_t *tools, const char *warning);
void worker_fail(struct tool_worker *worker, const struct error *error);

/* The oldest queued job, or null. */
struct tool_job *worker_next_job(struct tool_worker *worker);

/* Hands a job back, with its text fitted to its limit or with this error as its result. */
void worker_finish(const struct tool_worker *worker, struct tool_job *job);
void worker_refuse(const struct tool_worker *worker, struct tool_job *job, const char *cause);

/* As worker_refuse, for a job that was never submitted. */
void tool_job_refuse(struct tool_job *job, const char *cause);
