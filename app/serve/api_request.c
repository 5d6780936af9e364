#include "app/serve/api_request.h"

#include "app/serve/api_messages.h"
#include "app/serve/api_settings.h"
#include "engine/base/json_any.h"

enum { COMPLETION_DEFAULT_TOKENS = 16 };

/* Chats. */

/* As in vLLM, the reply goes on with the last message, and does not repeat it. */
static bool read_continuation(struct api_request *request, const json_t *body, struct error *error)
{
    bool continues = false, opens_turn = true;
    if (!api_read_bool(body, "continue_final_message", &continues, error) ||
        !api_read_bool(body, "add_generation_prompt", &opens_turn, error))
        return false;
    if (!continues)
        return opens_turn ||
               FAIL(error, "add_generation_prompt: may be false only with continue_final_message");
    const struct message *last = &request->messages.items[request->messages.count - 1];
    if (request->messages.count < 2 || !message_is_from(last, "assistant") || last->part_count > 1)
        return FAIL(error, "continue_final_message: the last message must follow another, and be "
                           "the assistant's plain text");
    buffer_append_text(&request->prefix, last->parts->text);
    message_list_remove_last(&request->messages);
    request->common.forced_text = request->prefix.data;
    return !request->prefix.failed || FAIL_MEMORY(error);
}

static bool read_chat(struct api_request *request, json_t *body, const struct api_model *model,
                      struct error *error)
{
    struct engine_request *common = &request->common;
    if (!model->has_template)
        return FAIL(error, "the server runs with -no-cnv, so it answers only /v1/completions");
    if (!api_messages_read(&request->messages, json_field(body, "messages"), model->system,
                           common->format, error))
        return FAIL_IN(error, "messages");
    if (!read_continuation(request, body, error) ||
        !api_read_bool(body, "logprobs", &common->logprobs, error) ||
        !api_read_count(body, "top_logprobs", TOP_LOGPROBS_MAX, &common->top_logprobs, error) ||
        !api_constraints_read_tools(&request->constraints, body, common, error))
        return false;
    if (common->top_logprobs > 0 && !common->logprobs)
        return FAIL(error, "top_logprobs: needs logprobs to be true");
    if (json_is_true(json_field(body, "echo")))
        return FAIL(error, "echo: is supported only by /v1/completions");
    if (common->tools && !engine_info(model->engine)->calls_tools)
        return FAIL(error, "tools: this model's chat template has no syntax for tool calls");
    common->messages = request->messages.items;
    common->message_count = request->messages.count;
    request->prompt_count = 1;
    return true;
}

/* Completions. */

static bool read_prompt(struct api_prompt *prompt, const json_t *value, struct error *error)
{
    prompt->is_ids = json_array_size(value) > 0;
    if (!prompt->is_ids && !api_text_of(value))
        return FAIL(error, "must be a string without NUL, an array of token ids, or an array of "
                           "either");
    if (!prompt->is_ids)
        buffer_append_text(&prompt->data, json_string_value(value));
    for (size_t i = 0; i < json_array_size(value); i++) {
        uint64_t id = 0;
        if (!json_whole(json_array_get(value, i), INT32_MAX, &id))
            return FAIL(error, "item %zu is not a token id", i + 1);
        buffer_append(&prompt->data, &(int32_t){(int32_t)id}, sizeof(int32_t));
    }
    return !prompt->data.failed || FAIL_MEMORY(error);
}

static bool read_prompts(struct api_request *request, const json_t *value, struct error *error)
{
    bool is_list = json_array_size(value) > 0 && !json_is_number(json_array_get(value, 0));
    size_t count = is_list ? json_array_size(value) : 1;
    if (count > SERVE_PROMPTS_MAX)
        return FAIL(error, "a request may have at most %d prompts", SERVE_PROMPTS_MAX);
    request->prompt_count = count;
    for (size_t i = 0; i < count; i++)
        if (!read_prompt(&request->prompts[i], is_list ? json_array_get(value, i) : value, error))
            return false;
    return true;
}

