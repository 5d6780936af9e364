#include "engine/template/template.h"

#include <stdlib.h>

#include "engine/base/file.h"
#include "engine/template/interpreter.h"
#include "engine/template/parser.h"

enum {
    MESSAGE_WEIGHT = 1000 /* in bytes: some templates go through all messages for each one */
};

struct chat_template {
    struct sandbox sandbox; /* holds the statements */
    struct statement *statements;
    char name[];
};

struct parse_job {
    struct span source;
    struct statement *statements;
};

struct render_job {
    const struct statement *statements;
    const struct template_input *input;
    struct string output;
};

static void parse(struct sandbox *sandbox, void *context)
{
    struct parse_job *job = context;
    job->statements = parse_template(sandbox, job->source);
    if (!job->statements)
        sandbox_fail(sandbox, "the template is empty");
}

struct chat_template *chat_template_parse(const char *name, struct span source, struct error *error)
{
    size_t name_size = strlen(name) + 1;
    struct chat_template *parsed = calloc(1, sizeof *parsed + name_size);
    struct parse_job job = {.source = source};
    if (parsed ? sandbox_run(&parsed->sandbox, parse, &job, source.size, error)
               : FAIL_MEMORY(error)) {
        memcpy(parsed->name, name, name_size);
        parsed->statements = job.statements;
        return parsed;
    }
    error_prefix(error, "%s", name);
    chat_template_destroy(parsed);
    return NULL;
}

struct chat_template *chat_template_read(const char *path, struct error *error)
{
    struct buffer source = {0};
    struct chat_template *parsed = NULL;
    if (file_read_text(path, &source, error))
        parsed = chat_template_parse(path, buffer_span(&source), error);
    buffer_free(&source);
    return parsed;
}

void chat_template_destroy(struct chat_template *parsed)
{
    if (parsed)
        sandbox_free(&parsed->sandbox);
    free(parsed);
}

static void define_text(struct sandbox *sandbox, struct dict *dict, const char *name,
                        struct span text, bool trusted)
{
    dict_define(sandbox, dict, name, value_string(string_copy(sandbox, text, trusted)));
}

/* Some templates spell a control token as '<|' + role + '|>', so the known roles are trusted. */
static bool is_known_role(struct span role)
{
    return span_equals(role, "system") || span_equals(role, "user") ||
           span_equals(role, "assistant");
}

static struct value list_messages(struct sandbox *sandbox, const struct template_input *input)
{
    struct list messages = {0};
    for (size_t i = 0; i < input->message_count; i++) {
        struct value message = value_dict(sandbox, VALUE_DICT);
        struct span role = span_of(input->messages[i].role);
        define_text(sandbox, message.dict, "role", role, is_known_role(role));
        define_text(sandbox, message.dict, "content", span_of(input->messages[i].content), false);
        list_append(sandbox, &messages, message);
    }
    return value_list(VALUE_LIST, messages);
}

static void render(struct sandbox *sandbox, void *context)
{
    struct render_job *job = context;
    struct scope globals = {.sandbox = sandbox, .date = job->input->date};
    struct dict *variables = &globals.variables;
    dict_define(sandbox, variables, "messages", list_messages(sandbox, job->input));
    dict_define(sandbox, variables, "add_generation_prompt", value_boolean(true));
    dict_define(sandbox, variables, "tools", value_none());
    dict_define(sandbox, variables, "documents", value_none());
    if (job->input->thinking != THINKING_AUTO)
        dict_define(sandbox, variables, "enable_thinking",
                    value_boolean(job->input->thinking == THINKING_ON));
    define_text(sandbox, variables, "bos_token", job->input->bos, true);
    define_text(sandbox, variables, "eos_token", job->input->eos, true);
    job->output = interpreter_render(&globals, job->statements);
}

static bool keep_output(struct string output, struct rendering *rendering, struct error *error)
{
    buffer_append(&rendering->text, output.data, output.size);
    buffer_append(&rendering->trusted, output.trusted, output.size);
    return (!rendering->text.failed && !rendering->trusted.failed) || FAIL_MEMORY(error);
}

static size_t weight_of(const struct template_input *input)
{
    size_t weight = 0;
    for (size_t i = 0; i < input->message_count; i++)
        weight += MESSAGE_WEIGHT + strlen(input->messages[i].content);
    return weight;
}

bool chat_template_render(const struct chat_template *parsed, const struct template_input *input,
                          struct rendering *rendering, struct error *error)
{
    struct sandbox sandbox = {0};
    struct render_job job = {.statements = parsed->statements, .input = input};
    bool ok = sandbox_run(&sandbox, render, &job, weight_of(input), error) &&
              keep_output(job.output, rendering, error);
    if (!ok)
        error_prefix(error, "%s", parsed->name);
    sandbox_free(&sandbox);
    return ok;
}

void rendering_free(struct rendering *rendering)
{
    buffer_free(&rendering->text);
    buffer_free(&rendering->trusted);
}
