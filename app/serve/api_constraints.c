#include "app/serve/api_constraints.h"

#include "app/serve/api_json.h"
#include "app/serve/serve_limits.h"
#include "engine/chat/tool_list.h"

static bool check_size(const struct buffer *source, struct error *error)
{
    if (source->failed)
        return FAIL_MEMORY(error);
    return source->size <= SERVE_SCHEMA_BYTES_MAX ||
           FAIL(error, "is larger than %d bytes", SERVE_SCHEMA_BYTES_MAX);
}

/* Takes the grammar, which is null if it could not be compiled. */
static bool count_steps(struct api_constraints *constraints, struct grammar *grammar,
                        struct error *error)
{
    if (!grammar)
        return false;
    constraints->steps += grammar_steps(grammar);
    grammar_destroy(grammar);
    return constraints->steps <= SERVE_SCHEMA_STEPS_MAX ||
           FAIL(error, "is too complex: a request's schemas may take %d steps to compile",
                SERVE_SCHEMA_STEPS_MAX);
}

static bool set_format(struct api_constraints *constraints, enum response_kind kind,
                       struct engine_request *request, struct error *error)
{
    struct span source = buffer_span(&constraints->format);
    request->format = (struct response_format){kind, source.data};
    return check_size(&constraints->format, error) &&
           count_steps(constraints, response_format_compile(kind, source, GRAMMAR_STRICT, error),
                       error);
}

static bool read_response_format(struct api_constraints *constraints, const json_t *format,
                                 struct engine_request *request, struct error *error)
{
    const char *type = json_text_field(format, "type");
    bool wants_schema = strcmp(type, "json_schema") == 0;
    /* llama-server's clients put a schema beside the type json_object. */
    const json_t *schema =
        json_field(wants_schema ? json_field(format, "json_schema") : format, "schema");
    if (strcmp(type, "text") == 0)
        return true;
    if (!wants_schema && strcmp(type, "json_object") != 0)
        return FAIL(error, "its type must be text, json_object or json_schema");
    if (schema)
        api_append_copy(&constraints->format, schema);
    else if (wants_schema)
        return FAIL(error, "has no json_schema.schema");
    else
        buffer_append_text(&constraints->format, SCHEMA_OF_ANY_OBJECT);
    return set_format(constraints, RESPONSE_JSON, request, error);
}

/* vLLM takes a pattern in structured_outputs, and SGLang beside the other fields. */
bool api_constraints_read_format(struct api_constraints *constraints, const json_t *body,
                                 struct engine_request *request, struct error *error)
{
    const json_t *format = json_field(body, "response_format");
    const json_t *outputs = json_field(body, "structured_outputs");
    const char *pattern = NULL;
    if (format && !read_response_format(constraints, format, request, error))
        return FAIL_IN(error, "response_format");
    if (outputs && !(json_object_size(outputs) == 1 && json_field(outputs, "regex")))
        return FAIL(error, "structured_outputs: only its regex is supported; see response_format");
    if (!api_read_text(outputs ? outputs : body, "regex", &pattern, error))
        return false;
    if (!pattern)
        return true;
    if (request->format.kind != RESPONSE_TEXT)
        return FAIL(error, "give a response_format or a regex, not both");
    buffer_append_text(&constraints->format, pattern);
    return set_format(constraints, RESPONSE_REGEX, request, error) || FAIL_IN(error, "regex");
}

/* A tool's schema is enforced as far as it can be, but a strict one must be enforced whole. */
static bool check_tool(struct api_constraints *constraints, const json_t *given,
                       const json_t *function, struct error *error)
{
    bool is_strict = json_is_true(json_field(json_field(given, "function"), "strict"));
    json_auto_t *schema = json_copy(json_field(function, "parameters"));
    if (json_object_set_new(schema, "type", json_string("object")) != 0)
        return FAIL_MEMORY(error);
    return count_steps(
        constraints, grammar_from_schema(schema, is_strict ? GRAMMAR_STRICT : GRAMMAR_LOOSE, error),
        error);
}

/* Returns the tools as tool_list_parse does. */
static json_t *read_tool_list(struct api_constraints *constraints, const json_t *given,
                              struct error *error)
{
    size_t count = json_array_size(given);
    if (!json_is_array(given) || count > SERVE_TOOLS_MAX)
        return FAIL_NULL(error, "must be an array of at most %d tools", SERVE_TOOLS_MAX);
    for (size_t i = 0; i < count; i++) {
        const json_t *type = json_field(json_array_get(given, i), "type");
        if (type && !span_equals(json_span(type), "function"))
            return FAIL_NULL(error, "tool %zu has a type other than function", i + 1);
    }
    api_append_copy(&constraints->tools, given);
    json_auto_t *tools = check_size(&constraints->tools, error)
                             ? tool_list_parse(buffer_span(&constraints->tools), error)
                             : NULL;
    for (size_t i = 0; i < json_array_size(tools); i++) {
        if (!check_tool(constraints, json_array_get(given, i), tool_list_function(tools, i),
                        error)) {
            error_prefix(error, "tool %zu", i + 1);
            return NULL;
        }
    }
    return json_incref(tools);
}

static bool has_tool(const json_t *tools, const char *name)
{
    for (size_t i = 0; i < json_array_size(tools); i++)
        if (strcmp(json_text_field(tool_list_function(tools, i), "name"), name) == 0)
            return true;
    return false;
}

static bool read_tool_choice(struct api_constraints *constraints, const json_t *choice,
                             const json_t *tools, struct engine_request *request,
                             struct error *error)
{
    const char *name = api_text_of(json_field(json_field(choice, "function"), "name"));
    if (span_equals(json_span(choice), "auto"))
        return true;
    if (span_equals(json_span(choice), "none")) {
        request->tool_choice = TOOL_CHOICE_NONE;
        return true;
    }
    if (!name && !span_equals(json_span(choice), "required"))
        return FAIL(error, "must be auto, none, required, or an object with a function's name");
    if (!request->tools)
        return FAIL(error, "requires a call, but the request has no tools");
    request->tool_choice = TOOL_CHOICE_REQUIRED;
    if (!name)
        return true;
    if (!has_tool(tools, name))
        return FAIL(error, "no tool is named %.100s", name);
    buffer_append_text(&constraints->tool_name, name);
    request->tool_name = constraints->tool_name.data;
    return request->tool_name || FAIL_MEMORY(error);
}

bool api_constraints_read_tools(struct api_constraints *constraints, const json_t *body,
                                struct engine_request *request, struct error *error)
{
    const json_t *given = json_field(body, "tools"), *choice = json_field(body, "tool_choice");
    json_auto_t *tools = given ? read_tool_list(constraints, given, error) : NULL;
    if (given && !tools)
        return FAIL_IN(error, "tools");
    request->tools = json_array_size(tools) > 0 ? constraints->tools.data : NULL;
    if (choice && !read_tool_choice(constraints, choice, tools, request, error))
        return FAIL_IN(error, "tool_choice");
    bool parallel = true;
    bool read = api_read_bool(body, "parallel_tool_calls", &parallel, error);
    request->single_call = !parallel;
    return read;
}

void api_constraints_free(struct api_constraints *constraints)
{
    buffer_free(&constraints->format);
    buffer_free(&constraints->tools);
    buffer_free(&constraints->tool_name);
}
