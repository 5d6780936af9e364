#include "engine/template/template.h"

#include <stdlib.h>

#include "engine/base/file.h"
#include "engine/base/json_file.h"
#include "engine/template/interpreter.h"
#include "engine/template/parser.h"

enum {
    OBJECT_COST = 1000 /* in bytes, since some templates take quadratic time in messages */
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
    SCOPED_BUFFER source = {0};
    if (!file_read_text(path, &source, error))
        return NULL;
    return chat_template_parse(path, buffer_span(&source), error);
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

bool template_knows_role(const char *role)
{
    return strcmp(role, "system") == 0 || strcmp(role, "user") == 0 ||
           strcmp(role, "assistant") == 0 || strcmp(role, "tool") == 0;
}

static struct value text_value(struct sandbox *sandbox, struct span text, bool trusted)
{
    return value_string(string_copy(sandbox, text, trusted));
}

/* Some templates build a control token as '<|' + role + '|>', so a message's known role is trusted.
 * `depth` is 0 for a variable, and so 1 for a message. Jansson's parser bounds it. */
static struct value import_json(struct sandbox *sandbox, json_t *json, size_t depth)
{
    struct list items = {0};
    struct value dict;
    const char *key;
    json_t *member;
    switch (json_typeof(json)) {
    case JSON_OBJECT:
        dict = value_dict(sandbox, VALUE_DICT);
        json_object_foreach(json, key, member) {
            bool is_role = depth == 1 && strcmp(key, "role") == 0 &&
                           template_knows_role(json_text_field(json, key));
            list_append(sandbox, &dict.dict->keys, text_value(sandbox, span_of(key), false));
            list_append(sandbox, &dict.dict->values,
                        is_role ? text_value(sandbox, json_span(member), true)
                                : import_json(sandbox, member, depth + 1));
        }
        return dict;
    case JSON_ARRAY:
        for (size_t i = 0; i < json_array_size(json); i++)
            list_append(sandbox, &items, import_json(sandbox, json_array_get(json, i), depth + 1));
        return value_list(VALUE_LIST, items);
    case JSON_STRING:
        return text_value(sandbox, json_span(json), false);
    case JSON_INTEGER:
        return value_integer(json_integer_value(json));
    case JSON_REAL:
        return value_real(json_real_value(json));
    default:
        return json_is_null(json) ? value_none() : value_boolean(json_is_true(json));
    }
}

static void render(struct sandbox *sandbox, void *context)
{
    struct render_job *job = context;
    struct scope globals = {.sandbox = sandbox, .date = job->input->date};
    struct dict *variables = &globals.variables;
    dict_define(sandbox, variables, "add_generation_prompt", value_boolean(true));
    dict_define(sandbox, variables, "tools", value_none());
    dict_define(sandbox, variables, "documents", value_none());
    dict_define(sandbox, variables, "bos_token", text_value(sandbox, job->input->bos, true));
    dict_define(sandbox, variables, "eos_token", text_value(sandbox, job->input->eos, true));
    const char *name;
    json_t *json;
    json_object_foreach(job->input->variables, name, json)
        dict_define(sandbox, variables, name, import_json(sandbox, json, 0));
    job->output = interpreter_render(&globals, job->statements);
}

static bool keep_output(struct string output, struct rendering *rendering, struct error *error)
{
    buffer_append(&rendering->text, output.data, output.size);
    buffer_append(&rendering->trusted, output.trusted, output.size);
    return (!rendering->text.failed && !rendering->trusted.failed) || FAIL_MEMORY(error);
}

/* The bytes of input, which set the sandbox's limit on steps. */
static size_t input_size(json_t *json)
{
    size_t size = json_is_object(json) ? OBJECT_COST : json_string_length(json) + 1;
    const char *key;
    json_t *member;
    json_object_foreach(json, key, member)
        size += input_size(member);
    for (size_t i = 0; i < json_array_size(json); i++)
        size += input_size(json_array_get(json, i));
    return size;
}

bool chat_template_render(const struct chat_template *parsed, const struct template_input *input,
                          struct rendering *rendering, struct error *error)
{
    SCOPED(sandbox_free) struct sandbox sandbox = {0};
    struct render_job job = {.statements = parsed->statements, .input = input};
    bool ok = sandbox_run(&sandbox, render, &job, input_size(input->variables), error) &&
              keep_output(job.output, rendering, error);
    if (!ok) {
        bool out_of_memory =
            sandbox.out_of_memory || rendering->text.failed || rendering->trusted.failed;
        rendering_free(rendering);
        rendering->text.failed = out_of_memory;
        error_prefix(error, "%s", parsed->name);
    }
    return ok;
}

void rendering_free(struct rendering *rendering)
{
    buffer_free(&rendering->text);
    buffer_free(&rendering->trusted);
}
