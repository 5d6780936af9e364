#include "engine/remote/relay.h"

#include <stdio.h>

#include "engine/base/clock.h"
#include "engine/remote/wire.h"

enum {
    USUAL_TOKEN_BYTES = 4,
    CONTEXT_SLACK = 8,   /* servers stop a few tokens before the end of the context */
    ESTIMATE_SLACK = 16, /* for tokens that have no text, such as the markers around reasoning */
};

/* Emits the forced text, once the server has accepted the request. A refused one gets no text. */
static void begin_reply(struct relay *relay)
{
    const char *forced = relay->task->request.forced_text;
    if (!relay->begun && forced)
        event_writer_emit_text(&relay->writer, span_of(forced));
    relay->begun = true;
}

/* Without log-probabilities, a piece counts as one token. Tokens of one chunk share its latency
 * evenly, except that the reply's first token takes all of it. */
static void emit_tokens(struct relay *relay, enum part_kind kind, struct span text,
                        const json_t *logprobs)
{
    size_t count = size_max(logprobs_count(logprobs), text.size > 0 || kind == PART_TOOL_CALL);
    struct engine_event *event = &relay->writer.event;
    double now = clock_seconds();
    for (size_t i = 0; i < count; i++) {
        struct span own = logprobs_text(logprobs, i);
        if (i + 1 == count)
            own = text;
        else if (own.size > text.size || memcmp(own.data, text.data, own.size) != 0)
            own.size = 0;
        size_t sharers = event->reply_tokens > 0 ? count - i : 1;
        (kind == PART_REASONING ? event_writer_emit_reasoning
                                : event_writer_emit_text)(&relay->writer, own);
        text = (struct span){text.data + own.size, text.size - own.size};
        logprobs_read(logprobs, i, own, event);
        event->token.forced = false;
        event->token.in_call = kind == PART_TOOL_CALL;
        event->token.latency = (now - relay->latest) / (double)sharers;
        relay->latest += event->token.latency;
        event_writer_emit_token(&relay->writer);
    }
}

static void emit_delta(struct relay *relay, const struct delta *delta, const json_t *logprobs)
{
    struct span reasoning = buffer_span(&delta->reasoning), content = buffer_span(&delta->content);
    begin_reply(relay);
    relay->advances++;
    relay->text_bytes += reasoning.size + content.size;
    /* Reasoning that comes after the answer has begun is dropped. */
    if (reasoning.size > 0)
        emit_tokens(relay, relay->answering ? PART_TEXT : PART_REASONING,
                    relay->answering ? span_of("") : reasoning, content.size > 0 ? NULL : logprobs);
    relay->answering |=
        span_trim(content).size > 0 || (content.size > 0 && relay->writer.parser.out_of_band);
    if (content.size > 0 || reasoning.size == 0)
        emit_tokens(relay, PART_TEXT, content, logprobs);
}

static void take_calls(struct relay *relay, const json_t *pieces, const json_t *logprobs)
{
    size_t size = relay->calls.size;
    server_calls_take(&relay->calls, pieces);
    begin_reply(relay);
    relay->advances += relay->calls.size > size;
    relay->text_bytes += relay->calls.size - size;
    emit_tokens(relay, PART_TOOL_CALL, span_of(""), logprobs);
}

/* A "stop" that follows another reason does not undo it. */
static void take_finish_reason(struct relay *relay, const char *name)
{
    enum server_finish reason = server_finish_of(name);
    if (reason == SERVER_FINISH_NONE ||
        (reason == SERVER_FINISH_STOP && relay->finish != SERVER_FINISH_NONE))
        return;
    relay->advances += relay->finish == SERVER_FINISH_NONE;
    relay->finish = reason;
    snprintf(relay->finish_name, sizeof relay->finish_name, "%s", name);
}

static void take_choice(struct relay *relay, const json_t *choice)
{
    const json_t *logprobs = json_field(choice, "logprobs");
    const char *reason = json_text_field(choice, "finish_reason");
    take_finish_reason(relay, reason);
    struct delta delta = delta_read(choice);
    if (delta.failure != SERVER_FINISH_NONE)
        relay->failure = delta.failure;
    bool has_text = delta.reasoning.size + delta.content.size > 0;
    /* With no text, the last chunk's token is the one that ends the turn. */
    if (has_text || (!delta.calls && !*reason && logprobs_count(logprobs) > 0))
        emit_delta(relay, &delta, logprobs);
    if (delta.calls && relay->task->request.tools)
        take_calls(relay, delta.calls, has_text ? NULL : logprobs);
    else if (delta.calls)
        relay->failure = SERVER_FINISH_TOOL_CALL;
    delta_free(&delta);
}

/* Only llama-server reports progress. */
static void take_progress(struct relay *relay, const json_t *progress)
{
    size_t total = wire_count(progress, "total"), cached = wire_count(progress, "cache");
    size_t processed = size_min(size_max(wire_count(progress, "processed"), cached), total);
    if (cached >= total || relay->begun)
        return;
    relay->advances += processed != relay->prefilled;
    relay->prefilled = processed;
    relay->writer.event.prompt_tokens = total;
    relay->writer.event.reused_tokens = cached;
    event_writer_emit_prefill(&relay->writer,
                              (double)(processed - cached) / (double)(total - cached));
}

