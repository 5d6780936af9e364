#include "engine/remote/relay.h"

#include "engine/base/clock.h"
#include "engine/base/thinking.h"
#include "engine/remote/logprobs.h"
#include "engine/remote/wire.h"

static struct span forced_text(const struct relay *relay)
{
    const char *text = relay->task->request.forced_text;
    return span_of(text ? text : "");
}

/* Not before the server has accepted the request, since a refused one has no text. */
static void begin_reply(struct relay *relay)
{
    if (!relay->begun)
        narrator_tell_text(&relay->narrator, forced_text(relay));
    relay->begun = true;
}

static void close_thinking(struct relay *relay)
{
    if (relay->part == RELAY_THINKING) {
        narrator_tell_text(&relay->narrator, span_of(THINKING_CLOSE "\n\n"));
        relay->part = RELAY_ANSWER;
    }
}

/* Returns what to show of it. Thinking has no place once the answer has begun; but a server that
 * continues a reply, not having seen the thinking end, may call the answer itself reasoning. */
static struct span enter_thinking(struct relay *relay, struct span reasoning)
{
    if (relay->part == RELAY_THINKING)
        return reasoning;
    struct span forced = forced_text(relay);
    if (relay->part == RELAY_ANSWER)
        return span_of("");
    if (forced.size == 0)
        narrator_tell_text(&relay->narrator, span_of(THINKING_OPEN "\n"));
    if (forced.size == 0 || thinking_split(forced).thinking_open)
        relay->part = RELAY_THINKING;
    return reasoning;
}

static void enter_answer(struct relay *relay, struct span content)
{
    close_thinking(relay);
    if (strspn(content.data, " \t\r\n") < content.size)
        relay->part = RELAY_ANSWER;
}

/* Without log-probabilities, a piece counts as one token. Tokens that come together share the time
 * that they took, but for the reply's first. */
static void emit_tokens(struct relay *relay, struct span text, const json_t *logprobs)
{
    size_t count = size_max(logprobs_count(logprobs), text.size > 0);
    struct engine_event *event = &relay->narrator.event;
    double now = clock_seconds();
    for (size_t i = 0; i < count; i++) {
        struct span own = logprobs_text(logprobs, i);
        if (i + 1 == count)
            own = text;
        else if (own.size > text.size || memcmp(own.data, text.data, own.size) != 0)
            own.size = 0;
        size_t sharers = event->reply_tokens > 0 ? count - i : 1;
        narrator_tell_text(&relay->narrator, own);
        text = (struct span){text.data + own.size, text.size - own.size};
        logprobs_read(logprobs, i, own, event);
        event->token.forced = false;
        event->token.latency = (now - relay->latest) / (double)sharers;
        relay->latest += event->token.latency;
        narrator_tell_token(&relay->narrator);
    }
}

static enum relay_ending ending_of(const char *reason)
{
    if (strcmp(reason, "length") == 0)
        return ENDING_LENGTH;
    if (strcmp(reason, "content_filter") == 0)
        return ENDING_FILTERED;
    return strcmp(reason, "abort") == 0 || strcmp(reason, "error") == 0 ? ENDING_ABORTED
                                                                        : ENDING_STOP;
}

static struct span either_text(const json_t *first, const json_t *second)
{
    return wire_text(json_string_length(first) > 0 ? first : second);
}

static void take_choice(struct relay *relay, const json_t *choice)
{
    const json_t *delta = json_field(choice, json_field(choice, "delta") ? "delta" : "message");
    const json_t *logprobs = json_field(choice, "logprobs");
    struct span reasoning =
        either_text(json_field(delta, "reasoning_content"), json_field(delta, "reasoning"));
    struct span content = either_text(json_field(delta, "content"), json_field(choice, "text"));
    const char *reason = json_text_field(choice, "finish_reason");
    if (*reason)
        relay->ending = ending_of(reason);
    /* With no text, the last chunk's token is the one that ends the turn. */
    if (reasoning.size + content.size == 0 && (*reason || logprobs_count(logprobs) == 0))
        return;
    begin_reply(relay);
    if (reasoning.size > 0)
        emit_tokens(relay, enter_thinking(relay, reasoning), content.size > 0 ? NULL : logprobs);
    if (content.size > 0)
        enter_answer(relay, content);
    if (content.size > 0 || reasoning.size == 0)
        emit_tokens(relay, content, logprobs);
}

/* llama-server's. */
static void take_progress(struct relay *relay, const json_t *progress)
{
    size_t total = wire_count(progress, "total"), cached = wire_count(progress, "cache");
    size_t processed = size_min(size_max(wire_count(progress, "processed"), cached), total);
    if (cached >= total || relay->begun)
        return;
    relay->narrator.event.prompt_tokens = total;
    relay->narrator.event.reused_tokens = cached;
    narrator_tell_prefill(&relay->narrator,
                          (double)(processed - cached) / (double)(total - cached));
}

static void take_usage(struct relay *relay, const json_t *usage)
{
    size_t prompt = wire_count(usage, "prompt_tokens");
    size_t cached = wire_count(json_field(usage, "prompt_tokens_details"), "cached_tokens");
    if (prompt == 0)
        return;
    relay->narrator.event.prompt_tokens = prompt;
    relay->narrator.event.reused_tokens =
        size_min(size_max(cached, relay->narrator.event.reused_tokens), prompt);
    relay->billed_tokens = wire_count(usage, "completion_tokens");
}

struct relay relay_start(const struct backend_host *host, const struct task *task)
{
    return (struct relay){
        .narrator = {.host = host, .event.request = task->cancel.request},
        .task = task,
        .latest = clock_seconds(),
    };
}

enum relay_result relay_take(struct relay *relay, struct span data)
{
    if (span_equals(data, "[DONE]"))
        return RELAY_END;
    json_t *chunk = wire_parse(data);
    const json_t *choices = json_field(chunk, "choices");
    enum relay_result result = json_is_object(chunk) ? RELAY_MORE : RELAY_GARBLED;
    if (json_field(chunk, "error") || (!choices && wire_complaint(chunk))) {
        result = RELAY_COMPLAINT;
    } else {
        take_progress(relay, json_field(chunk, "prompt_progress"));
        take_usage(relay, json_field(chunk, "usage"));
        take_choice(relay, json_array_get(choices, 0));
    }
    json_decref(chunk);
    return result;
}

enum engine_stop relay_complete(struct relay *relay)
{
    begin_reply(relay);
    if (relay->ending != ENDING_LENGTH) {
        close_thinking(relay);
        return STOP_END_OF_TURN;
    }
    int64_t most = relay->task->request.max_tokens;
    bool fell_short = relay->billed_tokens > 0 && (int64_t)relay->billed_tokens < most;
    return most < 0 || fell_short ? STOP_CONTEXT_FULL : STOP_MAX_TOKENS;
}

void relay_done(struct relay *relay, enum engine_stop stop, const struct error *error)
{
    if (relay->billed_tokens > 0)
        relay->narrator.event.reply_tokens = relay->billed_tokens;
    narrator_tell_end(&relay->narrator, stop, error);
}
