#include "engine/remote/choice.h"

#include <math.h>
#include <strings.h>

#include "engine/backend/event_writer.h"
#include "engine/remote/wire.h"

enum server_finish server_finish_of(const char *name)
{
    static const struct {
        const char *name;
        enum server_finish reason;
    } reasons[] = {
        {"", SERVER_FINISH_NONE},
        {"stop", SERVER_FINISH_STOP},
        {"eos", SERVER_FINISH_STOP},           /* Together */
        {"eos_token", SERVER_FINISH_STOP},     /* TGI */
        {"stop_sequence", SERVER_FINISH_STOP}, /* TGI, and gateways to Anthropic */
        {"end_turn", SERVER_FINISH_STOP},
        {"length", SERVER_FINISH_LENGTH},
        {"max_tokens", SERVER_FINISH_LENGTH},
        {"model_length", SERVER_FINISH_CONTEXT}, /* Mistral */
        {"model_context_window_exceeded", SERVER_FINISH_CONTEXT},
        {"content_filter", SERVER_FINISH_FILTERED},
        {"refusal", SERVER_FINISH_REFUSAL},
        {"tool_calls", SERVER_FINISH_TOOL_CALL},
        {"tool_use", SERVER_FINISH_TOOL_CALL},
        {"function_call", SERVER_FINISH_TOOL_CALL},
        {"abort", SERVER_FINISH_ABORTED},
        {"error", SERVER_FINISH_ABORTED},
        {"insufficient_system_resource", SERVER_FINISH_ABORTED}, /* DeepSeek */
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        if (strcasecmp(name, reasons[i].name) == 0)
            return reasons[i].reason;
    }
    return SERVER_FINISH_UNKNOWN;
}

static void add_parts(struct delta *delta, struct buffer *out, const json_t *parts);

static void add_refusal(struct delta *delta, const json_t *refusal)
{
    if (json_string_length(refusal) == 0)
        return;
    add_parts(delta, &delta->content, refusal);
    delta->failure = SERVER_FINISH_REFUSAL;
}

static void add_typed_part(struct delta *delta, struct buffer *out, const json_t *part)
{
    static const char *const keys[] = {"text", "thinking", "reasoning", "summary"};
    const char *type = json_text_field(part, "type");
    if (strstr(type, "thinking") || strstr(type, "reasoning"))
        out = &delta->reasoning;
    const json_t *text = NULL;
    for (size_t i = 0; !text && i < COUNT_OF(keys); i++)
        text = json_field(part, keys[i]);
    if (text)
        add_parts(delta, out, text);
    else if (strcmp(type, "refusal") == 0)
        add_refusal(delta, json_field(part, "refusal"));
    else if (*type && !strstr(type, "text") && out == &delta->content)
        delta->failure = strstr(type, "tool") ? SERVER_FINISH_TOOL_CALL : SERVER_FINISH_NOT_TEXT;
}

/* Takes a string, a typed part or a list of them. Jansson bounds the depth. */
static void add_parts(struct delta *delta, struct buffer *out, const json_t *parts)
{
    if (json_is_string(parts))
        buffer_append(out, json_string_value(parts), json_string_length(parts));
    if (json_is_object(parts))
        add_typed_part(delta, out, parts);
    for (size_t i = 0; i < json_array_size(parts); i++)
        add_parts(delta, out, json_array_get(parts, i));
}

struct delta delta_read(const json_t *choice)
{
    /* A server may send the same reasoning under more than one of these. */
    static const char *const names[] = {"reasoning_content", "reasoning", "reasoning_details"};
    const json_t *message = json_field(choice, json_field(choice, "delta") ? "delta" : "message");
    struct delta delta = {0};
    for (size_t i = 0; delta.reasoning.size == 0 && i < COUNT_OF(names); i++)
        add_parts(&delta, &delta.reasoning, json_field(message, names[i]));
    add_parts(&delta, &delta.content, json_field(message, "content"));
    if (delta.content.size == 0)
        add_parts(&delta, &delta.content, json_field(choice, "text"));
    add_refusal(&delta, json_field(message, "refusal"));
    if (json_array_size(json_field(message, "tool_calls")) > 0)
        delta.calls = json_field(message, "tool_calls");
    if (*json_text_field(json_field(message, "function_call"), "name"))
        delta.failure = SERVER_FINISH_TOOL_CALL;
    return delta;
}

