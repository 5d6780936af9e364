/* The backend that lets an OpenAI-compatible server answer. */
#include <stdio.h>
#include <stdlib.h>

#include "engine/backend/setup.h"
#include "engine/base/clock.h"
#include "engine/remote/exchange.h"

enum {
    WATCH_MILLISECONDS = 250 /* how late a stall may be noticed */
};

struct remote {
    struct backend backend;
    struct service service;
    struct exchange exchanges[ENGINE_MAX_SEQUENCES];
};

static void remote_enter(struct backend *backend)
{
    (void)backend;
}

static void remote_begin(struct backend *backend, const struct task *task)
{
    struct remote *remote = (struct remote *)backend;
    struct exchange *exchange = remote->exchanges;
    while (!exchange_is_idle(exchange))
        exchange++;
    exchange_begin(exchange, &remote->service, &backend->host, task);
}

static void remote_step(struct backend *backend)
{
    struct remote *remote = (struct remote *)backend;
    CURLM *transfers = remote->service.transfers;
    struct curl_waitfd wakeup = {.fd = backend->host.wakeup, .events = CURL_WAIT_POLLIN};
    curl_multi_poll(transfers, &wakeup, 1, WATCH_MILLISECONDS, NULL);
    /* Taken first, so that time spent waiting for a slow client is not held against the server. */
    double read_at = clock_seconds();
    int count = 0;
    curl_multi_perform(transfers, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(transfers, &count));)
        exchange_conclude(message->easy_handle, message->data.result);
    for (size_t i = 0; i < backend->info.sequences; i++) {
        if (!exchange_is_idle(&remote->exchanges[i]))
            exchange_watch(&remote->exchanges[i], read_at);
    }
}

static bool remote_count_tokens(const struct backend *backend, const char *text, size_t *count)
{
    (void)backend, (void)text;
    *count = 0;
    return false;
}

static void remote_close(struct backend *backend)
{
    struct remote *remote = (struct remote *)backend;
    curl_multi_cleanup(remote->service.transfers);
    buffer_free(&remote->service.model.name);
    server_close(&remote->service.server);
    profile_destroy(backend->profile);
    free(remote);
}

static const struct backend_methods methods = {
    .enter = remote_enter,
    .begin = remote_begin,
    .step = remote_step,
    .count_tokens = remote_count_tokens,
    .close = remote_close,
};

static bool set_up(struct remote *remote, const struct engine_config *config, struct error *error)
{
    struct service *service = &remote->service;
    if (!server_open(&service->server, config->api_url, config->api_key, error) ||
        !catalog_choose(&service->server, config->model_path, &service->model, error))
        return false;
    struct engine_info *info = &remote->backend.info;
    *info = (struct engine_info){
        .format = "",
        .isa = "",
        .context = service->model.context,
        .sequences = size_max(config->sequences, 1),
        .sampling = SAMPLING_DEFAULTS,
    };
    server_quote(&service->server, buffer_span(&service->model.name), info->name,
                 sizeof info->name);
    snprintf(info->host, sizeof info->host, "%s", service->server.host);
    service->transfers = curl_multi_init();
    remote->backend.profile = profile_create(0, 0);
    if (!service->transfers || !remote->backend.profile)
        return FAIL_MEMORY(error);
    setup_publish(remote->backend.profile, &(struct run_parts){.info = info});
    return true;
}

struct backend *remote_open(const struct engine_config *config, struct backend_host host,
                            struct error *error)
{
    struct remote *remote = calloc(1, sizeof *remote);
    if (!remote) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    remote->backend = (struct backend){.methods = &methods, .host = host};
    if (set_up(remote, config, error))
        return &remote->backend;
    remote_close(&remote->backend);
    return NULL;
}