/* As in OpenAI's API, max_tokens has a small default, which null lifts. */
static bool read_completion(struct api_request *request, const json_t *body, struct error *error)
{
    struct engine_request *common = &request->common;
    if (!read_prompts(request, json_field(body, "prompt"), error))
        return FAIL_IN(error, "prompt");
    if (json_array_size(json_field(body, "tools")) > 0)
        return FAIL(error, "tools: are supported only by /v1/chat/completions");
    if (!json_object_get(body, "max_tokens") &&
        option_source_of(&request->settings.sources, "--n-predict") == SOURCE_DEFAULT)
        common->max_tokens = COMPLETION_DEFAULT_TOKENS;
    const json_t *logprobs = json_field(body, "logprobs");
    common->logprobs = logprobs && !json_is_false(logprobs);
    return api_read_bool(body, "echo", &common->echo, error) &&
           (!common->logprobs ||
            api_read_count(body, "logprobs", TOP_LOGPROBS_MAX, &common->top_logprobs, error));
}

/* Both. */

static bool read_fields(struct api_request *request, struct span text,
                        const struct api_model *model, struct error *error)
{
    json_auto_t *body = json_parse_any(text, error);
    if (!body)
        return FAIL_IN(error, "the body");
    if (!json_is_object(body))
        return FAIL(error, "the body must be a JSON object");
    request->settings = *model->settings;
    if (!api_settings_check_supported(body, error) ||
        !api_settings_read(&request->settings, body, error))
        return false;
    request->common = generation_request(&request->settings, engine_info(model->engine));
    request->common.date = time(NULL);
    request->common.most_branches = SERVE_BRANCHES_MAX;
    return api_read_bool(body, "stream", &request->streams, error) &&
           api_read_bool(json_field(body, "stream_options"), "include_usage",
                         &request->streams_usage, error) &&
           api_read_bool(body, "return_progress", &request->streams_progress, error) &&
           api_constraints_read_format(&request->constraints, body, &request->common, error) &&
           (request->is_chat ? read_chat(request, body, model, error)
                             : read_completion(request, body, error));
}

/* Reasoning is not counted, since a template may leave it out. */
static size_t text_size(const struct engine_request *choice)
{
    size_t size = choice->text ? strlen(choice->text) : 0;
    size += choice->forced_text ? strlen(choice->forced_text) : 0;
    for (size_t i = 0; i < choice->message_count; i++) {
        const struct message *message = &choice->messages[i];
        for (size_t j = 0; j < message->part_count; j++)
            size += message->parts[j].kind == PART_REASONING ? 0 : strlen(message->parts[j].text);
    }
    return size;
}

/* Clients match this wording to detect an overflow, and use its numbers to shorten the chat. */
static bool check_prompt(const struct engine_request *choice, const struct engine *engine,
                         struct api_error *error)
{
    size_t count = 0, context = engine_info(engine)->context;
    if (!engine_check_prompt(engine, choice, &count, &error->cause))
        return false;
    if (count > context)
        return REFUSE(
            error, HTTP_BAD_REQUEST, "context_length_exceeded",
            "this model's maximum context length is %zu tokens, but the prompt contains at "
            "least %zu tokens",
            context, count);
    return text_size(choice) <= SERVE_FREE_TEXT_BYTES + count * SERVE_BYTES_PER_TOKEN_MAX ||
           FAIL(&error->cause, "the prompt's text is over %d bytes, and %d more for each token",
                SERVE_FREE_TEXT_BYTES, SERVE_BYTES_PER_TOKEN_MAX);
}

bool api_request_read(struct api_request *request, struct span body, const struct api_model *model,
                      struct api_error *error)
{
    *error = (struct api_error){.status = HTTP_BAD_REQUEST};
    bool valid = read_fields(request, body, model, &error->cause);
    for (size_t i = 0; valid && i < request->prompt_count; i++) {
        const struct engine_request choice = api_request_choice(request, i);
        valid = check_prompt(&choice, model->engine, error);
    }
    return valid;
}

struct engine_request api_request_choice(const struct api_request *request, size_t index)
{
    const struct api_prompt *prompt = &request->prompts[index];
    struct engine_request choice = request->common;
    if (prompt->is_ids) {
        choice.prompt_ids = (const int32_t *)prompt->data.data;
        choice.prompt_id_count = prompt->data.size / sizeof(int32_t);
    } else if (!request->is_chat) {
        choice.text = buffer_text(&prompt->data);
    }
    return choice;
}

void api_request_free(struct api_request *request)
{
    for (size_t i = 0; i < request->prompt_count; i++)
        buffer_free(&request->prompts[i].data);
    message_list_free(&request->messages);
    buffer_free(&request->prefix);
    api_constraints_free(&request->constraints);
}
