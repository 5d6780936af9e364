/* The input is a byte that chooses the request, a byte that says where to split, and a server's
 * stream. The engine's events must be well formed, and the same however the stream is split. */
#include <stdlib.h>

#include "engine/base/text.h"
#include "engine/remote/relay.h"
#include "engine/remote/server.h"
#include "engine/remote/sse.h"
#include "tests/fuzz/fuzz.h"

#define KEY "s3cr3t"

enum { CONTEXT = 64 };

static struct server server;

static void note_text(struct buffer *log, const char *text, size_t capacity)
{
    struct span span = {text, strnlen(text, capacity)};
    require(span.size < capacity && text_valid_length(span) == span.size);
    buffer_append(log, text, span.size + 1);
}

static void note_token(struct buffer *log, const struct engine_token *token)
{
    require(token->id >= -1 && token->probability <= 1);
    note_text(log, token->text, sizeof token->text);
    buffer_printf(log, "%d %a", token->id, token->probability);
}

static void hear(void *log, const struct engine_event *event)
{
    require(event->reused_tokens <= event->prompt_tokens);
    buffer_printf(log, "%d %zu %zu", event->kind, event->prompt_tokens, event->reply_tokens);
    if (event->kind == EVENT_PREFILL)
        require(event->prefilled >= 0 && event->prefilled <= 1);
    if (event->kind == EVENT_TEXT)
        note_text(log, event->text, sizeof event->text);
    if (event->kind == EVENT_DONE)
        note_text(log, event->done.error.message, sizeof event->done.error.message);
    if (event->kind != EVENT_TOKEN)
        return;
    require(event->token.alternatives <= SAMPLING_ALTERNATIVES);
    note_token(log, &event->token.chosen);
    const struct engine_token *likeliest = event->token.likeliest;
    for (size_t i = 0; i < event->token.alternatives; i++) {
        require(i == 0 || likeliest[i].probability <= likeliest[i - 1].probability);
        note_token(log, &likeliest[i]);
    }
}

/* The server's words come out as one printable line, without the key. */
static void describe(struct span data, struct error *error)
{
    struct overflow overflow = {0};
    server_error(&server, overflow_read(data.data, &overflow) ? "too long" : "failed", data, error);
    require(overflow.excess <= overflow.prompt);
    require(!strstr(error->message, KEY));
    for (const char *byte = error->message; *byte; byte++)
        require((unsigned char)*byte >= ' ');
}

static struct buffer follow(const struct task *task, struct span stream, size_t piece_size)
{
    struct buffer log = {0};
    const struct backend_host host = {.emit = hear, .context = &log};
    struct relay relay;
    relay_start(&relay, &host, task);
    struct sse sse = {0};
    struct sse_event event = {0};
    enum relay_result result = RELAY_MORE;
    for (size_t at = 0; at < stream.size && result == RELAY_MORE; at += piece_size) {
        struct span piece = {stream.data + at, size_min(piece_size, stream.size - at)};
        while (result == RELAY_MORE && sse_next(&sse, &piece, &event) == SSE_EVENT)
            result = relay_take(&relay, event);
    }
    struct error error = {0};
    bool failed = result == RELAY_ERROR || result == RELAY_MALFORMED;
    if (failed)
        describe(event.data, &error);
    else if (relay_failure(&relay))
        describe(span_of(relay.finish_name), &error);
    relay_done(&relay, *error.message ? STOP_FAILED : relay_complete(&relay, CONTEXT, &error),
               &error);
    message_list_free(task->calls);
    sse_free(&sse);
    return log;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const beginnings[] = {NULL, "Well", "<think>a", "<think>a</think>\xC3"};
    if (!server.url) /* it sends nothing */
        require(server_open(&server, "http://localhost/v1", KEY, &(struct error){0}));
    if (size < 2)
        return 0;
    struct message_list calls = {0};
    const struct task task = {.request = {.forced_text = beginnings[data[0] % COUNT_OF(beginnings)],
                                          .max_tokens = data[0] / 4 - 1,
                                          .tools = data[1] % 2 ? NULL : "[]"},
                              .calls = &calls};
    struct span stream = {(const char *)data + 2, size - 2};
    struct buffer whole = follow(&task, stream, size), split = follow(&task, stream, data[1] + 1U);
    require(whole.size == split.size && memcmp(whole.data, split.data, whole.size) == 0);
    buffer_free(&whole);
    buffer_free(&split);
    return 0;
}
