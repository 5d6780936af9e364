#include "app/tools/worker.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "app/base/one_line.h"
#include "app/tools/result.h"
#include "engine/base/text.h"
#include "engine/threads/thread.h"

static void *run_thread(void *context)
{
    struct tool_worker *worker = context;
    worker->run(worker);
    return NULL;
}

void worker_start(struct tool_worker *worker)
{
    struct error error;
    pthread_mutex_init(&worker->lock, NULL);
    worker->wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (worker->wakeup < 0)
        error_set(&error, "cannot start: %s", strerror(errno));
    else
        worker->has_thread =
            thread_start(&worker->thread, "vitro-tools", run_thread, worker, &error);
    if (!worker->has_thread)
        worker_fail(worker, &error);
}

void worker_submit(struct tool_worker *worker, struct tool_job *job)
{
    pthread_mutex_lock(&worker->lock);
    bool has_failed = worker->has_failed;
    if (!has_failed) {
        struct tool_job **link = &worker->queue;
        while (*link)
            link = &(*link)->next;
        *link = job;
    }
    pthread_mutex_unlock(&worker->lock);
    if (has_failed)
        worker_refuse(worker, job, worker->failure.message);
    else
        eventfd_write(worker->wakeup, 1);
}

void worker_cancel(struct tool_worker *worker, struct tool_job *job)
{
    job->is_cancelled = true;
    eventfd_write(worker->wakeup, 1);
}

void worker_stop(struct tool_worker *worker)
{
    worker->is_stopping = true;
    eventfd_write(worker->wakeup, 1);
}

void worker_join(struct tool_worker *worker)
{
    if (worker->has_thread)
        pthread_join(worker->thread, NULL);
    if (worker->wakeup >= 0)
        close(worker->wakeup);
    pthread_mutex_destroy(&worker->lock);
    json_decref(worker->tools);
}

static void set_line(struct error *error, const char *text)
{
    SCOPED_BUFFER line = {0};
    one_line_append(&line, span_of(text));
    buffer_truncate(&line, sizeof error->message - 1);
    buffer_truncate(&line, text_valid_length(buffer_span(&line)));
    error_set(error, "%s", line.failed ? "out of memory" : buffer_text(&line));
}

void worker_offer(struct tool_worker *worker, json_t *tools, const char *warning)
{
    worker->tools = tools;
    set_line(&worker->warning, warning);
    worker->has_tools = true;
    eventfd_write(worker->main_wakeup, 1);
}

void worker_fail(struct tool_worker *worker, const struct error *error)
{
    set_line(&worker->failure, error->message);
    pthread_mutex_lock(&worker->lock);
    worker->has_failed = true;
    pthread_mutex_unlock(&worker->lock);
    for (struct tool_job *job; (job = worker_next_job(worker));)
        worker_refuse(worker, job, worker->failure.message);
    eventfd_write(worker->main_wakeup, 1);
}

struct tool_job *worker_next_job(struct tool_worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    struct tool_job *job = worker->queue;
    if (job)
        worker->queue = job->next;
    pthread_mutex_unlock(&worker->lock);
    return job;
}

static void complete(struct tool_job *job)
{
    if (job->text.size == 0)
        buffer_append_text(&job->text, job->is_error ? "the tool failed" : "(no output)");
    tool_result_fit(&job->text, job->limit);
    job->is_done = true;
}

void tool_job_refuse(struct tool_job *job, const char *cause)
{
    buffer_free(&job->text);
    buffer_append_text(&job->text, cause);
    job->is_error = true;
    complete(job);
}

void worker_finish(const struct tool_worker *worker, struct tool_job *job)
{
    complete(job);
    eventfd_write(worker->main_wakeup, 1);
}

void worker_refuse(const struct tool_worker *worker, struct tool_job *job, const char *cause)
{
    tool_job_refuse(job, cause);
    eventfd_write(worker->main_wakeup, 1);
}