static void take_usage(struct relay *relay, const json_t *usage)
{
    size_t prompt = wire_count(usage, "prompt_tokens");
    size_t cached = wire_count(json_field(usage, "prompt_tokens_details"), "cached_tokens");
    relay->billed_tokens = size_max(relay->billed_tokens, wire_count(usage, "completion_tokens"));
    if (prompt == 0)
        return;
    relay->writer.event.prompt_tokens = prompt;
    relay->writer.event.reused_tokens =
        size_min(size_max(cached, relay->writer.event.reused_tokens), prompt);
}

void relay_start(struct relay *relay, const struct backend_host *host, const struct task *task)
{
    *relay = (struct relay){.task = task, .latest = clock_seconds()};
    event_writer_init(&relay->writer, host, task, NULL);
}

/* An event with a name of its own, such as "ping", is skipped unless it holds a chunk. */
static enum relay_result classify(struct span name, const json_t *chunk)
{
    const json_t *choices = json_field(chunk, "choices");
    if (json_field(chunk, "error"))
        return RELAY_ERROR;
    if (name.size > 0 && !span_equals(name, "message"))
        return RELAY_MORE;
    if (!choices && wire_error(chunk))
        return RELAY_ERROR;
    return json_is_object(chunk) ? RELAY_MORE : RELAY_MALFORMED;
}

enum relay_result relay_take(struct relay *relay, struct sse_event event)
{
    if (span_equals(event.name, "error"))
        return RELAY_ERROR;
    if (span_equals(event.data, "[DONE]"))
        return RELAY_END;
    unsigned high_surrogate = relay->high_surrogate;
    json_auto_t *chunk = wire_parse(event.data, &high_surrogate);
    const json_t *choice = json_array_get(json_field(chunk, "choices"), 0);
    enum relay_result result = classify(event.name, chunk);
    if (result == RELAY_MORE) {
        take_progress(relay, json_field(chunk, "prompt_progress"));
        take_usage(relay, json_field(chunk, "usage"));
    }
    if (result == RELAY_MORE && choice) {
        relay->high_surrogate = high_surrogate;
        take_choice(relay, choice);
    }
    return result;
}

const char *relay_failure(const struct relay *relay)
{
    static const char *const messages[] = {
        [SERVER_FINISH_FILTERED] = "the server's content filter stopped the reply",
        [SERVER_FINISH_REFUSAL] = "the model refused to answer",
        [SERVER_FINISH_TOOL_CALL] = "the model called a tool that it was not given",
        [SERVER_FINISH_NOT_TEXT] = "the reply has a part that is not text, which vitro cannot show",
        [SERVER_FINISH_ABORTED] = "the server gave up on the reply",
        [SERVER_FINISH_UNKNOWN] = "the server ended the reply for an unknown reason",
    };
    if (relay->failure != SERVER_FINISH_NONE)
        return messages[relay->failure];
    bool has_calls = relay->finish == SERVER_FINISH_TOOL_CALL && relay->calls.count > 0;
    return has_calls ? NULL : messages[relay->finish];
}

/* Which limit ended a reply whose finish reason is "length". A count of zero is unknown. */
static enum engine_stop find_limit(const struct relay *relay, size_t context, struct error *error)
{
    int64_t max_tokens = relay->task->request.max_tokens;
    size_t prompt = relay->writer.event.prompt_tokens, billed = relay->billed_tokens;
    size_t estimate =
        size_max(relay->writer.event.reply_tokens, relay->text_bytes / USUAL_TOKEN_BYTES);
    size_t at_most = billed > 0 ? billed : estimate * 3 / 2 + ESTIMATE_SLACK;
    if (max_tokens >= 0 && at_most >= (uint64_t)max_tokens)
        return STOP_MAX_TOKENS;
    if (context > 0 && prompt + (billed > 0 ? billed : estimate) + CONTEXT_SLACK >= context)
        return STOP_CONTEXT_FULL;
    char size[48] = "";
    if (billed > 0)
        snprintf(size, sizeof size, " of %zu tokens", billed);
    error_set(error, "the server ended the reply at its own limit%s%s%s", size,
              context > 0 && prompt > 0 ? "" : ", or at the end of its context",
              max_tokens < 0 ? "; -n asks for more" : ", short of -n");
    return STOP_SERVER_LIMIT;
}

enum engine_stop relay_complete(struct relay *relay, size_t context, struct error *error)
{
    begin_reply(relay);
    if (relay->high_surrogate)
        event_writer_emit_text(&relay->writer, span_of("\uFFFD"));
    if (relay->finish == SERVER_FINISH_CONTEXT)
        return STOP_CONTEXT_FULL;
    if (relay->finish == SERVER_FINISH_LENGTH)
        return find_limit(relay, context, error);
    reply_parser_end_turn(&relay->writer.parser);
    if (relay->calls.count == 0)
        return STOP_END_OF_TURN;
    return server_calls_finish(&relay->calls, relay->task, error) ? STOP_TOOL_CALLS : STOP_FAILED;
}

void relay_note_overflow(struct relay *relay, const struct overflow *overflow)
{
    relay->writer.event.prompt_tokens = overflow->prompt;
    relay->writer.event.reused_tokens = 0;
    relay->excess = overflow->excess;
}

void relay_done(struct relay *relay, enum engine_stop stop, const struct error *error)
{
    if (relay->billed_tokens > 0)
        relay->writer.event.reply_tokens = relay->billed_tokens;
    server_calls_free(&relay->calls);
    relay->writer.event.done.excess = relay->excess;
    event_writer_emit_end(&relay->writer, stop, error);
}
