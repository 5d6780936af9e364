/* The input is a byte that chooses the route, and the body of a POST. A refusal must be an error in
 * JSON. What is accepted runs for a few tokens, and must give JSON too. */
#include <poll.h>

#include "app/serve/api_reply.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/scratch.h"
#include "tests/support/tiny_model.h"

enum { CONTEXT = 512, MOST_TOKENS = 3 };

static const char template[] =
    "{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}{{ note }}"
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}"
    "{% for call in message.tool_calls or [] %}<tool_call>\n{\"name\": \"{{ call.function.name "
    "}}\", "
    "\"arguments\": {{ call.function.arguments | tojson }}}\n</tool_call>{% endfor %}<|im_end|>\n"
    "{% endfor %}<|im_start|>assistant\n";

static struct engine *open_engine(void)
{
    const struct engine_config config = {
        .model_path = scratch_path("tiny.gguf"),
        .template_path = scratch_write("template.jinja", template, strlen(template)),
        .threads = 1,
        .context = CONTEXT,
        .batch = CONTEXT,
        .serving = true,
    };
    require(tiny_model_write(config.model_path, &(struct tiny_model_options){0}, IGNORED_ERROR));
    struct engine *engine = engine_open(&config, IGNORED_ERROR);
    require(engine);
    return engine;
}

static void require_member(struct span text, const char *key)
{
    json_auto_t *object = json_parse(text, 0, IGNORED_ERROR);
    require(json_field(object, key));
}

static void require_stream(const char *text)
{
    for (const char *end; strcmp(text, "data: [DONE]\n\n") != 0; text = end + strlen("\n\n")) {
        end = strstr(text, "\n\n");
        require(end && strncmp(text, "data: ", strlen("data: ")) == 0);
        text += strlen("data: ");
        require_member((struct span){text, (size_t)(end - text)}, "choices");
    }
}

/* False if the engine refuses it, as for a token that the model lacks. */
static bool run_choice(struct engine *engine, struct api_reply *reply, size_t index,
                       struct buffer *out)
{
    struct engine_request choice = api_request_choice(reply->request, index);
    choice.max_tokens = choice.max_tokens == 0 ? 0 : MOST_TOKENS;
    require(engine_submit(engine, &choice, IGNORED_ERROR));
    struct engine_event event;
    do {
        while (!engine_next_event(engine, &event))
            poll(&(struct pollfd){engine_event_descriptor(engine), POLLIN, 0}, 1, -1);
        if (event.kind == EVENT_DONE && !stop_is_ordinary(event.done.stop))
            return false;
        api_reply_take(reply, index, &event, out);
    } while (event.kind != EVENT_DONE);
    return true;
}

static void run(struct engine *engine, const struct api_request *request)
{
    SCOPED(api_reply_free) struct api_reply reply;
    SCOPED_BUFFER out = {0};
    api_reply_init(&reply, request, "tiny");
    for (size_t i = 0; i < request->prompt_count; i++)
        if (!run_choice(engine, &reply, i, &out))
            return;
    api_reply_finish(&reply, &out);
    require(!out.failed);
    if (request->streams)
        require_stream(out.data);
    else
        require_member(buffer_span(&out), "usage");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct generation_settings settings = {.reasoning_budget = -1, .max_tokens = -1};
    static struct engine *engine;
    engine = engine ? engine : open_engine();
    if (size == 0)
        return 0;
    const struct api_model model = {engine, "tiny", &settings, data[0] & 2 ? "Be." : "", true};
    SCOPED(api_request_free) struct api_request request = {.is_chat = data[0] & 1};
    struct api_error error;
    if (api_request_read(&request, (struct span){(const char *)data + 1, size - 1}, &model,
                         &error)) {
        run(engine, &request);
        return 0;
    }
    SCOPED_BUFFER out = {0};
    api_append_error(&out, &error);
    require(error.status == HTTP_BAD_REQUEST && *error.cause.message);
    require_member(buffer_span(&out), "error");
    return 0;
}
