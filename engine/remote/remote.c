#include "engine/remote/remote.h"

#include <stdio.h>
#include <stdlib.h>

#include "engine/backend/setup.h"
#include "engine/base/clock.h"
#include "engine/remote/exchange.h"
#include "engine/remote/profile_feed.h"
#include "engine/remote/wire.h"

enum {
    WATCH_MILLISECONDS = 250, /* how late a stall may be noticed */
    LIST_SECONDS = 30,
    LIST_MOST_BYTES = 8 << 20,
    NAMES_BYTES = 800,
};

struct remote {
    struct backend backend;
    struct service service;
    struct exchange exchanges[ENGINE_MAX_SEQUENCES];
    struct profile_feed feed;
    bool may_open_feed; /* the server is a vitro, and has not been asked for its profile yet */
};

static void remote_begin(struct backend *backend, const struct task *task)
{
    struct remote *remote = (struct remote *)backend;
    struct exchange *exchange = remote->exchanges;
    while (!exchange_is_idle(exchange))
        exchange++;
    exchange_begin(exchange, &remote->service, &backend->host, task);
}

/* Waits for the sockets and serves them. Returns the time when they were read. */
static double run_transfers(struct remote *remote)
{
    CURLM *transfers = remote->service.transfers;
    struct curl_waitfd wakeup = {.fd = remote->backend.host.wakeup, .events = CURL_WAIT_POLLIN};
    curl_multi_poll(transfers, &wakeup, 1, WATCH_MILLISECONDS, NULL);
    /* Taken first, so that time spent waiting for a slow client is not held against the server. */
    double read_at = clock_seconds();
    int count = 0;
    curl_multi_perform(transfers, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(transfers, &count));) {
        if (message->easy_handle == profile_feed_transfer(&remote->feed))
            profile_feed_finish_transfer(&remote->feed, message->data.result);
        else
            exchange_finish_transfer(message->easy_handle, message->data.result);
    }
    return read_at;
}

static void remote_step(struct backend *backend)
{
    struct remote *remote = (struct remote *)backend;
    profile_feed_advance(&remote->feed, true);
    double read_at = run_transfers(remote);
    for (size_t i = 0; i < backend->info.sequences; i++) {
        if (!exchange_is_idle(&remote->exchanges[i]))
            exchange_watch(&remote->exchanges[i], read_at);
    }
}

static bool remote_idle(struct backend *backend)
{
    struct remote *remote = (struct remote *)backend;
    bool is_polling = profile_feed_advance(&remote->feed, false);
    if (is_polling)
        run_transfers(remote);
    return is_polling;
}

static const struct profile *remote_mirror_profile(struct backend *backend)
{
    struct remote *remote = (struct remote *)backend;
    if (remote->may_open_feed)
        profile_feed_open(&remote->feed);
    remote->may_open_feed = false;
    return remote->feed.mirror;
}

static void remote_close(struct backend *backend)
{
    struct remote *remote = (struct remote *)backend;
    profile_feed_close(&remote->feed);
    curl_multi_cleanup(remote->service.transfers);
    buffer_free(&remote->service.model);
    server_close(&remote->service.server);
    profile_destroy(backend->profile);
    free(remote);
}

static const struct backend_methods methods = {
    .begin = remote_begin,
    .step = remote_step,
    .idle = remote_idle,
    .mirror_profile = remote_mirror_profile,
    .close = remote_close,
};

enum models_status {
    MODELS_RECEIVED,
    MODELS_REFUSED,
    MODELS_UNREACHED,
};

static size_t on_body(const char *data, size_t one, size_t size, void *context)
{
    struct buffer *body = context;
    buffer_append(body, data, one * size);
    return body->size > LIST_MOST_BYTES ? 0 : one * size;
}

static enum models_status fetch_models(const struct server *server, struct buffer *body,
                                       struct error *error)
{
    char failure[CURL_ERROR_SIZE] = "";
    CURL *curl = server_transfer(server, "/models", failure);
    if (!curl) {
        (void)FAIL_MEMORY(error);
        return MODELS_UNREACHED;
    }
    double timeout = server_timeout(server, LIST_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(timeout * 1000) + 1);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
    CURLcode code = curl_easy_perform(curl);
    long status = transfer_status(curl), sent = 0;
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
    enum models_status outcome = sent > 0 ? MODELS_REFUSED : MODELS_UNREACHED;
    if (status / 100 == 2 && code != CURLE_OPERATION_TIMEDOUT)
        outcome = MODELS_RECEIVED;
    else if (sent > 0 && code == CURLE_OPERATION_TIMEDOUT)
        server_timeout_error(server, timeout, error);
    else if (status != 0)
        server_status_error(server, curl, buffer_span(body), error);
    else
        server_transfer_error(server, curl, code, failure, error);
    curl_easy_cleanup(curl);
    return outcome;
}

