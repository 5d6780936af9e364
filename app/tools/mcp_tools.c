#include "app/tools/mcp_tools.h"

#include "app/mcp/client.h"

static void start_jobs(struct tool_worker *worker, struct mcp_client *client,
                       struct tool_job **running)
{
    for (struct tool_job *job; (job = worker_next_job(worker));) {
        job->call = mcp_call_start(client, job->tool, job->arguments);
        if (!job->call) {
            worker_refuse(worker, job, "out of memory");
            continue;
        }
        job->next = *running;
        *running = job;
    }
}

/* Hands back the jobs that have ended or are cancelled; with a `failure`, all of them. */
static void end_jobs(struct tool_worker *worker, struct mcp_client *client, struct tool_job **link,
                     const char *failure)
{
    while (*link) {
        struct tool_job *job = *link;
        bool has_result = mcp_call_result(job->call, &job->text, &job->is_error);
        if (!has_result && !failure && !job->is_cancelled) {
            link = &job->next;
            continue;
        }
        *link = job->next;
        mcp_call_end(client, job->call);
        if (has_result)
            worker_finish(worker, job);
        else
            worker_refuse(worker, job, failure ? failure : "cancelled");
    }
}

/* A step clears the wakeup, so jobs, cancels and the stop are all checked before the next one. */
static void serve(struct tool_worker *worker, struct mcp_client *client)
{
    struct tool_job *running = NULL;
    struct error error;
    for (;;) {
        start_jobs(worker, client, &running);
        end_jobs(worker, client, &running, NULL);
        if (worker->is_stopping) {
            end_jobs(worker, client, &running, "cancelled");
            return;
        }
        if (!mcp_client_step(client, &error)) {
            worker_fail(worker, &error);
            end_jobs(worker, client, &running, error.message);
            return;
        }
    }
}

void mcp_tools_run(struct tool_worker *worker)
{
    const struct mcp_config *config = worker->context;
    if (*config->fault.message) {
        worker_fail(worker, &config->fault);
        return;
    }
    struct error error, warning = {0};
    struct mcp_client *client =
        mcp_client_create(config, (struct mcp_wakeup){worker->wakeup, &worker->is_stopping});
    json_t *tools =
        client ? mcp_client_connect(client, &warning, &error) : FAIL_NULL_MEMORY(&error);
    if (tools) {
        worker_offer(worker, tools, warning.message);
        serve(worker, client);
    } else {
        worker_fail(worker, &error);
    }
    mcp_client_destroy(client);
}
