#include "app/serve/jobs.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "app/base/console.h"
#include "app/serve/api_reply.h"
#include "engine/base/clock.h"

static_assert((int)ENGINE_MAX_SEQUENCES + SERVE_QUEUE_MAX <= WORK_QUEUE_CAPACITY,
              "the readers can hold every job");

/* It lives until the client, the reader and the engine have all let go of it. */
struct job {
    LIST_ENTRY(job) link;
    struct jobs *jobs;
    struct http_exchange *exchange; /* null once it is answered, or the client has left */
    double arrived;

    /* Owned by a reader thread while `is_reading`. */
    struct buffer body;
    struct api_request request;
    struct api_error error;
    bool is_valid;

    bool is_reading;
    atomic_bool is_cancelled; /* tells the reader to skip it */

    /* The engine's requests, one for each choice, have consecutive ids. */
    uint64_t first_id;
    size_t submitted, unfinished;
    struct api_reply reply;
    bool has_started, has_token, is_streaming;
};

static void destroy(struct job *job)
{
    LIST_REMOVE(job, link);
    buffer_free(&job->body);
    api_reply_free(&job->reply);
    api_request_free(&job->request);
    free(job);
}

/* Detaches the job from its client and cancels its work. This may free the job. */
static void release(struct job *job)
{
    job->exchange = NULL;
    atomic_store(&job->is_cancelled, true);
    for (size_t i = 0; job->unfinished > 0 && i < job->submitted; i++)
        engine_cancel(job->jobs->engine, job->first_id + i);
    if (!job->is_reading && job->unfinished == 0)
        destroy(job);
}

/* A stream that has begun has had its status, so the error is its last event. */
void job_fail(struct job *job, const struct api_error *error)
{
    if (job->is_streaming) {
        api_reply_abort(error, &job->exchange->output);
        http_exchange_send(job->exchange, HTTP_OK, true);
    } else {
        respond_with_error(job->exchange, error, job->jobs->metrics);
    }
    release(job);
}

void job_abandon(struct job *job)
{
    job->jobs->metrics->disconnects++;
    release(job);
}

/* Admitting and submitting. */

bool jobs_admit(struct jobs *jobs, struct http_exchange *exchange, bool is_chat,
                struct api_error *error)
{
    size_t count = 0;
    for (const struct job *job = LIST_FIRST(&jobs->list); job; job = LIST_NEXT(job, link))
        count += job->exchange || job->is_reading;
    if (count >= jobs->capacity)
        return REFUSE(error, HTTP_UNAVAILABLE, "queue_full",
                      "the server is busy: its slots and its queue hold %zu, and are full",
                      jobs->capacity);
    struct job *job = calloc(1, sizeof *job);
    if (!job)
        return REFUSE(error, HTTP_UNAVAILABLE, NULL, "out of memory");
    job->jobs = jobs;
    job->exchange = exchange;
    job->request.is_chat = is_chat;
    exchange->owner = job;
    LIST_INSERT_HEAD(&jobs->list, job, link);
    return true;
}

void job_take_body(struct job *job)
{
    job->arrived = clock_seconds();
    job->body = job->exchange->body;
    job->exchange->body = (struct buffer){0};
    job->is_reading = !job->body.failed && work_queue_add(job->jobs->readers, job);
    if (!job->is_reading)
        job_fail(job, &(struct api_error){HTTP_UNAVAILABLE, .cause.message = "out of memory"});
}

static void read_request(void *item)
{
    struct job *job = item;
    job->is_valid =
        !atomic_load(&job->is_cancelled) &&
        api_request_read(&job->request, buffer_span(&job->body), job->jobs->model, &job->error);
    buffer_free(&job->body);
}

static bool submit(struct job *job)
{
    api_reply_init(&job->reply, &job->request, job->jobs->model->name);
    job->error = (struct api_error){HTTP_UNAVAILABLE, .code = "queue_full"};
    for (; job->submitted < job->request.prompt_count; job->submitted++, job->unfinished++) {
        const struct engine_request choice = api_request_choice(&job->request, job->submitted);
        uint64_t id = engine_submit(job->jobs->engine, &choice, &job->error.cause);
        if (id == 0)
            return false;
        job->first_id = id - job->submitted;
    }
    return true;
}

static void on_read(void *item)
{
    struct job *job = item;
    job->is_reading = false;
    if (!job->exchange)
        release(job);
    else if (!job->is_valid || !submit(job))
        job_fail(job, &job->error);
}

/* The engine's events. */

