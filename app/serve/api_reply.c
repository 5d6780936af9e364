#include "app/serve/api_reply.h"

#include <inttypes.h>

#include "app/base/write.h"
#include "app/options/option_value.h"

void api_reply_init(struct api_reply *reply, const struct api_request *request, const char *model)
{
    const char *chat_object = request->streams ? "chat.completion.chunk" : "chat.completion";
    *reply = (struct api_reply){request, .choices[0].prefix = buffer_span(&request->prefix)};
    for (size_t i = 0; request->common.echo && i < request->prompt_count; i++)
        if (!request->prompts[i].is_ids)
            buffer_append_text(&reply->choices[i].content, buffer_text(&request->prompts[i].data));
    buffer_printf(&reply->head,
                  "{\"id\":\"%s-%08" PRIx64 "%08" PRIx64 "\",\"object\":\"%s\",\"created\":%lld,"
                  "\"model\":",
                  request->is_chat ? "chatcmpl" : "cmpl", option_random_seed(),
                  option_random_seed(), request->is_chat ? chat_object : "text_completion",
                  (long long)request->common.date);
    api_append_json(&reply->head, json_of_text(model));
    buffer_append_text(&reply->head, ",\"choices\":[");
}

void api_reply_free(struct api_reply *reply)
{
    for (size_t i = 0; reply->request && i < reply->request->prompt_count; i++) {
        struct api_choice *choice = &reply->choices[i];
        buffer_free(&choice->content);
        buffer_free(&choice->reasoning);
        buffer_free(&choice->whole);
        api_logprobs_free(&choice->logprobs);
    }
    buffer_free(&reply->head);
}

static void append_buffer(struct buffer *out, const struct buffer *part)
{
    buffer_append(out, buffer_text(part), part->size);
    out->failed |= part->failed;
}

/* Empties the buffer into a string. */
static json_t *take_text(struct buffer *text)
{
    json_t *string = text->failed ? NULL : json_of_span(buffer_span(text));
    buffer_truncate(text, 0);
    return string;
}

/* The part of a chat's message that has not been sent. */
static json_t *take_delta(struct api_choice *choice)
{
    json_t *delta = json_object();
    if (choice->reasoning.size > 0 || choice->reasoning.failed)
        delta = json_with_member(delta, "reasoning_content", take_text(&choice->reasoning));
    if (choice->content.size > 0 || choice->content.failed)
        delta = json_with_member(delta, "content", take_text(&choice->content));
    return delta;
}

static json_t *call_to_json(const struct message_part *call)
{
    return json_pack("{ss ss s{ss so}}", "id", call->call_id, "type", "function", "function",
                     "name", call->tool_name, "arguments", json_of_text(call->text));
}

static json_t *take_message(struct api_choice *choice, const struct engine_event *done)
{
    bool calls = done->done.call_count > 0;
    json_t *message = json_pack(
        "{ss so sn}", "role", "assistant", "content",
        calls && choice->content.size == 0 ? json_null() : take_text(&choice->content), "refusal");
    if (choice->reasoning.size > 0 || choice->reasoning.failed)
        message = json_with_member(message, "reasoning_content", take_text(&choice->reasoning));
    json_auto_t *list = json_array();
    for (size_t i = 0; i < done->done.call_count; i++)
        json_array_append_new(list, call_to_json(&done->done.calls[i]));
    if (calls)
        message = json_with_member(
            message, "tool_calls",
            json_array_size(list) == done->done.call_count ? json_incref(list) : NULL);
    return message;
}

/* Takes `body`: a chat's message or delta, or a completion's text. `finish` may be null. */
static void append_choice(struct api_reply *reply, size_t index, json_t *body, const char *finish,
                          struct buffer *out)
{
    const struct api_request *request = reply->request;
    struct api_logprobs *logprobs = &reply->choices[index].logprobs;
    const char *chat_key = request->streams ? "delta" : "message";
    buffer_printf(out, "{\"index\":%zu,\"%s\":", index, request->is_chat ? chat_key : "text");
    api_append_json(out, body);
    buffer_append_text(out, ",\"logprobs\":");
    if (request->common.logprobs && (!request->streams || api_logprobs_size(logprobs) > 0))
        api_logprobs_flush(logprobs, request->is_chat, out);
    else
        buffer_append_text(out, "null");
    buffer_append_text(out, ",\"finish_reason\":");
    api_append_json(out, finish ? json_string(finish) : json_null());
    buffer_append_text(out, "}");
}

