#include "engine/remote/logprobs.h"

#include <math.h>

#include "engine/backend/event_writer.h"
#include "engine/remote/wire.h"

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
