#include "engine/remote/catalog.h"

#include "engine/remote/fault.h"
#include "engine/remote/wire.h"

enum {
    LIST_SECONDS = 30,
    LIST_MOST_BYTES = 8 << 20,
    NAMES_BYTES = 800,
};

enum listing {
    LISTING_RECEIVED,
    LISTING_REFUSED,
    LISTING_UNREACHED,
};

static size_t on_body(const char *data, size_t one, size_t size, void *context)
{
    struct buffer *body = context;
    buffer_append(body, data, one * size);
    return body->size > LIST_MOST_BYTES ? 0 : one * size;
}

static enum listing fetch(const struct server *server, struct buffer *body, struct error *error)
{
    char failure[CURL_ERROR_SIZE] = "";
    CURL *curl = server_transfer(server, "/models", failure);
    if (!curl) {
        (void)FAIL_MEMORY(error);
        return LISTING_UNREACHED;
    }
    double patience = server_patience(server, LIST_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(patience * 1000) + 1);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
    CURLcode code = curl_easy_perform(curl);
    long status = transfer_status(curl), sent = 0;
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
    enum listing listing = sent > 0 ? LISTING_REFUSED : LISTING_UNREACHED;
    if (status / 100 == 2 && code != CURLE_OPERATION_TIMEDOUT)
        listing = LISTING_RECEIVED;
    else if (sent > 0 && code == CURLE_OPERATION_TIMEDOUT)
        fault_of_silence(server, patience, error);
    else if (status != 0)
        fault_of_status(server, curl, buffer_span(body), error);
    else
        fault_of_transfer(server, curl, code, failure, error);
    curl_easy_cleanup(curl);
    return listing;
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
    if (!*name_at(models, 0)) {
        error_set(error,
                  "%s: the server lists no models: give -m, or check that the URL ends in /v1",
                  server->host);
        return NULL;
    }
    if (count == 1)
        return name_at(models, 0);
    struct buffer names = {0};
    size_t listed = 0;
    for (; listed < count && names.size < NAMES_BYTES * 3 / 4; listed++)
        buffer_printf(&names, "%s%s", listed > 0 ? ", " : "", name_at(models, listed));
    char line[NAMES_BYTES];
    server_quote(server, buffer_span(&names), line, sizeof line);
    buffer_free(&names);
    error_set(error, "%s: the server has %zu models; choose one with -m: %s%s", server->host, count,
              line, listed < count ? ", ..." : "");
    return NULL;
}

bool catalog_choose(const struct server *server, const char *wanted, struct served_model *model,
                    struct error *error)
{
    struct buffer body = {0};
    enum listing listing = fetch(server, &body, error);
    json_t *root = wire_parse(buffer_span(&body));
    const json_t *models = json_field(root, "data");
    const char *name = listing == LISTING_UNREACHED ? NULL : wanted;
    if (!wanted && listing == LISTING_RECEIVED)
        name = only_name(server, models, error);
    if (name) {
        buffer_append_text(&model->name, name);
        model->context = context_of(models, name);
    }
    json_decref(root);
    buffer_free(&body);
    return name && (!model->name.failed || FAIL_MEMORY(error));
}