static void open_chunk(const struct api_reply *reply, struct buffer *out)
{
    buffer_append_text(out, "data: ");
    append_buffer(out, &reply->head);
}

static void append_chunk(struct api_reply *reply, size_t index, json_t *body, const char *finish,
                         struct buffer *out)
{
    open_chunk(reply, out);
    append_choice(reply, index, body, finish, out);
    buffer_append_text(out, reply->request->streams_usage ? "],\"usage\":null}\n\n" : "]}\n\n");
}

static json_t *take_unsent(struct api_reply *reply, size_t index)
{
    struct api_choice *choice = &reply->choices[index];
    return reply->request->is_chat ? take_delta(choice) : take_text(&choice->content);
}

static void stream_unsent(struct api_reply *reply, size_t index, struct buffer *out)
{
    const struct api_choice *choice = &reply->choices[index];
    if (choice->content.size + choice->reasoning.size + api_logprobs_size(&choice->logprobs) > 0)
        append_chunk(reply, index, take_unsent(reply, index), NULL, out);
}

/* As llama-server reports it. */
static void stream_progress(const struct api_reply *reply, const struct engine_event *event,
                            struct buffer *out)
{
    size_t total = event->prompt_tokens, cached = event->reused_tokens;
    open_chunk(reply, out);
    buffer_printf(out, "],\"prompt_progress\":{\"total\":%zu,\"cache\":%zu,\"processed\":%zu}}\n\n",
                  total, cached, cached + (size_t)(event->prefilled * (double)(total - cached)));
}

/* The engine echoes a continued message first, perhaps after a marker that the template opened. */
static const char *skip_prefix(struct api_choice *choice, const struct engine_event *event)
{
    size_t size = size_min(strlen(event->text), choice->prefix.size);
    if (size == 0 || memcmp(event->text, choice->prefix.data, size) != 0) {
        choice->prefix.size = event->delta == DELTA_OPEN ? choice->prefix.size : 0;
        return event->text;
    }
    choice->prefix = (struct span){choice->prefix.data + size, choice->prefix.size - size};
    return event->text + size;
}

/* A chat leaves out the markers around reasoning. After a closing marker with no opening one, the
 * unsent text before it becomes reasoning. */
static void take_chat_text(struct api_choice *choice, const struct engine_event *event)
{
    const char *text = skip_prefix(choice, event);
    if (event->delta == DELTA_CLOSE && !choice->has_reasoned) {
        append_buffer(&choice->reasoning, &choice->content);
        buffer_truncate(&choice->content, 0);
    }
    if (event->delta == DELTA_ANSWER || event->delta == DELTA_REASONING)
        buffer_append_text(event->delta == DELTA_ANSWER ? &choice->content : &choice->reasoning,
                           text);
    choice->is_reasoning = event->delta == DELTA_OPEN || event->delta == DELTA_REASONING;
    choice->has_reasoned |= event->delta != DELTA_ANSWER;
}

static void take_logprobs(struct api_reply *reply, size_t index,
                          const struct engine_logprobs *token)
{
    const struct api_request *request = reply->request;
    struct api_choice *choice = &reply->choices[index];
    if (token->in_prompt && request->prompts[index].is_ids && token->text.size > 0)
        buffer_append(&choice->content, token->text.data, token->text.size);
    if (request->common.logprobs)
        api_logprobs_add(&choice->logprobs, request->is_chat, token);
}

static void count_token(struct api_reply *reply, struct api_choice *choice, bool is_forced)
{
    choice->has_sampled |= !is_forced;
    if (!choice->has_sampled && reply->request->common.forced_text)
        choice->prefix_tokens++;
    else
        reply->reasoning_tokens += choice->is_reasoning;
}

