#include "engine/chat/tool_list.h"

#include <stdlib.h>

#include "engine/base/json_any.h"
#include "engine/base/json_file.h"

#define EXAMPLE "[{\"type\": \"function\", \"function\": {\"name\": \"f\", \"parameters\": {}}}]"

static bool is_name(struct span name)
{
    for (size_t i = 0; i < name.size; i++)
        if ((unsigned char)name.data[i] <= ' ' || strchr("\"\\\x7F", name.data[i]))
            return false;
    return true;
}

static json_t *any_object(void)
{
    return json_pack("{ss s{}}", "type", "object", "properties");
}

static bool add_tool(json_t *tools, json_t *names, const json_t *tool, struct error *error)
{
    const json_t *function = json_field(tool, "function") ? json_field(tool, "function") : tool;
    const char *name = json_text_field(function, "name");
    json_t *description = json_field(function, "description");
    json_t *schema = json_field(function, "parameters");
    schema = schema ? schema : json_field(function, "inputSchema");
    if (!*name)
        return FAIL(error, "has no \"name\" that is a string, as in " EXAMPLE);
    if (!is_name(json_span(json_field(function, "name"))))
        return FAIL(error, "has a space, a quote, a backslash or a control character in its name");
    if (json_object_get(names, name))
        return FAIL(error, "is the second with the name %.100s", name);
    if (description && !json_is_string(description))
        return FAIL(error, "has a \"description\" that is not a string");
    if (json_field(function, "input_schema"))
        return FAIL(error, "has an \"input_schema\"; name it \"parameters\" or \"inputSchema\"");
    schema = json_is_object(schema) ? json_incref(schema) : any_object();
    json_t *added =
        json_pack("{ss s{ss ss so}}", "type", "function", "function", "name", name, "description",
                  json_text_field(function, "description"), "parameters", schema);
    return (json_array_append_new(tools, added) == 0 &&
            json_object_set_new(names, name, json_true()) == 0) ||
           FAIL(error, "does not fit: out of memory");
}

json_t *tool_list_parse(struct span text, struct error *error)
{
    json_auto_t *root = json_parse_any(text, error);
    if (!root)
        return NULL;
    const json_t *given = json_field(root, "result") ? json_field(root, "result") : root;
    given = json_is_object(given) ? json_field(given, "tools") : given;
    if (!json_is_array(given))
        return FAIL_NULL(error, "expected an array of tools, as in " EXAMPLE
                                ", or an object that has one as \"tools\"");
    json_auto_t *tools = json_array(), *names = json_object();
    if (!tools || !names)
        return FAIL_NULL_MEMORY(error);
    struct error cause;
    for (size_t i = 0; i < json_array_size(given); i++)
        if (!add_tool(tools, names, json_array_get(given, i), &cause))
            return FAIL_NULL(error, "tool %zu %s", i + 1, cause.message);
    return json_incref(tools);
}

bool tool_list_describe_schema(json_t *tools, size_t index)
{
    json_t *function = tool_list_function(tools, index);
    char *schema = json_dumps(json_field(function, "parameters"), 0);
    json_t *description = schema ? json_sprintf("%s\nThe JSON Schema of its arguments: %s",
                                                json_text_field(function, "description"), schema)
                                 : NULL;
    free(schema);
    return json_object_set_new(function, "description", description) == 0 &&
           json_object_set_new(function, "parameters", any_object()) == 0;
}
