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

const char *chat_template_name(const struct chat_template *parsed)
{
    return parsed->name;
}

enum template_role template_role_of(const char *role)
{
    static const char *const names[] = {
        [TEMPLATE_SYSTEM] = "system", [TEMPLATE_USER] = "user", [TEMPLATE_ASSISTANT] = "assistant"};
    enum template_role found = 0;
    while (found < TEMPLATE_OTHER_ROLE && strcmp(role, names[found]) != 0)
        found++;
    return found;
}

static void define_text(struct sandbox *sandbox, struct dict *dict, const char *name,
                        struct span text, bool trusted)
{
    dict_define(sandbox, dict, name, value_string(string_copy(sandbox, text, trusted)));
}

static struct value list_parts(struct sandbox *sandbox, struct span text)
{
    struct value part = value_dict(sandbox, VALUE_DICT);
    define_text(sandbox, part.dict, "type", span_of("text"), true);
    define_text(sandbox, part.dict, "text", text, false);
    struct list parts = {0};
    list_append(sandbox, &parts, part);
    return value_list(VALUE_LIST, parts);
}

static struct value list_messages(struct sandbox *sandbox, const struct template_input *input)
{
    struct list messages = {0};
    for (size_t i = 0; i < input->message_count; i++) {
        struct value message = value_dict(sandbox, VALUE_DICT);
        const char *name = input->messages[i].role;
        enum template_role role = template_role_of(name);
        /* Some templates spell a control token as '<|' + role + '|>', so known roles are trusted.
         */
        define_text(sandbox, message.dict, "role", span_of(name), role != TEMPLATE_OTHER_ROLE);
        struct span content = span_of(input->messages[i].content);
        if (input->dialect.typed_parts[role])
            dict_define(sandbox, message.dict, "content", list_parts(sandbox, content));
        else
            define_text(sandbox, message.dict, "content", content, false);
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
    if (job->input->thinking != THINKING_AUTO) {
        struct value thinks = value_boolean(job->input->thinking == THINKING_ON);
        dict_define(sandbox, variables, "enable_thinking", thinks);
        if (job->input->dialect.reads_thinking)
            dict_define(sandbox, variables, "thinking", thinks);
    }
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
    if (!ok) {
        bool starved = sandbox.starved || rendering->text.failed || rendering->trusted.failed;
        rendering_free(rendering);
        rendering->text.failed = starved;
        error_prefix(error, "%s", parsed->name);
    }
    sandbox_free(&sandbox);
    return ok;
}

void rendering_free(struct rendering *rendering)
{
    buffer_free(&rendering->text);
    buffer_free(&rendering->trusted);
}
