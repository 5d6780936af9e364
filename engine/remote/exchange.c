#include "engine/remote/exchange.h"

#include <ctype.h>
#include <stdlib.h>

#include "engine/base/clock.h"

/* Before the first token, a server may be loading the model, serving others, or reading a long
 * prompt on a CPU. */
enum {
    FIRST_TOKEN_SECONDS = 1800,
    NEXT_TOKEN_SECONDS = 120,
};

static void close_attempt(struct exchange *exchange)
{
    struct attempt *attempt = &exchange->attempt;
    if (attempt->curl)
        curl_multi_remove_handle(exchange->service->transfers, attempt->curl);
    curl_easy_cleanup(attempt->curl);
    json_decref(attempt->query);
    sse_free(&attempt->sse);
    buffer_free(&attempt->body);
    *attempt = (struct attempt){0};
}

static void end(struct exchange *exchange, enum engine_stop stop, const struct error *error)
{
    if (exchange->relay.begun)
        exchange->service->rejected |= query_unsupported(exchange->left_out);
    close_attempt(exchange);
    relay_done(&exchange->relay, stop, error);
    *exchange = (struct exchange){0};
}

static void take_events(struct exchange *exchange, struct span bytes)
{
    struct attempt *attempt = &exchange->attempt;
    while (attempt->result == RELAY_MORE) {
        struct sse_event event;
        enum sse_result found = sse_next(&attempt->sse, &bytes, &event);
        attempt->too_large |= found == SSE_TOO_LARGE;
        if (found != SSE_EVENT)
            return;
        attempt->streaming = true;
        attempt->result = relay_take(&exchange->relay, event);
        buffer_truncate(&attempt->body, 0);
        if (attempt->result == RELAY_ERROR || attempt->result == RELAY_MALFORMED)
            buffer_append(&attempt->body, event.data.data, event.data.size);
    }
}

static size_t on_body(const char *data, size_t one, size_t size, void *context)
{
    struct exchange *exchange = context;
    struct attempt *attempt = &exchange->attempt;
    if (!attempt->streaming)
        buffer_append(&attempt->body, data, one * size);
    attempt->too_large = attempt->body.size > SSE_MOST_BYTES;
    size_t advances = exchange->relay.advances;
    if (transfer_status(attempt->curl) / 100 == 2)
        take_events(exchange, (struct span){data, one * size});
    if (exchange->relay.advances != advances)
        attempt->progressed_at = clock_seconds();
    return attempt->result == RELAY_MORE && !attempt->too_large ? one * size : 0;
}

