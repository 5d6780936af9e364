/* The requests for the model, from their headers to their last token. Each is read and checked on
 * another thread, so that neither the event loop nor the engine waits for a costly or a bad one.
 * Main thread only. */
#pragma once

#include <sys/queue.h>

#include "app/serve/api_request.h"
#include "app/serve/respond.h"
#include "app/serve/work_queue.h"

struct job;

/* Set the first four fields and zero the rest. It must not move once it has started. */
struct jobs {
    struct engine *engine;
    const struct api_model *model;
    struct metrics *metrics;
    size_t capacity; /* running and waiting */

    struct work_queue *readers;
    LIST_HEAD(, job) list;
};

bool jobs_start(struct jobs *jobs, struct event_loop *loop, struct error *error);

/* After the HTTP server has stopped. */
void jobs_stop(struct jobs *jobs);

/* Reserves a place for a request whose headers have come. The job becomes the exchange's owner. */
bool jobs_admit(struct jobs *jobs, struct http_exchange *exchange, bool is_chat,
                struct api_error *error);

/* When the body has come, the job either takes it or ends with an error. */
void job_take_body(struct job *job);
void job_fail(struct job *job, const struct api_error *error);

/* The client has left. */
void job_abandon(struct job *job);

void jobs_take_event(struct jobs *jobs, const struct engine_event *event);

/* Fails the waiting jobs with this error, and with `include_running` the running ones too. */
void jobs_reject(struct jobs *jobs, bool include_running, const struct api_error *error);

struct server_load jobs_load(const struct jobs *jobs);