static const char *name_at(const json_t *models, size_t index)
{
    return json_text_field(json_array_get(models, index), "id");
}

static size_t context_of(const json_t *models, const char *name)
{
    static const char *const keys[] = {
        "max_model_len",      /* vLLM, SGLang */
        "context_length",     /* OpenRouter */
        "context_window",     /* Groq */
        "max_context_length", /* Mistral */
    };
    size_t index = 0;
    while (index < json_array_size(models) && strcmp(name_at(models, index), name) != 0)
        index++;
    const json_t *model = json_array_get(models, index);
    size_t context = wire_count(json_field(model, "meta"), "n_ctx"); /* llama-server */
    for (size_t i = 0; context == 0 && i < COUNT_OF(keys); i++)
        context = wire_count(model, keys[i]);
    return context;
}

static const char *only_name(const struct server *server, const json_t *models, struct error *error)
{
    size_t count = json_array_size(models);
    if (!*name_at(models, 0))
        return FAIL_NULL(
            error, "%s: the server lists no models: give -m, or check that the URL ends in /v1",
            server->host);
    if (count == 1)
        return name_at(models, 0);
    SCOPED_BUFFER names = {0};
    size_t listed = 0;
    for (; listed < count && names.size < NAMES_BYTES * 3 / 4; listed++)
        buffer_printf(&names, "%s%s", listed > 0 ? ", " : "", name_at(models, listed));
    char line[NAMES_BYTES];
    server_quote(server, buffer_span(&names), line, sizeof line);
    return FAIL_NULL(error, "%s: the server has %zu models; choose one with -m: %s%s", server->host,
                     count, line, listed < count ? ", ..." : "");
}

/* Takes the model that is `wanted` or, if that is null, the only one. A wanted model need not be
 * listed, but the server must be reachable. */
static bool choose_model(struct remote *remote, const char *wanted, struct error *error)
{
    struct service *service = &remote->service;
    const struct server *server = &service->server;
    SCOPED_BUFFER body = {0};
    enum models_status outcome = fetch_models(server, &body, error);
    json_auto_t *root = wire_parse(buffer_span(&body), NULL);
    const json_t *models = json_field(root, "data");
    remote->may_open_feed =
        strcmp(json_text_field(json_array_get(models, 0), "owned_by"), "vitro") == 0;
    const char *name = outcome == MODELS_UNREACHED ? NULL : wanted;
    if (!wanted && outcome == MODELS_RECEIVED)
        name = only_name(server, models, error);
    if (name) {
        buffer_append_text(&service->model, name);
        service->context = context_of(models, name);
    }
    return name && (!service->model.failed || FAIL_MEMORY(error));
}

static bool set_up(struct remote *remote, const struct engine_config *config, struct error *error)
{
    struct service *service = &remote->service;
    if (!server_open(&service->server, config->api_url, config->api_key, error) ||
        !choose_model(remote, config->model_path, error))
        return false;
    struct engine_info *info = &remote->backend.info;
    *info = (struct engine_info){
        .format = "",
        .isa = "",
        .context = service->context,
        .sequences = size_max(config->sequences, 1),
        .calls_tools = true,
        .sampling = SAMPLING_DEFAULTS,
        .sampling_without_thinking = SAMPLING_DEFAULTS,
    };
    server_quote(&service->server, buffer_span(&service->model), info->name, sizeof info->name);
    snprintf(info->host, sizeof info->host, "%s", service->server.host);
    service->transfers = curl_multi_init();
    remote->feed.server = &service->server;
    remote->feed.transfers = service->transfers;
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
    if (!remote)
        return FAIL_NULL_MEMORY(error);
    remote->backend = (struct backend){.methods = &methods, .host = host};
    if (set_up(remote, config, error))
        return &remote->backend;
    remote_close(&remote->backend);
    return NULL;
}