static void observe(struct job *job, const struct engine_event *event)
{
    struct metrics *metrics = job->jobs->metrics;
    double seconds = clock_seconds() - job->arrived;
    if (!job->has_started)
        metrics_observe(metrics, LATENCY_QUEUE, seconds);
    job->has_started = true;
    if (event->kind == EVENT_TOKEN && !event->token.forced) {
        if (!job->has_token)
            metrics_observe(metrics, LATENCY_FIRST_TOKEN, seconds);
        else if (event->reply_tokens > 1)
            metrics_observe(metrics, LATENCY_NEXT_TOKEN, event->token.latency);
        job->has_token = true;
    }
    if (job->unfinished == 0)
        metrics_observe(metrics, LATENCY_REQUEST, seconds);
}

/* Clients retry a 500, so it is kept for what is not the request's fault. That rules out a failure
 * before the prompt ran, and one under a grammar, which a stop string or ambiguity can cause. */
static void fail_from_engine(struct job *job, size_t index, const struct engine_event *done)
{
    const struct engine_request *request = &job->request.common;
    bool is_server_fault = job->reply.choices[index].has_begun &&
                           request->format.kind == RESPONSE_TEXT && !request->tools;
    if (is_server_fault)
        console_note("a reply failed: %s", done->done.error.message);
    job_fail(job, &(struct api_error){
                      is_server_fault ? HTTP_SERVER_ERROR : HTTP_BAD_REQUEST,
                      done->done.stop == STOP_PROMPT_TOO_LONG ? "context_length_exceeded" : NULL,
                      done->done.error});
}

/* The headers wait for the engine's first event, so that a refusal still gets its own status. */
static void send_stream(struct job *job, bool is_last)
{
    if (!job->is_streaming) {
        http_exchange_add_header(job->exchange, "Content-Type", "text/event-stream");
        http_exchange_add_header(job->exchange, "Cache-Control", "no-cache");
        job->jobs->metrics->responses[HTTP_OK]++;
        job->is_streaming = true;
    }
    http_exchange_send(job->exchange, HTTP_OK, is_last);
}

static void finish(struct job *job)
{
    api_reply_finish(&job->reply, &job->exchange->output);
    if (job->request.streams)
        send_stream(job, true);
    else
        respond(job->exchange, JSON_MEDIA_TYPE, job->jobs->metrics);
    release(job);
}

static void take_event(struct job *job, size_t index, const struct engine_event *event)
{
    struct buffer *output = &job->exchange->output;
    size_t before = output->size;
    observe(job, event);
    api_reply_take(&job->reply, index, event, output);
    struct api_error error = {HTTP_BAD_REQUEST, .code = "reply_too_large"};
    if (output->failed) {
        job_fail(job, &(struct api_error){HTTP_SERVER_ERROR, .cause.message = "out of memory"});
    } else if (output->size + api_reply_held_size(&job->reply) > SERVE_REPLY_BYTES_MAX) {
        error_set(&error.cause, "over %d bytes of the reply are unread: ask for less, or stream it",
                  SERVE_REPLY_BYTES_MAX);
        job_fail(job, &error);
    } else if (job->unfinished == 0) {
        finish(job);
    } else if (output->size > before) {
        send_stream(job, false);
    }
}

void jobs_take_event(struct jobs *jobs, const struct engine_event *event)
{
    struct job *job = LIST_FIRST(&jobs->list);
    while (event->request - job->first_id >= job->submitted)
        job = LIST_NEXT(job, link);
    size_t index = event->request - job->first_id;
    bool is_done = event->kind == EVENT_DONE;
    job->unfinished -= is_done;
    if (!job->exchange) {
        if (job->unfinished == 0)
            destroy(job);
    } else if (is_done && !stop_is_ordinary(event->done.stop) &&
               event->done.stop != STOP_CONTEXT_FULL) {
        fail_from_engine(job, index, event);
    } else {
        take_event(job, index, event);
    }
}

/* The list of jobs. */

bool jobs_start(struct jobs *jobs, struct event_loop *loop, struct error *error)
{
    jobs->readers = work_queue_start(read_request, on_read, loop, error);
    return jobs->readers != NULL;
}

void jobs_stop(struct jobs *jobs)
{
    work_queue_stop(jobs->readers);
    for (struct job *job = LIST_FIRST(&jobs->list), *next; job; job = next) {
        next = LIST_NEXT(job, link);
        destroy(job);
    }
}

/* A job whose body is still on its way cannot be answered yet. */
void jobs_reject(struct jobs *jobs, bool include_running, const struct api_error *error)
{
    for (struct job *job = LIST_FIRST(&jobs->list), *next; job; job = next) {
        next = LIST_NEXT(job, link);
        if (job->exchange && job->arrived > 0 && (include_running || !job->has_started))
            job_fail(job, error);
    }
}

struct server_load jobs_load(const struct jobs *jobs)
{
    struct server_load load = {0};
    for (const struct job *job = LIST_FIRST(&jobs->list); job; job = LIST_NEXT(job, link))
        ++*(job->has_started ? &load.running : &load.waiting);
    return load;
}