void delta_free(struct delta *delta)
{
    buffer_free(&delta->reasoning);
    buffer_free(&delta->content);
}

static struct token_choice choice_of(const json_t *id, const json_t *logprob)
{
    uint64_t number = 0;
    return (struct token_choice){
        .id = json_whole(id, INT32_MAX, &number) ? (int32_t)number : -1,
        .probability =
            json_is_number(logprob) ? (float)exp(fmin(json_number_value(logprob), 0)) : -1,
    };
}

/* An entry's bytes are preferred to its text, which cannot hold part of a character. */
static struct engine_token token_of(const json_t *entry)
{
    const json_t *list = json_field(entry, "bytes");
    char bytes[sizeof(struct engine_token)];
    struct span piece = {bytes, size_min(json_array_size(list), sizeof bytes)};
    for (size_t i = 0; i < piece.size; i++) {
        uint64_t byte = 0;
        json_whole(json_array_get(list, i), UINT8_MAX, &byte);
        bytes[i] = (char)byte;
    }
    return event_token_from_piece(piece.size > 0 ? piece : wire_text(json_field(entry, "token")),
                                  choice_of(json_field(entry, "id"), json_field(entry, "logprob")));
}

/* Keeps the likeliest, in order. */
static void add_alternative(struct engine_event *event, struct engine_token token)
{
    if (token.probability < 0)
        return;
    for (size_t i = 0; i < event->token.alternatives; i++) {
        struct engine_token held = event->token.likeliest[i];
        if (token.probability > held.probability) {
            event->token.likeliest[i] = token;
            token = held;
        }
    }
    if (event->token.alternatives < SAMPLING_ALTERNATIVES)
        event->token.likeliest[event->token.alternatives++] = token;
}

static void read_entry(const json_t *entry, struct engine_event *event)
{
    const json_t *others = json_field(entry, "top_logprobs");
    for (size_t i = 0; i < json_array_size(others); i++)
        add_alternative(event, token_of(json_array_get(others, i)));
    event->token.chosen = token_of(entry);
}

static json_t *item(const json_t *logprobs, const char *list, size_t index)
{
    return json_array_get(json_field(logprobs, list), index);
}

static void read_lists(const json_t *logprobs, size_t index, struct engine_event *event)
{
    json_t *others = item(logprobs, "top_logprobs", index), *logprob = NULL;
    const char *other = NULL;
    json_object_foreach(others, other, logprob)
        add_alternative(event, event_token_from_piece(span_of(other), choice_of(NULL, logprob)));
    struct span text = wire_text(item(logprobs, "tokens", index));
    event->token.chosen =
        event_token_from_piece(text, choice_of(NULL, item(logprobs, "token_logprobs", index)));
}

size_t logprobs_count(const json_t *logprobs)
{
    return size_max(json_array_size(json_field(logprobs, "content")),
                    json_array_size(json_field(logprobs, "tokens")));
}

struct span logprobs_text(const json_t *logprobs, size_t index)
{
    const json_t *entry = item(logprobs, "content", index);
    return wire_text(entry ? json_field(entry, "token") : item(logprobs, "tokens", index));
}

void logprobs_read(const json_t *logprobs, size_t index, struct span text,
                   struct engine_event *event)
{
    const json_t *entry = item(logprobs, "content", index);
    event->token.alternatives = 0;
    if (entry)
        read_entry(entry, event);
    else if (item(logprobs, "tokens", index))
        read_lists(logprobs, index, event);
    else
        event->token.chosen = event_token_from_piece(text, choice_of(NULL, NULL));
}