/* Each call has a chunk of its own, since some clients read only a chunk's first. */
static void stream_end(struct api_reply *reply, size_t index, const struct engine_event *done,
                       const char *finish, struct buffer *out)
{
    stream_unsent(reply, index, out);
    for (size_t i = 0; i < done->done.call_count; i++) {
        json_t *call = call_to_json(&done->done.calls[i]);
        call = json_with_member(call, "index", json_integer((json_int_t)i));
        append_chunk(reply, index, json_pack("{s[o]}", "tool_calls", call), NULL, out);
    }
    append_chunk(reply, index, take_unsent(reply, index), finish, out);
}

static void take_done(struct api_reply *reply, size_t index, const struct engine_event *done,
                      struct buffer *out)
{
    struct api_choice *choice = &reply->choices[index];
    const char *finish = done->done.stop == STOP_END_OF_TURN  ? "stop"
                         : done->done.stop == STOP_TOOL_CALLS ? "tool_calls"
                                                              : "length";
    reply->prompt_tokens += done->prompt_tokens + choice->prefix_tokens;
    reply->cached_tokens += done->reused_tokens;
    reply->completion_tokens += done->reply_tokens - choice->prefix_tokens;
    if (reply->request->streams) {
        stream_end(reply, index, done, finish, out);
        return;
    }
    json_t *body =
        reply->request->is_chat ? take_message(choice, done) : take_text(&choice->content);
    append_choice(reply, index, body, finish, &choice->whole);
    api_logprobs_free(&choice->logprobs);
}

void api_reply_take(struct api_reply *reply, size_t index, const struct engine_event *event,
                    struct buffer *out)
{
    const struct api_request *request = reply->request;
    struct api_choice *choice = &reply->choices[index];
    if (request->streams && request->is_chat && !choice->has_begun)
        append_chunk(reply, index, json_pack("{ss ss}", "role", "assistant", "content", ""), NULL,
                     out);
    choice->has_begun = true;
    switch (event->kind) {
    case EVENT_PREFILL:
        if (request->streams && request->streams_progress)
            stream_progress(reply, event, out);
        break;
    case EVENT_TEXT:
        if (request->is_chat)
            take_chat_text(choice, event);
        else
            buffer_append_text(&choice->content, event->text);
        break;
    case EVENT_LOGPROBS:
        take_logprobs(reply, index, &event->logprobs);
        break;
    case EVENT_TOKEN:
        count_token(reply, choice, event->token.forced);
        if (request->streams)
            stream_unsent(reply, index, out);
        break;
    case EVENT_DONE:
        take_done(reply, index, event, out);
        break;
    }
}

/* Closes the choices and the object. */
static void append_usage(const struct api_reply *reply, struct buffer *out)
{
    buffer_printf(out,
                  "],\"usage\":{\"prompt_tokens\":%zu,\"completion_tokens\":%zu,"
                  "\"total_tokens\":%zu,\"prompt_tokens_details\":{\"cached_tokens\":%zu},"
                  "\"completion_tokens_details\":{\"reasoning_tokens\":%zu}}}\n",
                  reply->prompt_tokens, reply->completion_tokens,
                  reply->prompt_tokens + reply->completion_tokens, reply->cached_tokens,
                  reply->reasoning_tokens);
}

void api_reply_finish(const struct api_reply *reply, struct buffer *out)
{
    const struct api_request *request = reply->request;
    if (!request->streams) {
        append_buffer(out, &reply->head);
        for (size_t i = 0; i < request->prompt_count; i++) {
            buffer_append_text(out, i > 0 ? "," : "");
            append_buffer(out, &reply->choices[i].whole);
        }
        append_usage(reply, out);
        return;
    }
    if (request->streams_usage) {
        open_chunk(reply, out);
        append_usage(reply, out);
        buffer_append_text(out, "\n");
    }
    buffer_append_text(out, "data: [DONE]\n\n");
}

void api_reply_abort(const struct api_error *error, struct buffer *out)
{
    buffer_append_text(out, "data: ");
    api_append_error(out, error);
    buffer_append_text(out, "\n\n");
}

size_t api_reply_held_size(const struct api_reply *reply)
{
    size_t size = 0;
    for (size_t i = 0; i < reply->request->prompt_count; i++) {
        const struct api_choice *choice = &reply->choices[i];
        size += choice->content.size + choice->reasoning.size + choice->whole.size +
                api_logprobs_size(&choice->logprobs);
    }
    return size;
}
