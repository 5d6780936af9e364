#include "engine/remote/query.h"

#include "engine/base/thinking.h"
#include "engine/remote/wire.h"

static const struct {
    const char *name;
    bool standard; /* in OpenAI's own API */
} optional_fields[] = {
    {"logprobs", true},
    {"top_logprobs", true},
    {"stream_options", true},
    {"seed", true},
    {"reasoning_effort", false}, /* standard, but "none" is new to it */
    {"top_k", false},
    {"min_p", false},
    {"repeat_penalty", false},
    {"repetition_penalty", false},
    {"chat_template_kwargs", false},
    {"thinking_token_budget", false},
    {"thinking_budget_tokens", false},
    {"return_progress", false},
};

static bool put(json_t *query, const char *key, json_t *value)
{
    return json_object_set_new(query, key, value) == 0;
}

static bool add_message(json_t *messages, const char *role, struct span content)
{
    json_t *message = json_pack("{ss so}", "role", role, "content", wire_string(content));
    return json_array_append_new(messages, message) == 0;
}

static bool put_messages(json_t *query, const struct engine_request *request, const char *forced)
{
    json_t *messages = json_array();
    bool ok = put(query, "messages", messages);
    for (size_t i = 0; ok && i < request->message_count; i++) {
        const struct message *message = &request->messages[i];
        struct span content = span_of(message->content);
        if (strcmp(message->role, "assistant") == 0)
            content = thinking_split(content).answer;
        ok = add_message(messages, message->role, content);
    }
    if (!ok || !*forced)
        return ok;
    /* llama-server continues a last message of the assistant's; vLLM and SGLang must be told to. */
    return add_message(messages, "assistant", span_of(forced)) &&
           put(query, "continue_final_message", json_true()) &&
           put(query, "add_generation_prompt", json_false());
}

static bool put_thinking(json_t *query, const struct engine_request *request)
{
    bool off = request->thinking == THINKING_OFF;
    json_int_t budget = (json_int_t)request->thinking_budget;
    return (request->thinking == THINKING_AUTO ||
            put(query, "chat_template_kwargs", json_pack("{sb}", "enable_thinking", !off))) &&
           (!off || put(query, "reasoning_effort", json_string("none"))) &&
           (budget == 0 || (put(query, "thinking_token_budget", json_integer(budget)) &&
                            put(query, "thinking_budget_tokens", json_integer(budget))));
}

static bool put_chat(json_t *query, const struct engine_request *request, const char *forced)
{
    return put_messages(query, request, forced) && put_thinking(query, request) &&
           put(query, "logprobs", json_true()) &&
           put(query, "top_logprobs", json_integer(SAMPLING_ALTERNATIVES));
}

static bool put_completion(json_t *query, const struct engine_request *request, const char *forced)
{
    struct buffer prompt = {0};
    buffer_printf(&prompt, "%s%s", request->text, forced);
    /* On this route, to leave out max_tokens is to ask for 16. */
    bool ok = !prompt.failed && put(query, "prompt", wire_string(buffer_span(&prompt))) &&
              put(query, "logprobs", json_integer(SAMPLING_ALTERNATIVES)) &&
              put(query, "max_tokens", json_null());
    buffer_free(&prompt);
    return ok;
}

static bool put_sampling(json_t *query, const struct engine_request *request)
{
    const struct sampling *sampling = &request->sampling;
    double temperature = sampling->temperature > 0 ? sampling->temperature : 0;
    /* Every server's seed can hold 31 bits. */
    return put(query, "seed", json_integer((json_int_t)(request->seed & INT32_MAX))) &&
           put(query, "temperature", json_real(temperature)) &&
           put(query, "top_p", json_real(sampling->top_p)) &&
           put(query, "top_k", json_integer(sampling->top_k > 0 ? sampling->top_k : -1)) &&
           put(query, "min_p", json_real(sampling->min_p)) &&
           (sampling->repeat_penalty == 1 ||
            (put(query, "repeat_penalty", json_real(sampling->repeat_penalty)) &&
             put(query, "repetition_penalty", json_real(sampling->repeat_penalty)))) &&
           (request->max_tokens < 0 || put(query, "max_tokens", json_integer(request->max_tokens)));
}

const char *query_route(const struct engine_request *request)
{
    return request->text ? "/completions" : "/chat/completions";
}

json_t *query_create(const struct engine_request *request, const char *model, query_fields left_out)
{
    const char *forced = request->forced_text ? request->forced_text : "";
    json_t *query =
        json_pack("{so sb s{sb} sb}", "model", wire_string(span_of(model)), "stream", true,
                  "stream_options", "include_usage", true, "return_progress", true);
    if (!query || !(request->text ? put_completion : put_chat)(query, request, forced) ||
        !put_sampling(query, request)) {
        json_decref(query);
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(optional_fields); i++) {
        if (left_out & 1U << i)
            json_object_del(query, optional_fields[i].name);
    }
    if (!json_object_get(query, "logprobs"))
        json_object_del(query, "top_logprobs");
    return query;
}

query_fields query_suspects(const json_t *query, const char *complaint, bool guess)
{
    query_fields sent = 0, named = 0, unusual = 0;
    for (size_t i = 0; i < COUNT_OF(optional_fields); i++) {
        if (!json_object_get(query, optional_fields[i].name))
            continue;
        sent |= 1U << i;
        named |= strstr(complaint, optional_fields[i].name) ? 1U << i : 0;
        unusual |= optional_fields[i].standard ? 0 : 1U << i;
    }
    if (named || !guess)
        return named;
    return unusual ? unusual : sent;
}