static bool send_query(struct exchange *exchange)
{
    const struct service *service = exchange->service;
    const struct engine_request *request = &exchange->relay.task->request;
    struct attempt *attempt = &exchange->attempt;
    attempt->progressed_at = clock_seconds();
    attempt->query = query_create(request, buffer_text(&service->model), exchange->left_out);
    attempt->curl = server_transfer(&service->server, query_route(request), attempt->failure);
    /* Fifteen digits give back any decimal that had no more; seventeen would spoil 0.1. */
    char *body = json_dumps(attempt->query, JSON_COMPACT | JSON_REAL_PRECISION(15));
    bool ready = body && attempt->curl &&
                 curl_easy_setopt(attempt->curl, CURLOPT_COPYPOSTFIELDS, body) == CURLE_OK;
    free(body);
    if (!ready)
        return false;
    curl_easy_setopt(attempt->curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(attempt->curl, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(attempt->curl, CURLOPT_PRIVATE, exchange);
    return curl_multi_add_handle(service->transfers, attempt->curl) == CURLM_OK;
}

static void start_attempt(struct exchange *exchange)
{
    close_attempt(exchange);
    struct error error = {0};
    if (!send_query(exchange)) {
        (void)FAIL_MEMORY(&error);
        end(exchange, STOP_FAILED, &error);
    }
}

void exchange_begin(struct exchange *exchange, struct service *service,
                    const struct backend_host *host, const struct task *task)
{
    *exchange = (struct exchange){.service = service, .left_out = service->rejected};
    relay_start(&exchange->relay, host, task);
    if (cancel_requested(&task->cancel)) {
        end(exchange, STOP_CANCELLED, IGNORED_ERROR);
    } else if (task->request.max_tokens == 0) { /* which a server refuses, or reads as no limit */
        struct error error = {0};
        relay_complete(&exchange->relay, 0, &error);
        end(exchange, STOP_MAX_TOKENS, &error);
    } else {
        start_attempt(exchange);
    }
}

/* Whether the server refused the request before any of the reply came. */
static bool was_refused(const struct exchange *exchange)
{
    long status = transfer_status(exchange->attempt.curl);
    return !exchange->relay.begun &&
           (exchange->attempt.result == RELAY_ERROR || status == 400 || status == 403 ||
            status == 413 || status == 422 || status == 500);
}

/* What is wrong with a response whose status is 2xx; or null. */
static const char *response_fault(const struct exchange *exchange, CURLcode code)
{
    const struct attempt *attempt = &exchange->attempt;
    if (attempt->too_large)
        return "the server sent an event that is too large to be part of a reply";
    if (attempt->result == RELAY_ERROR)
        return "the server reported an error during the reply";
    if (exchange->relay.finish != SERVER_FINISH_NONE || attempt->result == RELAY_END)
        return NULL;
    if (!attempt->streaming && code == CURLE_OK)
        return "the server's answer is not a completion: check that the URL ends in /v1";
    if (attempt->result == RELAY_MALFORMED)
        return "the server sent an event that is not a JSON object";
    return "the reply was cut short: the connection closed before its end";
}

static enum engine_stop take_overflow(struct exchange *exchange, const struct overflow *overflow,
                                      struct error *error)
{
    struct service *service = exchange->service;
    if (overflow->context > 0)
        service->context = overflow->context;
    if (exchange->relay.begun)
        return STOP_CONTEXT_FULL;
    relay_note_overflow(&exchange->relay, overflow);
    server_error(&service->server, "the prompt is too long for the server's context",
                 buffer_span(&exchange->attempt.body), error);
    return STOP_PROMPT_TOO_LONG;
}

static void describe_failure(const struct exchange *exchange, struct error *error)
{
    const struct relay *relay = &exchange->relay;
    const char *name = relay->failure == SERVER_FINISH_NONE ? relay->finish_name : "";
    server_error(&exchange->service->server, relay_failure(relay), span_of(name), error);
}

static enum engine_stop find_stop_reason(struct exchange *exchange, CURLcode code,
                                         struct error *error)
{
    const struct server *server = &exchange->service->server;
    const struct attempt *attempt = &exchange->attempt;
    struct span answer = buffer_span(&attempt->body);
    long status = transfer_status(attempt->curl);
    struct overflow overflow;
    if ((was_refused(exchange) || attempt->result == RELAY_ERROR) &&
        overflow_read(answer.data, &overflow))
        return take_overflow(exchange, &overflow, error);
    const char *fault = response_fault(exchange, code);
    if (status == 0)
        server_transfer_error(server, attempt->curl, code, attempt->failure, error);
    else if (status / 100 != 2)
        server_status_error(server, attempt->curl, answer, error);
    else if (fault)
        server_error(server, fault, answer, error);
    else if (relay_failure(&exchange->relay))
        describe_failure(exchange, error);
    else
        return relay_complete(&exchange->relay, exchange->service->context, error);
    return STOP_FAILED;
}

/* Some servers refuse a limit on the reply that is more than the context has left. Such a limit can
 * never be reached, so the request loses nothing without it. */
static bool limit_exceeds_room(const struct exchange *exchange)
{
    const struct relay *relay = &exchange->relay;
    size_t context = exchange->service->context;
    size_t prompt = relay->writer.event.prompt_tokens;
    return prompt > 0 && prompt < context &&
           relay->task->request.max_tokens > (int64_t)(context - prompt);
}

static bool was_found_invalid(const struct exchange *exchange)
{
    long status = transfer_status(exchange->attempt.curl);
    return status == 400 || status == 422;
}

/* The fields to drop for another attempt; empty if none would help. */
static query_fields fields_to_drop(const struct exchange *exchange, enum engine_stop stop)
{
    const struct attempt *attempt = &exchange->attempt;
    if (stop == STOP_PROMPT_TOO_LONG && limit_exceeds_room(exchange))
        return query_reply_limit() & ~exchange->left_out;
    if (stop != STOP_FAILED || !was_refused(exchange))
        return 0;
    return query_fields_to_drop(attempt->query, buffer_text(&attempt->body),
                                was_found_invalid(exchange));
}

/* Names the user's settings that were in a refused request, or that this request newly dropped to
 * get an answer. */
static void report_settings(const struct exchange *exchange, enum engine_stop stop,
                            struct error *error)
{
    const struct service *service = exchange->service;
    SCOPED_BUFFER flags = {0};
    if (stop == STOP_FAILED && was_found_invalid(exchange)) {
        query_list_flags(exchange->attempt.query, NULL, &flags);
        const struct error refusal = *error;
        if (flags.size > 0)
            error_set(error, "%s (the request had %s)", refusal.message, flags.data);
    } else if (stop_is_ordinary(stop) && exchange->left_out != service->rejected) {
        json_auto_t *wanted = query_create(&exchange->relay.task->request, "", service->rejected);
        query_list_flags(wanted, exchange->attempt.query, &flags);
        if (flags.size > 0)
            error_set(error, "%s: the server rejected %s, and answered with its own default",
                      service->server.host, flags.data);
    }
}

static size_t count_words(const struct engine_request *request)
{
    size_t words = 0;
    for (size_t i = 0; i < request->message_count; i++)
        for (size_t j = 0; j < request->messages[i].part_count; j++) {
            const struct message_part *part = &request->messages[i].parts[j];
            for (const char *at = part->text; part->kind != PART_REASONING && *at; at++)
                words += at[0] == ' ' && isalnum((unsigned char)at[1]);
        }
    return words;
}

/* ollama drops the start of a prompt that is too long, without reporting it. A word takes at least
 * one token, so a much smaller count reveals it. */
static void report_shortened_prompt(const struct exchange *exchange, enum engine_stop stop,
                                    struct error *error)
{
    size_t read = exchange->relay.writer.event.prompt_tokens;
    size_t words = count_words(&exchange->relay.task->request);
    if (stop_is_ordinary(stop) && read > 0 && read < words * 3 / 4)
        error_set(error,
                  "%s: the server read %zu tokens of a prompt of %zu words, so it may have dropped "
                  "the rest; give it a larger context",
                  exchange->service->server.host, read, words);
}

/* A last event may lack its blank line, and a server that does not stream sends one object. */
static void take_rest(struct exchange *exchange)
{
    struct attempt *attempt = &exchange->attempt;
    if (!attempt->streaming) {
        attempt->result =
            relay_take(&exchange->relay, (struct sse_event){.data = buffer_span(&attempt->body)});
        return;
    }
    take_events(exchange, span_of("\n\n"));
    if (attempt->result == RELAY_MALFORMED) { /* half an event */
        attempt->result = RELAY_MORE;
        buffer_truncate(&attempt->body, 0);
    }
}

static bool claims_to_stream(CURL *curl)
{
    const char *type = NULL;
    curl_easy_getinfo(curl, CURLINFO_CONTENT_TYPE, &type);
    return type && strcasestr(type, "text/event-stream");
}

static void finish_attempt(struct exchange *exchange, CURLcode code)
{
    struct attempt *attempt = &exchange->attempt;
    long status = transfer_status(attempt->curl);
    if (status / 100 == 2 && !attempt->streaming && claims_to_stream(attempt->curl)) {
        attempt->streaming = true;
        buffer_truncate(&attempt->body, 0);
    }
    if (code == CURLE_OK && status / 100 == 2)
        take_rest(exchange);
    struct error error = {0};
    enum engine_stop stop = find_stop_reason(exchange, code, &error);
    query_fields dropped = fields_to_drop(exchange, stop);
    if (dropped) {
        exchange->left_out |= dropped;
        relay_note_overflow(&exchange->relay, &(struct overflow){0});
        start_attempt(exchange);
        return;
    }
    report_shortened_prompt(exchange, stop, &error);
    report_settings(exchange, stop, &error);
    end(exchange, stop, &error);
}

void exchange_finish_transfer(CURL *curl, CURLcode code)
{
    char *exchange = NULL;
    curl_easy_getinfo(curl, CURLINFO_PRIVATE, &exchange);
    finish_attempt((struct exchange *)exchange, code);
}

void exchange_watch(struct exchange *exchange, double read_at)
{
    const struct server *server = &exchange->service->server;
    double timeout =
        server_timeout(server, exchange->relay.begun ? NEXT_TOKEN_SECONDS : FIRST_TOKEN_SECONDS);
    struct error error = {0};
    if (cancel_requested(&exchange->relay.task->cancel)) {
        end(exchange, STOP_CANCELLED, &error);
    } else if (read_at - exchange->attempt.progressed_at < timeout) {
        return;
    } else if (exchange->relay.finish != SERVER_FINISH_NONE) { /* only the usage is missing */
        finish_attempt(exchange, CURLE_OPERATION_TIMEDOUT);
    } else {
        server_timeout_error(server, timeout, &error);
        end(exchange, STOP_FAILED, &error);
    }
}
