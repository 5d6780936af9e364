/* vitro template: the prompt that a chat template makes of a conversation in a JSON file. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/base/console.h"
#include "app/commands/commands.h"
#include "app/hub/locate.h"
#include "engine/base/file.h"
#include "engine/base/json_file.h"
#include "engine/base/text.h"
#include "engine/chat/adapter.h"
#include "engine/chat/prompt.h"
#include "engine/import/model_open.h"
#include "engine/tokenizer/vocabulary.h"

#define MESSAGES_EXAMPLE "[{\"role\": \"user\", \"content\": \"Hello\"}]"

struct conversation {
    json_t *json; /* owns the messages' text */
    struct message *messages;
    size_t count;
};

static bool read_field(const json_t *object, const char *key, size_t number, const char **text,
                       struct error *error)
{
    const json_t *field = json_object_get(object, key);
    if (!field)
        return FAIL(error, "message %zu has no \"%s\"", number, key);
    *text = json_string_value(field);
    if (!*text)
        return FAIL(error, "the \"%s\" of message %zu is not a string", key, number);
    if (strlen(*text) != json_string_length(field))
        return FAIL(error, "the \"%s\" of message %zu holds a NUL character", key, number);
    return true;
}

static bool read_message(json_t *object, size_t number, struct message *message,
                         struct error *error)
{
    if (!json_is_object(object))
        return FAIL(error, "message %zu is not an object, as in " MESSAGES_EXAMPLE, number);
    if (!read_field(object, "role", number, &message->role, error) ||
        !read_field(object, "content", number, &message->content, error))
        return false;
    const char *key;
    json_t *field;
    json_object_foreach(object, key, field)
        if (strcmp(key, "role") != 0 && strcmp(key, "content") != 0)
            console_note("the template does not see the \"%s\" of message %zu", key, number);
    return true;
}

static bool parse_conversation(struct span text, struct conversation *conversation,
                               struct error *error)
{
    conversation->json =
        json_parse(text, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, error);
    if (!conversation->json)
        return false;
    if (!json_is_array(conversation->json))
        return FAIL(error, "expected an array of messages, as in " MESSAGES_EXAMPLE);
    conversation->count = json_array_size(conversation->json);
    conversation->messages = calloc(conversation->count + 1, sizeof *conversation->messages);
    bool ok = conversation->messages || FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < conversation->count; i++)
        ok = read_message(json_array_get(conversation->json, i), i + 1, &conversation->messages[i],
                          error);
    return ok;
}

static bool read_conversation(const char *path, struct conversation *conversation,
                              struct error *error)
{
    struct buffer text = {0};
    bool ok = file_read_text(path, &text, error);
    if (ok && !parse_conversation(buffer_span(&text), conversation, error)) {
        error_prefix(error, "%s", strcmp(path, "-") == 0 ? "standard input" : path);
        ok = false;
    }
    buffer_free(&text);
    return ok;
}

/* A pipe or a file gets the exact bytes; a terminal, none that it would obey. */
static bool print_prompt(struct span prompt, struct error *error)
{
    struct buffer printable = {0};
    if (isatty(STDOUT_FILENO)) {
        text_append_printable(&printable, prompt);
        prompt = buffer_span(&printable);
    }
    bool ok = !printable.failed || FAIL_MEMORY(error);
    if (ok)
        fwrite(prompt.data, 1, prompt.size, stdout);
    buffer_free(&printable);
    return ok;
}

/* `metadata` is null if there is no model, and the template is then a file's. */
static bool render(const struct metadata *metadata, const struct options *options,
                   struct template_input input, struct error *error)
{
    if (options->template.bos)
        input.bos = span_of(options->template.bos);
    if (options->template.eos)
        input.eos = span_of(options->template.eos);
    struct chat_template *parsed =
        prompt_load_template(metadata, model_choice_config(&options->model).template_path, error);
    struct rendering rendering = {0};
    struct template_adapter adapter;
    bool ok = parsed && template_adapter_probe(&adapter, parsed, error) &&
              template_adapter_render(&adapter, &input, &rendering, error);
    /* A prompt that lacks a message is printed with its error, to help whoever repairs it. */
    ok = print_prompt(buffer_span(&rendering.text), error) && ok;
    rendering_free(&rendering);
    chat_template_destroy(parsed);
    return ok;
}

/* It needs only the spellings of BOS and EOS, so the model's tokenizer may be of any kind. */
static bool render_with_model(const struct options *options, struct template_input input,
                              struct error *error)
{
    char *path = locate_source(options->model.name, error);
    struct model_file *file = path ? model_file_open(path, error) : NULL;
    struct vocabulary vocabulary = {0};
    bool ok = file && vocabulary_load(&vocabulary, file->metadata, error);
    if (ok) {
        input.bos = vocabulary_spelling(&vocabulary, vocabulary.bos);
        input.eos = vocabulary_spelling(&vocabulary, vocabulary.eos);
        ok = render(file->metadata, options, input, error);
    } else if (file) {
        error_prefix(error, "%s", file->path);
    }
    vocabulary_free(&vocabulary);
    model_file_close(file);
    free(path);
    return ok;
}

enum status command_template(const struct options *options, struct error *error)
{
    struct conversation conversation = {0};
    bool ok = read_conversation(options->operands.values[0], &conversation, error);
    struct template_input input = {
        .messages = conversation.messages,
        .message_count = conversation.count,
        .date = time(NULL),
        .thinking = options->generation.reasoning,
    };
    if (*options->model.template_path && !options->model.given)
        ok = ok && render(NULL, options, input, error);
    else
        ok = ok && render_with_model(options, input, error);
    free(conversation.messages);
    json_decref(conversation.json);
    return ok ? STATUS_DONE : STATUS_FAILED;
}
