/* vitro template: the prompt that a chat template makes of a conversation in a JSON file. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/commands/commands.h"
#include "app/hub/locate.h"
#include "app/options/generation_settings.h"
#include "engine/base/file.h"
#include "engine/base/json_file.h"
#include "engine/base/text.h"
#include "engine/chat/prompt.h"
#include "engine/chat/tool_list.h"
#include "engine/import/model_open.h"
#include "engine/tokenizer/vocabulary.h"

static const char *input_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

static bool parse_messages(struct span text, struct message_list *messages, struct error *error)
{
    json_auto_t *json =
        json_parse(text, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, error);
    bool ok = json && message_list_read(messages, json, error);
    for (size_t i = 0; ok && i < messages->count; i++) {
        const char *key;
        json_t *field;
        json_object_foreach(json_array_get(json, i), key, field)
            if (!message_reads_key(messages->items[i].role, key))
                console_note("the template does not see the \"%s\" of message %zu", key, i + 1);
    }
    return ok;
}

static bool read_messages(const char *path, struct message_list *messages, struct error *error)
{
    SCOPED_BUFFER text = {0};
    return file_read_text(path, &text, error) &&
           (parse_messages(buffer_span(&text), messages, error) ||
            FAIL_IN(error, "%s", input_name(path)));
}

static bool read_tools(const char *path, struct buffer *text, struct error *error)
{
    if (!file_read_text(path, text, error))
        return false;
    json_auto_t *tools = tool_list_parse(buffer_span(text), error);
    return tools || FAIL_IN(error, "%s", input_name(path));
}

/* A pipe or a file gets the exact bytes; a terminal, none that it would obey. */
static bool print_prompt(struct span prompt, struct error *error)
{
    SCOPED_BUFFER printable = {0};
    if (isatty(STDOUT_FILENO)) {
        text_append_printable(&printable, prompt);
        prompt = buffer_span(&printable);
    }
    if (printable.failed)
        return FAIL_MEMORY(error);
    fwrite(prompt.data, 1, prompt.size, stdout);
    return true;
}

/* `metadata` is null if there is no model, and the template is then a file's. */
static bool render(const struct metadata *metadata, const struct vocabulary *vocabulary,
                   const struct options *options, const struct chat_request *request,
                   struct error *error)
{
    const char *bos = options->template.bos, *eos = options->template.eos;
    struct chat_template *parsed =
        prompt_load_template(metadata, model_choice_config(&options->model).template_path, error);
    struct template_adapter adapter = {
        parsed,
        .bos = bos ? span_of(bos) : vocabulary_spelling(vocabulary, vocabulary->bos),
        .eos = eos ? span_of(eos) : vocabulary_spelling(vocabulary, vocabulary->eos),
    };
    SCOPED(rendering_free) struct rendering rendering = {0};
    bool ok = parsed && template_adapter_probe(&adapter, error) &&
              template_adapter_render(&adapter, request, &rendering, error);
    /* A prompt that lacks a message is printed with its error, to help whoever repairs it. */
    ok = print_prompt(buffer_span(&rendering.text), error) && ok;
    chat_template_destroy(parsed);
    return ok;
}

/* It needs only the spellings of BOS and EOS, so the model's tokenizer may be of any kind. */
static bool render_with_model(const struct options *options, const struct chat_request *request,
                              struct error *error)
{
    char *path = locate_source(options->model.name, error);
    struct model_file *file = path ? model_file_open(path, error) : NULL;
    struct vocabulary vocabulary = {0};
    bool ok = file && vocabulary_load(&vocabulary, file->metadata, error);
    if (ok)
        ok = render(file->metadata, &vocabulary, options, request, error);
    else if (file)
        error_prefix(error, "%s", file->path);
    vocabulary_free(&vocabulary);
    model_file_close(file);
    free(path);
    return ok;
}

enum status command_template(const struct options *options, struct error *error)
{
    const struct vocabulary none = {.bos = TOKEN_NONE, .eos = TOKEN_NONE};
    SCOPED(message_list_free) struct message_list messages = {0};
    SCOPED_BUFFER tools = {0};
    const char *tools_path = options->template.tools_path;
    bool ok = read_messages(options->operands.values[0], &messages, error) &&
              (!tools_path || read_tools(tools_path, &tools, error));
    const struct engine_request settings =
        generation_request(&options->generation, &(struct engine_info){0});
    const struct chat_request request = {messages.items,
                                         messages.count,
                                         time(NULL),
                                         settings.thinking,
                                         settings.reasoning_effort,
                                         settings.template_kwargs,
                                         tools.data};
    if (*options->model.template_path && !options->model.given)
        ok = ok && render(NULL, &none, options, &request, error);
    else
        ok = ok && render_with_model(options, &request, error);
    return ok ? STATUS_DONE : STATUS_FAILED;
}
