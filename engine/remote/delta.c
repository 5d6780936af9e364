#include "engine/remote/delta.h"

#include "engine/base/json_file.h"

static void add_parts(struct delta *delta, struct buffer *out, const json_t *parts);

static void add_refusal(struct delta *delta, const json_t *refusal)
{
    if (json_string_length(refusal) == 0)
        return;
    add_parts(delta, &delta->content, refusal);
    delta->failure = SERVER_FINISH_REFUSAL;
}

static void add_typed_part(struct delta *delta, struct buffer *out, const json_t *part)
{
    static const char *const keys[] = {"text", "thinking", "reasoning", "summary"};
    const char *type = json_text_field(part, "type");
    if (strstr(type, "thinking") || strstr(type, "reasoning"))
        out = &delta->reasoning;
    const json_t *text = NULL;
    for (size_t i = 0; !text && i < COUNT_OF(keys); i++)
        text = json_field(part, keys[i]);
    if (text)
        add_parts(delta, out, text);
    else if (strcmp(type, "refusal") == 0)
        add_refusal(delta, json_field(part, "refusal"));
    else if (*type && !strstr(type, "text") && out == &delta->content)
        delta->failure = strstr(type, "tool") ? SERVER_FINISH_TOOL_CALL : SERVER_FINISH_NOT_TEXT;
}

/* Takes a string, a typed part or a list of them. Jansson bounds the depth. */
static void add_parts(struct delta *delta, struct buffer *out, const json_t *parts)
{
    if (json_is_string(parts))
        buffer_append(out, json_string_value(parts), json_string_length(parts));
    if (json_is_object(parts))
        add_typed_part(delta, out, parts);
    for (size_t i = 0; i < json_array_size(parts); i++)
        add_parts(delta, out, json_array_get(parts, i));
}

struct delta delta_read(const json_t *choice)
{
    /* A server may send the same reasoning under more than one of these. */
    static const char *const names[] = {"reasoning_content", "reasoning", "reasoning_details"};
    const json_t *message = json_field(choice, json_field(choice, "delta") ? "delta" : "message");
    struct delta delta = {0};
    for (size_t i = 0; delta.reasoning.size == 0 && i < COUNT_OF(names); i++)
        add_parts(&delta, &delta.reasoning, json_field(message, names[i]));
    add_parts(&delta, &delta.content, json_field(message, "content"));
    if (delta.content.size == 0)
        add_parts(&delta, &delta.content, json_field(choice, "text"));
    add_refusal(&delta, json_field(message, "refusal"));
    if (json_array_size(json_field(message, "tool_calls")) > 0 ||
        *json_text_field(json_field(message, "function_call"), "name"))
        delta.failure = SERVER_FINISH_TOOL_CALL;
    return delta;
}

void delta_free(struct delta *delta)
{
    buffer_free(&delta->reasoning);
    buffer_free(&delta->content);
}
